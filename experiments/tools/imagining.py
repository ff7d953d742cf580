"""`tools imagine`: for each task, a tool that can be printed or simulated."""

from pathlib import Path

from ...analysis.tools.films import imagination_film
from ...core.errors import AffordlabError
from ...core.progress import with_progress
from ...core.reaching.applicability import Probe
from ...core.reaching.outlines import as_written
from ...core.reaching.task import longest_chord
from ...core.reaching.task_file import write_task
from ...datasets.folder import RUN, Metrics, read_json, write_atomically, write_json
from ...datasets.task_input import edge_uncertainty
from ...learners.devices import one_thread
from ...learners.imagination.choosing import Choice, choose_tool
from ...learners.imagination.proposals import Proposals, proposals_for
from ...learners.imagination.storage import load_tool_model, tool_model_fingerprint
from ...sim.reaching.tool_files import OUTLINE, TOOL_FILES, tool_files
from ..configs.tools import ImagineToolsJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from .imagined_run import IMAGINATION_FILM, REACH, REACH_FILM, RESULT, TASK, finish_run
from .requests import Request, read_requests


class RefusedTasksError(AffordlabError):
    """Some tasks were bad. The others have their results, which `metrics` lists."""

    def __init__(self, faults: list[str], metrics: Metrics) -> None:
        super().__init__("\n".join(faults))
        self.metrics = metrics


@takes_fields_of(ImagineToolsJob)
def imagine_tools(job: ImagineToolsJob) -> Metrics:
    """Find a tool for each task, and return the run's metrics. That no tool was found is a result, not an error.

    Args:
        tasks: TOML files or pictures.
        toolkits: a picture for each task, or one for all.
        out: the run folder, which gets a folder for each task. Further tasks extend it.
        model: a tool model's folder, or the name of a shipped one.
        candidates: how many of the model's proposals the check may try, after the kit's tools and before a plain
            search. With 1, the model's one shot is handed over whether or not it passes.
        films: whether to write `imagination.gif`.
        seed: of the starts of the model's ascent.
        device: where the model runs.
    """
    network = load_tool_model(job.model, job.device)
    with one_thread():
        requests, faults = read_requests(list(map(Path, job.tasks)), list(map(Path, job.toolkits)))
        if not requests:
            raise AffordlabError("\n".join(faults))
        with RunFolder.of(job, RUN, model=tool_model_fingerprint(job.model)) as run:
            run.describe()
            waiting = [request for request in requests if _is_waiting(run.path, request, job, faults)]
            pictures = [request.picture for request in waiting]
            toolkits = [request.toolkit for request in waiting]
            imagined = proposals_for(network, pictures, toolkits, job.candidates, job.seed)
            for request, proposals in with_progress(zip(waiting, imagined, strict=True), len(waiting), "Imagining"):
                fault = _write_result(run.path / request.source.stem, request, proposals, job.films)
                if fault is not None:
                    faults.append(fault)
            metrics = finish_run(run)
    if faults:
        raise RefusedTasksError(faults, metrics)
    return metrics


def _is_waiting(out: Path, request: Request, job: ImagineToolsJob, faults: list[str]) -> bool:
    """Whether a task is still to be done. If its folder is another task's, that is added to `faults`."""
    folder = out / request.source.stem
    if not (folder / RESULT).exists():
        return True
    result = read_json(folder / RESULT)
    if result.get("input") != request.fingerprint:
        faults.append(
            f"{request.source}: {folder} holds the tool for another task or toolkit. "
            "Delete that folder, rename the task, or choose another --out."
        )
        return False
    # Format version 1 had no `works`, and gave up without trying the kit or the search.
    gave_up_early = "works" not in result and not result["passes_check"] and job.candidates > 1
    lacks_film = job.films and not (folder / IMAGINATION_FILM).exists()
    return gave_up_early or lacks_film


def _write_result(folder: Path, request: Request, proposals: Proposals, films: bool) -> str | None:
    """Choose a task's tool and write its files. Returns the task's fault, if it has one."""
    imagined = proposals.trace(proposals.paths[-1])
    if len(imagined) > 1:
        choice = choose_tool(request.task, request.kit, imagined, edge_uncertainty(request.source))
    elif imagined[0] is not None:
        choice = Choice("imagination", 0, as_written(imagined[0]))
    else:
        return f"{request.source}: the model draws nothing 1.5 cm thick for it. Try a model trained for longer."
    files: dict[str, bytes | str] = {TASK: write_task(request.task)}
    if choice is not None:
        files |= tool_files(choice.outline)
    if films:
        files[IMAGINATION_FILM] = imagination_film(request.task, proposals, choice)
    outdated = {*TOOL_FILES, IMAGINATION_FILM} - files.keys()
    if (folder / OUTLINE).exists() and (folder / OUTLINE).read_text("utf-8", "replace") != files.get(OUTLINE):
        outdated |= {REACH, REACH_FILM}
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    works = choice is not None and Probe(choice.outline).reaches(request.task)
    proposal = choice.number if choice is not None and choice.found_by == "imagination" else 0
    result = {
        "input": request.fingerprint,
        "works": works,
        "found_by": None if choice is None else choice.found_by,
        "passes_check": works,
        "longest_chord": None if choice is None else longest_chord(choice.outline),
        "belief_in_kit": proposals.belief_in_kit,
        "belief_in_proposal": float(proposals.beliefs[proposal]),
    }
    write_json(folder / RESULT, result)
    return None

"""`tools practise`: the practised model's folder, with its report."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from ...analysis.tools.examination import Examination
from ...analysis.tools.practice import practice_sections
from ...core.errors import AffordlabError
from ...core.progress import with_progress
from ...core.reaching.applicability import pose_to_show
from ...core.reaching.edits import LONGEST
from ...core.reaching.families import find_family
from ...core.seeds import make_rng
from ...datasets.folder import TOOL_MODEL, Metrics, read_metrics
from ...learners.config import Device
from ...learners.devices import threads
from ...learners.imagination.compact import STARTS_ONCE_PRACTISED, CompactTasMON
from ...learners.imagination.config import require_apart
from ...learners.imagination.practice.knowledge import Knowledge
from ...learners.imagination.practice.rounds import TRIED, Practice
from ...learners.imagination.storage import CHECKPOINT, load_tool_model, practised_families, tool_model_fingerprint
from ...learners.shipped import model_folder
from ...learners.weights import WEIGHTS, read_tensors, write_tensors
from ...sim.reaching.instances import tasks_to_test_on
from ...sim.reaching.photographs import photograph_tasks
from ..configs.tools import PractiseToolsJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import count_workers

_SHOWN = 8


@takes_fields_of(PractiseToolsJob)
def practise_tools(job: PractiseToolsJob) -> Metrics:
    """Practise into the model folder `out`, or resume; then test on `tasks` tasks, and return the metrics."""
    require_apart(job.model, job.out)
    workers = count_workers(job.workers)
    family = find_family(job.scenario)
    network = _default_network(job.model, job.device)
    before = _default_network(job.model, job.device)
    known = Knowledge(read_tensors(model_folder(job.model) / WEIGHTS).notes.get("practised", []))
    init = tool_model_fingerprint(job.model)
    folder = RunFolder.of(job, TOOL_MODEL, scenario=family.identity, network="default", init=init)
    out = folder.path
    with folder, threads(workers):
        if not (out / WEIGHTS).exists():
            describe = partial(folder.describe, threads=workers, inherited=practised_families(job.model))
            describe(finished=False)
            practice = Practice(network, family, job.rounds, job.seed, out, photograph_tasks, known)
            if (out / CHECKPOINT).exists():
                practice.resume()
            remaining = job.rounds - len(practice.log)
            for _ in with_progress(range(remaining), remaining, "Practising"):
                practice.next_round()
            if practice.archive:
                network.starts = before.starts = STARTS_ONCE_PRACTISED
            _report(folder, practice, before, job.tasks)
            learned = known.after(family, practice.archive, make_rng(job.seed, "remembered"))
            describe(finished=True)  # first, since it is the weights that tell a repeated command to stop
            write_tensors(out / WEIGHTS, network.state_dict(), practised=learned.practised)
        (out / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(out / TRIED, ignore_errors=True)
        return read_metrics(out)


def _default_network(model: str | Path, device: Device) -> CompactTasMON:
    if not isinstance(network := load_tool_model(model, device), CompactTasMON):
        raise AffordlabError(f"{model} is a paper network, whose decoder draws whole toolkits. Practise a default one.")
    return network


def _report(folder: RunFolder, practice: Practice, before: CompactTasMON, tasks: int) -> None:
    name = practice.family.name
    examination = Examination.of(*tasks_to_test_on(practice.family, tasks))
    imagined = examination.imagine(practice.network)
    scores = {
        "before practice": examination.scores(examination.imagine(before) if practice.archive else imagined),
        "after practice": examination.scores(imagined),
    } | {f"control: {name}": examination.control_scores(found) for name, found in practice.controls.items()}
    summary = f"{practice.log[-1]['tries']:,} tries on the family {name}, and then {tasks:,} test tasks."
    if not practice.archive:
        summary += (
            f" No tool of up to {100 * LONGEST:.0f} cm ever worked, so the model is unchanged. Ease the family, or "
            "practise into a new folder with more --rounds."
        )
    elif trivial := examination.count_trivial():
        summary += f" On {trivial:,} of those, nearly any stick or hook works, so the model began with one that does."
    elif scores["after practice"]["reaches"] <= scores["before practice"]["reaches"]:
        summary += " Its tools reach no more often than before."
    metrics = {"summary": summary, "practice": {"tasks": tasks, "scores": scores, "rounds": practice.log}}
    shown = []
    for task, picture, outline in zip(examination.tasks[:_SHOWN], examination.pictures, imagined, strict=False):
        if outline is not None:
            shown.append((picture, outline, *pose_to_show(task, outline)))
    descent = [(how, np.array(outline)) for how, outline in practice.descent]
    folder.finish(f"Practice on {name}", metrics, practice_sections(metrics["practice"], descent, shown))

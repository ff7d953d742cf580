"""`tools imagine`: for each task, a tool that can be printed or simulated."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit

from ...analysis.gifs import to_gif
from ...analysis.tools.overlays import changing, draw_task
from ...core.arguments import checked
from ...core.errors import AffordlabError, require_seed
from ...core.reaching import Task, longest_chord
from ...datasets.folder import RUN, claim, describe, read_json, write_atomically, write_json
from ...learners.config import Device
from ...learners.devices import one_thread
from ...learners.imagination.ascent import evenly_along
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork, Tools
from ...learners.imagination.storage import load_tool_model, tool_model_fingerprint
from ...sim.reaching.applicability import Probe, pose_to_show
from ...sim.reaching.outlines import as_written
from ...sim.reaching.task_file import write_task
from ...sim.reaching.tool_files import TOOL_FILES, tool_files
from ..workers import with_progress
from .choosing import Choice, choose_tool
from .imagined_run import IMAGINATION_FILM, RESULT, TASK, conclude
from .proposals import propose, require_candidates, traced
from .requests import Request, read_requests
from .task_input import edge_uncertainty

_BATCH = 32
_FRAMES, _FRAME_MS, _END_MS = 24, 80, 1200

Files = str | Path | Sequence[str | Path]


class RefusedTasksError(AffordlabError):
    """Some tasks were bad. The others have their results, which `metrics` lists."""

    def __init__(self, faults: list[str], metrics: dict[str, Any]) -> None:
        super().__init__("\n".join(faults))
        self.metrics = metrics


class _Proposals(NamedTuple):
    """What the model makes of one task."""

    paths: torch.Tensor  # (frames, candidates, 16): latents, from a tool of the kit to each proposal
    beliefs: np.ndarray  # (candidates,): the probability that it gives each of reaching
    belief_in_kit: float
    trace: Callable[[torch.Tensor], list[np.ndarray | None]]  # outlines in metres, from latents (rows, 16)


@checked
def imagine_tools(
    tasks: Files,
    toolkits: Files,
    out: str | Path,
    model: str | Path = "default",
    candidates: int = 6,
    films: bool = True,
    seed: int = 0,
    device: Device = "auto",
) -> dict[str, Any]:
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
    require_seed(seed)
    require_candidates(candidates)
    out, network = Path(out), load_tool_model(model, device)
    config = {
        "command": "tools imagine",
        "model": tool_model_fingerprint(model),
        "candidates": candidates,
        "seed": seed,
    }
    with one_thread():
        requests, faults = read_requests(_paths(tasks), _paths(toolkits))
        if not requests:
            raise AffordlabError("\n".join(faults))
        with claim(out, RUN, config):
            describe(out, RUN, config)
            waiting = [request for request in requests if _is_waiting(out, request, films, faults)]
            results = (
                _write_result(out / request.source.stem, request, proposals, films)
                for request, proposals in zip(waiting, _imagine(network, waiting, candidates, seed), strict=True)
            )
            faults += filter(None, with_progress(results, len(waiting), "Imagining"))
            metrics = conclude(out)
    if faults:
        raise RefusedTasksError(faults, metrics)
    return metrics


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))


def _is_waiting(out: Path, request: Request, films: bool, faults: list[str]) -> bool:
    folder = out / request.source.stem
    if not (folder / RESULT).exists():
        return True
    if read_json(folder / RESULT).get("input") != request.fingerprint:
        faults.append(
            f"{request.source}: {folder} holds the tool for another task or toolkit. "
            "Delete that folder, rename the task, or choose another --out."
        )
        return False
    return films and not (folder / IMAGINATION_FILM).exists()


def _imagine(network: ToolNetwork, requests: list[Request], candidates: int, seed: int) -> Iterator[_Proposals]:
    for first in range(0, len(requests), _BATCH):
        batch = requests[first : first + _BATCH]
        seen = judge(network, np.array([each.picture for each in batch]), np.array([each.toolkit for each in batch]))
        best = seen.tools.select(np.arange(len(batch)), seen.utility.argmax(axis=1))
        paths = propose(network, seen.tasks, best.latents, seed, candidates)
        beliefs = expit(network.belief(seen.tasks, paths[-1]).cpu().numpy())
        for row in range(len(batch)):
            belief_in_kit = float(expit(seen.utility[row].max()))
            yield _Proposals(paths[:, row], beliefs[row], belief_in_kit, partial(_trace, network, best, row))


def _trace(network: ToolNetwork, origins: Tools, row: int, latents: torch.Tensor) -> list[np.ndarray | None]:
    return traced(network, latents, origins.select(np.full(len(latents), row)))


def _write_result(folder: Path, request: Request, proposals: _Proposals, films: bool) -> str | None:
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
        files[IMAGINATION_FILM] = _film(request.task, proposals, choice)
    for name in {*TOOL_FILES, IMAGINATION_FILM} - files.keys():
        (folder / name).unlink(missing_ok=True)  # left by an interrupted attempt at another task of this name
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


def _film(task: Task, proposals: _Proposals, choice: Choice | None) -> bytes:
    """An imagined tool changes over its task. Any other lies still on it, and without a tool the task is bare."""
    if choice is None:
        return to_gif(changing(draw_task(task), [None], None, works=False), [_END_MS])
    stages: list[np.ndarray | None] = [choice.outline]
    durations: list[float] = [_END_MS]
    if choice.found_by == "imagination":
        stages[:0] = proposals.trace(evenly_along(proposals.paths[:, choice.number], _FRAMES)[:-1])
        durations[:0] = [_END_MS / 2, *[_FRAME_MS] * (_FRAMES - 2)]
    return to_gif(changing(draw_task(task), stages, *pose_to_show(task, choice.outline)), durations)

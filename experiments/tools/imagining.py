"""`tools imagine`: for each task, a tool that can be printed or simulated."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from ...analysis.gifs import to_gif
from ...analysis.tools.overlays import changing
from ...core.errors import AffordlabError, require_seed
from ...core.reaching import longest_chord
from ...datasets.folder import RUN, claim, describe, read_json, write_atomically, write_json
from ...learners.config import Device
from ...learners.devices import one_thread
from ...learners.imagination.ascent import evenly_along
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork
from ...learners.imagination.storage import load_tool_model, tool_model_fingerprint
from ...sim.reaching.applicability import pose_to_show
from ...sim.reaching.task_file import write_task
from ...sim.reaching.tool_files import tool_files
from ..workers import with_progress
from .imagined_run import IMAGINATION_FILM, RESULT, TASK, conclude
from .proposals import first_that_reaches, propose, require_candidates, traced
from .requests import Request, read_requests

_BATCH = 32
_FRAMES, _FRAME_MS, _END_MS = 24, 80, 1200

Files = str | Path | Sequence[str | Path]


class RefusedTasksError(AffordlabError):
    """Some tasks were bad. The others have their results, which `metrics` lists."""

    def __init__(self, faults: list[str], metrics: dict[str, Any]) -> None:
        super().__init__("\n".join(faults))
        self.metrics = metrics


def imagine_tools(
    tasks: Files,
    toolkits: Files,
    out: str | Path,
    model: str | Path = "default",
    candidates: int = 1,
    films: bool = True,
    seed: int = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Write a folder for each task into the run folder `out`. Further tasks extend it."""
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
            results = _imagine(network, waiting, out, candidates, films, seed)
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


def _imagine(
    network: ToolNetwork, requests: list[Request], out: Path, candidates: int, films: bool, seed: int
) -> Iterator[str | None]:
    """Write each request's files, and yield its fault if it has one."""
    for first in range(0, len(requests), _BATCH):
        batch = requests[first : first + _BATCH]
        seen = judge(network, np.array([each.picture for each in batch]), np.array([each.toolkit for each in batch]))
        best = seen.tools.select(np.arange(len(batch)), seen.utility.argmax(axis=1))
        paths = propose(network, seen.tasks, best.latents, seed, candidates)
        beliefs = expit(network.belief(seen.tasks, paths[-1]).cpu().numpy())
        for row, request in enumerate(batch):

            def outlines_of(latents: torch.Tensor, row: int = row, best: Any = best) -> list[np.ndarray | None]:
                return traced(network, latents, best.select(np.full(len(latents), row)))

            options = outlines_of(paths[-1, row])
            pick = first_that_reaches(request.task, options) if candidates > 1 else 0
            if (outline := options[pick]) is None:
                yield f"{request.source}: the model draws nothing 1.5 cm thick for it. Try a model trained for longer."
                continue
            pose, passes = pose_to_show(request.task, outline)
            files = tool_files(outline) | {TASK: write_task(request.task)}
            if films:
                stages = [*outlines_of(evenly_along(paths[:, row, pick], _FRAMES)[:-1]), outline]
                durations = [_END_MS / 2, *[_FRAME_MS] * (_FRAMES - 2), _END_MS]
                files[IMAGINATION_FILM] = to_gif(changing(request.picture, stages, pose, passes), durations)
            for name, content in files.items():
                write_atomically(out / request.source.stem / name, content)
            result = {
                "input": request.fingerprint,
                "belief_in_kit": float(expit(seen.utility[row].max())),
                "belief_in_proposal": float(beliefs[row, pick]),
                "passes_check": passes,
                "longest_chord": longest_chord(outline),
            }
            write_json(out / request.source.stem / RESULT, result)
            yield None

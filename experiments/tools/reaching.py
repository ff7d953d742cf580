"""`tools reach`: the arm tries each imagined tool."""

import hashlib
from pathlib import Path
from typing import Any

from PIL import Image

from ...analysis.animation import OVERSAMPLING, draw_table
from ...analysis.gifs import to_gif
from ...core.camera import Camera
from ...core.command import FRAME_RATE
from ...core.errors import AffordlabError, UnreachableError
from ...core.reaching.applicability import pose_to_use
from ...core.reaching.outlines import read_outline
from ...core.reaching.task_file import read_task
from ...datasets.folder import Metrics, read_json, write_atomically, write_json
from ...sim.reaching.holding import FILMED_EVERY, Reach, frame_reach, lower_tool
from ...sim.reaching.tool_files import OUTLINE
from ..configs.tools import ReachWithToolsJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import count_workers, run_jobs
from .imagined_run import REACH, REACH_FILM, RESULT, TASK, finish_run, finished_tasks

_SIZE = (560, 420)  # of a film, in pixels
_LAST_FRAME_MS = 1500


@takes_fields_of(ReachWithToolsJob)
def reach_with_tools(job: ReachWithToolsJob) -> Metrics:
    """Add `reach.json` and `reach.gif` to each task's folder in a run of `tools imagine`."""
    with RunFolder.written_by("tools imagine", Path(job.run)) as run:
        folders = finished_tasks(run.path)
        if not folders:
            raise AffordlabError(f"{run.path} holds no tool. Repeat the tools imagine command that wrote it.")
        missing = [(folder, job.films) for folder in folders if not _is_done(folder, job.films)]
        for folder, result, gif in run_jobs(_try, missing, count_workers(job.workers), "Reaching"):
            (folder / REACH_FILM).unlink(missing_ok=True)  # of an outline that was since edited
            if gif:
                write_atomically(folder / REACH_FILM, gif)
            write_json(folder / REACH, result | {"input": _fingerprint(folder)})
        return finish_run(run)


def _fingerprint(folder: Path) -> str:
    names = (TASK, OUTLINE) if _has_tool(folder) else (TASK,)
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in names)).hexdigest()[:16]


def _has_tool(folder: Path) -> bool:
    """A user may put an outline of their own where none was found. One that has gone missing is an error."""
    return (folder / OUTLINE).exists() or read_json(folder / RESULT)["longest_chord"] is not None


def _is_done(folder: Path, films: bool) -> bool:
    result = read_json(folder / REACH) if (folder / REACH).exists() else {}
    lacks_film = films and result.get("tried") and not (folder / REACH_FILM).exists()
    return result.get("input") == _fingerprint(folder) and not lacks_film


def _try(folder: Path, films: bool) -> tuple[Path, dict[str, Any], bytes | None]:
    """The folder again, what its `reach.json` is to hold, and the film if there is one."""
    if not _has_tool(folder):
        return folder, {"tried": False, "succeeded": False, "outcome": "not tried: no tool"}, None
    task = read_task(folder / TASK)
    outline = read_outline(folder / OUTLINE)
    pose = pose_to_use(task, outline)
    if pose is None:
        return folder, {"tried": False, "succeeded": False, "outcome": "not tried: no pose works"}, None
    camera = frame_reach(task, pose.apply(outline), _SIZE).enlarged(OVERSAMPLING)
    try:
        reach = lower_tool(task, outline, pose, camera if films else None)
    except UnreachableError:
        return folder, {"tried": True, "succeeded": False, "outcome": "the grip is out of the arm's reach"}, None
    result = {"tried": True, "succeeded": reach.succeeded, "outcome": _outcome(reach), "pose": pose._asdict()}
    return folder, result, _film(reach, camera) if films else None


def _film(reach: Reach, camera: Camera) -> bytes:
    table = draw_table(camera).convert("RGBA")
    frames = []
    for frame in reach.frames:
        on_table = Image.alpha_composite(table, Image.fromarray(frame))
        frames.append(on_table.convert("RGB").reduce(OVERSAMPLING))
    frame_ms = round(1000 * FILMED_EVERY / FRAME_RATE, -1)  # a GIF counts in hundredths of a second
    return to_gif(frames, [frame_ms] * (len(frames) - 1) + [_LAST_FRAME_MS])


def _outcome(reach: Reach) -> str:
    if reach.tool_touched_obstacle or reach.arm_touched_obstacle:
        return f"the {'tool' if reach.tool_touched_obstacle else 'arm'} touches an obstacle"
    return "touches the target" if reach.touched_target else "misses the target"

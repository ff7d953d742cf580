"""The film of a tool being imagined."""

import numpy as np

from ...core.reaching.applicability import pose_to_show, pose_to_use
from ...core.reaching.task import Task
from ...learners.imagination.ascent import evenly_along
from ...learners.imagination.choosing import Choice
from ...learners.imagination.proposals import Proposals
from ..gifs import to_gif
from .overlays import changing, draw_task

_FRAMES = 24
_FRAME_MS = 80
_END_MS = 1200


def imagination_film(task: Task, proposals: Proposals, choice: Choice | None) -> bytes:
    """An imagined tool changes over its task. Any other lies still on it, and without a tool the task is bare."""
    if choice is None:
        return to_gif(changing(draw_task(task), [None], None, works=False), [_END_MS])
    stages: list[np.ndarray | None] = [choice.outline]
    durations: list[float] = [_END_MS]
    if choice.found_by == "imagination":
        latents = evenly_along(proposals.paths[:, choice.number], _FRAMES)
        stages = [*proposals.trace(latents[:-1]), choice.outline]
        durations = [_END_MS / 2, *[_FRAME_MS] * (_FRAMES - 2), _END_MS]
    pose = pose_to_use(task, choice.outline)
    works = pose is not None
    if not works:
        pose, _ = pose_to_show(task, choice.outline)
    return to_gif(changing(draw_task(task), stages, pose, works), durations)

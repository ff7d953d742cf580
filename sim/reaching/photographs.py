"""The 64 × 64 pictures that the models see."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...core.reaching.regions import region_of, simple_pieces, thin_parts
from ...core.reaching.task import PIXEL, SIDE, VIEW, Task, obstacle_outlines
from ..studio import Studio
from .bodies import show_task, show_tool

_SAMPLES = 5  # along a pixel's side; odd, so that one lies on its centre


def photograph_task(world: Studio, task: Task) -> np.ndarray:
    """Bytes (64, 64, 3). The world is emptied first."""
    world.reset()
    show_task(world, task)
    return _photograph(world)[0]


def photograph_tasks(tasks: Sequence[Task]) -> np.ndarray:
    """(tasks, 64, 64, 3), in a world of their own."""
    with Studio() as world:
        return np.array([photograph_task(world, task) for task in tasks])


def with_thin_walls_widened(task: Task) -> Task:
    """The task to photograph for a model: what could fall between the camera's samples is made a pixel wide."""
    thin = thin_parts(region_of(obstacle_outlines(task)), 2 * PIXEL / _SAMPLES)
    widened = simple_pieces(thin.buffer(PIXEL / 2, quad_segs=2))
    return Task(task.target, task.obstacles, [*task.polygons, *widened], task.circles)


def photograph_toolkit(
    world: Studio, outlines: Sequence[np.ndarray], colours: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and at each pixel the number of its tool from 1, or 0."""
    world.reset()
    bodies = [show_tool(world, outline, colour) for outline, colour in zip(outlines, colours, strict=True)]
    picture, seen = _photograph(world)
    masks = np.zeros((SIDE, SIDE), dtype=np.uint8)
    for number, body in enumerate(bodies, start=1):
        masks[seen == body] = number
    return picture, masks


def _photograph(world: Studio) -> tuple[np.ndarray, np.ndarray]:
    image, bodies = world.render_from_above(VIEW, _SAMPLES * SIDE)
    centres = slice(_SAMPLES // 2, None, _SAMPLES)
    return np.array(Image.fromarray(image).reduce(_SAMPLES)), bodies[centres, centres]

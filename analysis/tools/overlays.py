"""A tool drawn over its task's picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...core.reaching import task as reaching
from ...core.reaching.task import SIDE, Placement, Task, box_outline, circle_outline, obstacle_outlines, to_pixels

CHANGING = (235, 235, 235)
WORKING = (255, 221, 0)
FAILING = (255, 120, 40)
_OPACITY = 150  # of a tool, from 0 to 255


def draw_task(task: Task, zoom: int = 6) -> np.ndarray:
    """A sharp picture for `overlay`, (side, side, 3) bytes. Each shape is outlined, so that the thinnest wall shows."""
    image = Image.new("RGB", (2 * zoom * SIDE, 2 * zoom * SIDE))
    pen = ImageDraw.Draw(image)
    shapes = [
        (box_outline(reaching.LINE), reaching.LINE_COLOUR),
        (circle_outline(np.array([*task.target, reaching.TARGET_RADIUS])), reaching.TARGET_COLOUR),
        *((outline, reaching.OBSTACLE_COLOUR) for outline in obstacle_outlines(task)),
    ]
    for outline, colour in shapes:
        corners = [(x, y) for x, y in (2 * zoom * to_pixels(outline)).tolist()]
        pen.polygon(corners, fill=colour)
        pen.line([*corners, corners[0]], fill=colour, width=2)
    return np.array(image)


def overlay(task: np.ndarray, outline: np.ndarray | None, colour: Sequence[int], zoom: int = 6) -> Image.Image:
    """The task's picture with a translucent tool on it, so that the target shows through.

    Args:
        task: (side, side, 3) bytes.
        outline: (corners, 2) in metres, already in its pose; None for no tool.
        colour: red, green and blue, from 0 to 255.
        zoom: the result's pixels for each centimetre.
    """
    image = Image.fromarray(task).resize([2 * zoom * SIDE] * 2, Image.Resampling.NEAREST)
    if outline is not None:
        corners = [(x, y) for x, y in (2 * zoom * to_pixels(outline)).tolist()]
        pen = ImageDraw.Draw(image, "RGBA")
        pen.polygon(corners, fill=(*colour, _OPACITY))
        pen.line([*corners, *corners[:2]], fill=tuple(colour), width=3, joint="curve")
    return image.reduce(2)


def changing(
    task: np.ndarray, outlines: Sequence[np.ndarray | None], pose: Placement | None, works: bool, zoom: int = 6
) -> list[Image.Image]:
    """A picture for each stage of a tool, all in the pose of the last, whose colour tells whether it works."""
    colours = [*[CHANGING] * (len(outlines) - 1), WORKING if works else FAILING]
    placed = [None if outline is None or pose is None else pose.apply(outline) for outline in outlines]
    return [overlay(task, outline, colour, zoom) for outline, colour in zip(placed, colours, strict=True)]

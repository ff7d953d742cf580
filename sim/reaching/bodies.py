"""Tasks and tools as prisms on the table."""

from collections.abc import Sequence

import numpy as np

from ...core.reaching import task as reaching
from ...core.reaching.task import Task, box_outline, obstacle_outlines
from ..prisms import prism
from ..studio import Studio

# Lengths are in metres.
TOOL_THICKNESS = 0.008
TARGET_HEIGHT = 0.004
OBSTACLE_HEIGHT = 0.02
_LINE_HEIGHT = 0.0005
_AROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_DISC = reaching.TARGET_RADIUS * np.column_stack([np.cos(_AROUND), np.sin(_AROUND)])


def show_line(world: Studio) -> None:
    """Add the red line, for cameras only."""
    world.add_scenery(*prism(box_outline(reaching.LINE), _LINE_HEIGHT), reaching.LINE_COLOUR)


def show_task(world: Studio, task: Task) -> None:
    """Add the line, the target and the obstacles, for cameras only."""
    show_line(world)
    world.add_scenery(*prism(_DISC + task.target, TARGET_HEIGHT), reaching.TARGET_COLOUR)
    for outline in obstacle_outlines(task):
        world.add_scenery(*prism(outline, OBSTACLE_HEIGHT), reaching.OBSTACLE_COLOUR)


def show_tool(world: Studio, outline: np.ndarray, colour: Sequence[int]) -> int:
    """Add an outline (corners, 2) in a colour from 0 to 255, for cameras only, and return its body."""
    return world.add_scenery(*prism(outline, TOOL_THICKNESS), colour)

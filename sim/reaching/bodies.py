"""Tasks and tools as prisms on the table."""

from collections.abc import Sequence

import numpy as np
import shapely

from ...core import reaching
from ...core.reaching import Task, box_outline
from ..world import World

TOOL_THICKNESS = 0.008
TARGET_HEIGHT = 0.004
OBSTACLE_HEIGHT = 0.02
_LINE_HEIGHT = 0.0005
_AROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_DISC = reaching.TARGET_RADIUS * np.column_stack([np.cos(_AROUND), np.sin(_AROUND)])


def triangles(outline: np.ndarray) -> np.ndarray:
    """Indices (count, 3) into a simple polygon's corners, each triangle anticlockwise."""
    pieces = shapely.orient_polygons(shapely.constrained_delaunay_triangles(shapely.Polygon(outline)))
    corners = shapely.get_coordinates(pieces).reshape(-1, 4, 2)[:, :3]
    number = {corner: index for index, corner in enumerate(map(tuple, outline.tolist()))}
    return np.array([[number[tuple(corner)] for corner in triangle] for triangle in corners.tolist()])


def prism(outline: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and outward faces of an outline raised from z = 0."""
    outline = outline if shapely.LinearRing(outline).is_ccw else outline[::-1]
    count, cap = len(outline), triangles(outline)
    start = np.arange(count)
    end = (start + 1) % count
    sides = [np.column_stack([start, end, end + count]), np.column_stack([start, end + count, start + count])]
    vertices = np.column_stack([np.tile(outline, (2, 1)), np.repeat([0, height], count)])
    return vertices, np.vstack([cap + count, cap[:, ::-1], *sides])


def show_line(world: World) -> None:
    world.add_scenery(*prism(box_outline(reaching.LINE), _LINE_HEIGHT), reaching.LINE_COLOUR)


def show_task(world: World, task: Task) -> None:
    show_line(world)
    world.add_scenery(*prism(_DISC + task.target, TARGET_HEIGHT), reaching.TARGET_COLOUR)
    for box in task.obstacles:
        world.add_scenery(*prism(box_outline(box), OBSTACLE_HEIGHT), reaching.OBSTACLE_COLOUR)


def show_tool(world: World, outline: np.ndarray, colour: Sequence[int]) -> int:
    return world.add_scenery(*prism(outline, TOOL_THICKNESS), colour)

"""A reaching task, and how its pictures map to the table. Lengths are in metres."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import AffordlabError

SCENARIOS = tuple("ABCDEFGH")
FAMILIAR = SCENARIOS[:4]  # the only ones in training and validation
SPLITS = ("train", "validation", "test")
MOST_TOOLS = 3
MOST_CORNERS = 10_000  # of a tool, and of all a task's polygons together

SIDE = 64  # pixels
PIXEL = 0.01
VIEW = (-0.32, -0.08, 0.32, 0.56)  # what a picture shows
LEFT, BOTTOM, RIGHT, TOP = VIEW
BEYOND = 2.0  # how far a wall runs on where it leaves the picture

TARGET_RADIUS = 0.015
LINE = (-BEYOND, -0.01, BEYOND, 0.0)
LINE_COLOUR = (255, 0, 0)
TARGET_COLOUR = (0, 128, 0)
OBSTACLE_COLOUR = (0, 0, 255)


@dataclass(frozen=True, eq=False, init=False)
class Task:
    """Reach a target from y ≤ 0, clear of three kinds of obstacle. All lengths are in metres.

    Attributes:
        target: (2,), x and y.
        obstacles: (boxes, 4), each x0, y0, x1, y1. Any two opposite corners may be given; the least is kept first.
        polygons: simple polygons, each (corners, 2).
        circles: (circles, 3), each x, y and radius.
    """

    target: np.ndarray
    obstacles: np.ndarray
    polygons: tuple[np.ndarray, ...]
    circles: np.ndarray

    def __init__(
        self,
        target: ArrayLike,
        obstacles: ArrayLike | None = None,
        polygons: Iterable[ArrayLike] | None = None,
        circles: ArrayLike | None = None,
    ) -> None:
        object.__setattr__(self, "target", _point(target))
        object.__setattr__(self, "obstacles", _boxes(obstacles))
        object.__setattr__(self, "polygons", _polygons(polygons))
        object.__setattr__(self, "circles", _circles(circles))


class Placement(NamedTuple):
    """A tool's pose: mirror its x if `mirrored`, turn it by `angle` about its origin, then move it by `x`, `y`."""

    mirrored: bool
    angle: float
    x: float
    y: float

    def apply(self, outline: np.ndarray) -> np.ndarray:
        """The points (..., 2) of a tool, in this pose."""
        cosine = np.cos(self.angle)
        sine = np.sin(self.angle)
        flipped = np.asarray(outline) * [-1 if self.mirrored else 1, 1]
        return flipped @ np.array([[cosine, sine], [-sine, cosine]]) + [self.x, self.y]


def confined_to_picture(task: Task) -> Task:
    """The task with walls round the picture on the far side of the line, since nobody knows what lies outside."""
    frame = [(-BEYOND, 0, LEFT, BEYOND), (RIGHT, 0, BEYOND, BEYOND), (LEFT, TOP, RIGHT, BEYOND)]
    return Task(task.target, np.vstack([task.obstacles, frame]), task.polygons, task.circles)


def to_pixels(points: np.ndarray) -> np.ndarray:
    """Points (..., 2) of the table, in pixels from a picture's top left corner."""
    return (np.asarray(points) - [LEFT, TOP]) / [PIXEL, -PIXEL]


def from_pixels(pixels: np.ndarray) -> np.ndarray:
    """The inverse of `to_pixels`."""
    return np.asarray(pixels) * [PIXEL, -PIXEL] + [LEFT, TOP]


def box_outline(box: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """The corners (4, 2), anticlockwise, of a box x0, y0, x1, y1."""
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def longest_chord(outline: np.ndarray) -> float:
    """A tool's length: the greatest distance between two of its corners (corners, 2)."""
    return float(np.linalg.norm(outline[:, None] - outline, axis=-1).max())


def circle_outline(circle: np.ndarray, corners: int = 64) -> np.ndarray:
    """Corners (corners, 2) on a circle x, y, radius. With 64, the sides stray by 0.12% of the radius."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return circle[:2] + circle[2] * np.column_stack([np.cos(angles), np.sin(angles)])


def obstacle_outlines(task: Task) -> list[np.ndarray]:
    """Every obstacle, of whichever kind, as corners (corners, 2)."""
    return [*map(box_outline, task.obstacles), *task.polygons, *map(circle_outline, task.circles)]


def simple_polygon(outline: ArrayLike, name: str) -> np.ndarray:
    """The corners (corners, 2), each once, of a polygon that must not cross itself. Errors call it `name`."""
    import shapely  # training reads tasks of boxes, and needs no shapely

    form = "a list of corners, each a finite x and y"
    corners = _finite(outline, name, form)
    if corners.ndim != 2 or corners.shape[1] != 2:
        raise AffordlabError(f"{name} has the shape {corners.shape}, but must be {form}.")
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise AffordlabError(f"{name} has {len(corners):,} corners, but must have 3 to {MOST_CORNERS:,}.")
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid:
        where = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]")
        raise AffordlabError(f"{name} crosses or touches itself at ({where}). List its corners in order around it.")
    return corners


def _finite(value: Any, name: str, form: str) -> np.ndarray:
    """A copy as floats. Text, booleans and complex numbers are refused, though numpy would cast them."""
    try:
        array = np.asarray(value)
        if array.dtype == object:  # as pandas holds a column of lists
            array = np.asarray(array.tolist())
        is_valid = array.dtype.kind in "iuf" and np.isfinite(array).all() and not np.ma.is_masked(value)
    except (ValueError, TypeError, RuntimeError):
        array = np.empty(0)
        is_valid = False
    if not is_valid:
        shown = " ".join(repr(value).split())[:80]
        raise AffordlabError(f"{name} is {shown}, but must be {form}.")
    return array.astype(float)


def _point(target: ArrayLike) -> np.ndarray:
    form = "two finite numbers, x and y"
    point = _finite(target, "target", form)
    if point.size != 2:
        raise AffordlabError(f"target has the shape {point.shape}, but must be {form}.")
    return point.ravel()


def _rows(value: ArrayLike | None, name: str, columns: tuple[str, ...]) -> np.ndarray:
    """An array (rows, columns), from any number of rows or from one alone."""
    form = f"rows of {len(columns)} finite numbers: {', '.join(columns)}"
    rows = _finite([] if value is None else value, name, form)
    is_empty = rows.shape[:1] == (0,) or rows.shape == (1, 0)
    is_corner_pairs = len(columns) == 4 and rows.ndim <= 3 and rows.shape[-2:] == (2, 2)
    is_rows = rows.ndim in (1, 2) and rows.shape[-1] == len(columns)
    if not (is_empty or is_corner_pairs or is_rows):
        raise AffordlabError(f"{name} has the shape {rows.shape}, but must be {form}.")
    return rows.reshape(-1, len(columns))


def _boxes(obstacles: ArrayLike | None) -> np.ndarray:
    corners = _rows(obstacles, "obstacles", ("x0", "y0", "x1", "y1")).reshape(-1, 2, 2)
    return np.sort(corners, axis=1).reshape(-1, 4)


def _circles(circles: ArrayLike | None) -> np.ndarray:
    rows = _rows(circles, "circles", ("x", "y", "radius"))
    for number, radius in enumerate(rows[:, 2], start=1):
        if radius <= 0:
            raise AffordlabError(f"circle {number} has the radius {radius:g} m, but it must be above 0.")
    return rows


def _polygons(polygons: Iterable[ArrayLike] | None) -> tuple[np.ndarray, ...]:
    try:
        listed = [] if polygons is None else list(polygons)
    except TypeError:
        raise AffordlabError(f"polygons is {polygons!r:.80}, but must be a list of polygons.") from None
    return tuple(simple_polygon(outline, f"polygon {number}") for number, outline in enumerate(listed, start=1))

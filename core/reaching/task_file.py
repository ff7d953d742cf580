"""A user's own task, in TOML."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..arguments import checked
from ..errors import AffordlabError
from ..toml_files import numbers, read_entries
from .regions import polygons_in, region_of
from .task import (
    BEYOND,
    BOTTOM,
    LEFT,
    MOST_CORNERS,
    RIGHT,
    TARGET_RADIUS,
    TOP,
    VIEW,
    Task,
    circle_outline,
)
from .tracing import THINNEST

MOST_OBSTACLES = 1000  # of each kind
_FARTHEST = 100.0  # metres; a polygon or a circle that reaches further is in the wrong unit
_ROUNDING = 1e-9  # metres
_RIM = 1e-5  # metres; the depth of a stub where a polygon or a circle meets the picture's edge
_TIP = 0.002  # metres; and where it ends just short of the edge
_OUTWARD = np.array([-1, -1, 1, 1])
_EXAMPLE = (
    "such as target = [0.05, 0.2], obstacles = [[-0.1, 0.1, 0.1, 0.15]], "
    "polygons = [[[0.1, 0.2], [0.2, 0.2], [0.2, 0.3]]] and circles = [[-0.1, 0.3, 0.04]]"
)


@checked
def read_task(path: str | Path) -> Task:
    """The task in a TOML file, in metres. An obstacle within 1.5 cm of the picture's edge goes on beyond it."""
    path = Path(path)
    entries, per_metre = read_entries(path, ("target",), ("obstacles", "polygons", "circles"), _EXAMPLE)

    def numbered(key: str) -> enumerate[Any]:
        return enumerate(listed_obstacles(entries, key, path, _EXAMPLE), start=1)

    target = numbers(entries["target"], "x, y", f"{path}: target") / per_metre
    boxes = [numbers(box, "x0, y0, x1, y1", f"{path}: obstacle {n}") / per_metre for n, box in numbered("obstacles")]
    polygons = [_corners(corners, f"{path}: polygon {n}") / per_metre for n, corners in numbered("polygons")]
    circles = [numbers(each, "x, y, radius", f"{path}: circle {n}") / per_metre for n, each in numbered("circles")]
    try:
        task = Task(target, boxes, polygons, circles)
    except AffordlabError as error:
        raise AffordlabError(f"{path}: {error}") from None
    return checked_task(task, str(path))


def write_task(task: Task) -> str:
    """TOML from which `read_task` gives the same task."""

    def listed(key: str, rows: list[Any]) -> str:
        return f"{key} = [\n" + "".join(f"    {row},\n" for row in rows) + "]\n"

    text = f'unit = "m"\ntarget = {task.target.round(6).tolist()}\n'
    text += listed("obstacles", task.obstacles.round(6).tolist())
    if task.polygons:
        text += listed("polygons", [polygon.round(12).tolist() for polygon in task.polygons])
    if len(task.circles):
        text += listed("circles", task.circles.round(12).tolist())
    return text


def listed_obstacles(entries: dict[str, Any], key: str, path: Path, example: str) -> list[Any]:
    """The list that a file's entries hold under `key`, its items still unchecked."""
    listed = entries.get(key, [])
    if not isinstance(listed, list) or len(listed) > MOST_OBSTACLES:
        raise AffordlabError(f"{path}: {key} must be a list of at most {MOST_OBSTACLES:,}, {example}.")
    return listed


def require_in_picture(target: np.ndarray, what: str) -> None:
    """Refuse a target (2,) whose disc is not in view beyond the line. The error begins with `what`."""
    x, y = target
    if not (abs(x) <= RIGHT - TARGET_RADIUS and 0 < y <= TOP - TARGET_RADIUS):
        hint = ' For centimetres, add unit = "cm".' if np.abs(target).max() > 5 else ""
        raise AffordlabError(
            f"{what} at ({x:g}, {y:g}) m, but must be wholly in the picture and beyond the line: x within "
            f"±{RIGHT - TARGET_RADIUS:g}, y from 0 to {TOP - TARGET_RADIUS:g}.{hint}"
        )


def checked_task(task: Task, name: str, edge_gap: float = THINNEST) -> Task:
    """A task that fits the picture, with each obstacle that meets the picture's edge carried on beyond it.

    Args:
        task: as it was written or drawn.
        name: what errors call it.
        edge_gap: an obstacle that ends this near the edge meets it, in metres. No tool fits through the default.
    """
    require_in_picture(task.target, f"{name}: the target is")
    corners = sum(map(len, task.polygons))
    if corners > MOST_CORNERS:
        raise AffordlabError(f"{name}: the polygons have {corners:,} corners, over the limit of {MOST_CORNERS:,}.")
    _require_obstacles_in_picture(task, name)
    _require_free_target(task, name)
    boxes = _carried_on(task.obstacles, task.target, edge_gap)
    for stub in _carried_on(_stubs(task, edge_gap), task.target, edge_gap):
        # A task that was written back already holds its stubs, to the rounding of the file.
        if not (_OUTWARD * (boxes - stub) > -_RIM / 2).all(axis=1).any():
            boxes = np.vstack([boxes, stub])
    if len(boxes) > MOST_OBSTACLES:
        raise AffordlabError(
            f"{name} has over {MOST_OBSTACLES:,} boxes, counting one wherever a polygon or a circle leaves the picture."
        )
    return Task(task.target, boxes, task.polygons, task.circles)


def _corners(listed: Any, what: str) -> np.ndarray:
    if not (isinstance(listed, list) and all(isinstance(corner, list) for corner in listed)):
        raise AffordlabError(
            f"{what} is {str(listed)[:80]}, but must be a list of corners. "
            "One triangle is polygons = [[[x0, y0], [x1, y1], [x2, y2]]]."
        )
    corners = [numbers(corner, "x, y", f"{what}'s corner {n}") for n, corner in enumerate(listed, start=1)]
    return np.reshape(corners, (-1, 2))


def _require_obstacles_in_picture(task: Task, name: str) -> None:
    nothing = f"covers nothing of the picture, which spans x {LEFT} to {RIGHT} and y {BOTTOM} to {TOP} m"
    for number, (x0, y0, x1, y1) in enumerate(task.obstacles, start=1):
        if not (max(x0, LEFT) < min(x1, RIGHT) and max(y0, BOTTOM) < min(y1, TOP)):
            raise AffordlabError(f"{name}: obstacle {number} {nothing}. Give two opposite corners, and check the unit.")
    for kind, outlines in (("polygon", task.polygons), ("circle", map(circle_outline, task.circles))):
        for number, outline in enumerate(outlines, start=1):
            if np.abs(outline).max() > _FARTHEST:
                raise AffordlabError(f"{name}: {kind} {number} reaches beyond {_FARTHEST:g} m. Check the unit.")
            if (shapely.Polygon(outline) & shapely.box(*VIEW)).area == 0:
                raise AffordlabError(f"{name}: {kind} {number} {nothing}. Check the unit.")


def _require_free_target(task: Task, name: str) -> None:
    covering = {
        "obstacle": (_OUTWARD * (task.obstacles - np.tile(task.target, 2)) >= 0).all(axis=1),
        "polygon": [shapely.intersects_xy(shapely.Polygon(polygon), *task.target) for polygon in task.polygons],
        "circle": np.linalg.norm(task.circles[:, :2] - task.target, axis=1) <= task.circles[:, 2],
    }
    for kind, covers in covering.items():
        if np.any(covers):
            raise AffordlabError(f"{name}: the target lies inside {kind} {np.argmax(covers) + 1}. Move one of them.")


def _stubs(task: Task, edge_gap: float) -> np.ndarray:
    """Slim boxes (stubs, 4) over the outermost tips of the polygons and circles within `edge_gap` of the edge."""
    if not task.polygons and not len(task.circles):
        return np.empty((0, 4))
    region = region_of([*task.polygons, *map(circle_outline, task.circles)])
    stubs = []
    for side in range(4):
        for near_edge in polygons_in(region & _strip(side, edge_gap + _RIM)):
            gap = _OUTWARD[side] * (VIEW[side] - near_edge.bounds[side])
            depth = _RIM if gap < _RIM / 2 else gap + _TIP
            for tip in polygons_in(near_edge & _strip(side, depth)):
                # Grown, so that a mere point gives a box that outlasts rounding.
                stubs.append(tip.bounds + _OUTWARD * _RIM)
    return np.reshape(stubs, (-1, 4))


def _strip(side: int, depth: float) -> shapely.Polygon:
    """The part of the picture within `depth` metres of one side: 0 is the left, 1 the bottom, and so on."""
    bounds = np.array(VIEW)
    opposite = side - 2
    bounds[opposite] = VIEW[side] - _OUTWARD[side] * depth
    return shapely.box(*bounds)


def _carried_on(boxes: np.ndarray, target: np.ndarray, edge_gap: float) -> np.ndarray:
    meets_edge = _OUTWARD * (boxes - VIEW) > -edge_gap - _ROUNDING
    return np.where(meets_edge, np.tile(target, 2) + _OUTWARD * BEYOND, boxes)

"""A user's own task, in TOML."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import AffordlabError
from ...core.reaching import BEYOND, BOTTOM, LEFT, RIGHT, TARGET_RADIUS, TOP, VIEW, Task
from ..toml_files import numbers, read_entries

MOST_OBSTACLES = 1000
_EXAMPLE = "such as target = [0.05, 0.2] and obstacles = [[-0.1, 0.1, 0.1, 0.15]]"


def read_task(path: str | Path) -> Task:
    """The task in a TOML file. An obstacle that meets the picture's edge goes on beyond it."""
    path = Path(path)
    entries, per_metre = read_entries(path, ("target",), ("obstacles",), _EXAMPLE)
    listed = listed_obstacles(entries, path, _EXAMPLE)
    target = numbers(entries["target"], "x, y", f"{path}: target") / per_metre
    corners = [numbers(box, "x0, y0, x1, y1", f"{path}: obstacle {n}") for n, box in enumerate(listed, start=1)]
    return checked_task(target, checked_boxes(np.array(corners) / per_metre, str(path)), str(path))


def listed_obstacles(entries: dict[str, Any], path: Path, example: str) -> list[Any]:
    listed = entries.get("obstacles", [])
    if not isinstance(listed, list) or len(listed) > MOST_OBSTACLES:
        raise AffordlabError(f"{path}: obstacles must be a list of at most {MOST_OBSTACLES:,} boxes, {example}.")
    return listed


def checked_boxes(corners: np.ndarray, name: str) -> np.ndarray:
    boxes = np.sort(np.reshape(corners, (-1, 2, 2)), axis=1).reshape(-1, 4)
    for number, (x0, y0, x1, y1) in enumerate(boxes, start=1):
        if not (max(x0, LEFT) < min(x1, RIGHT) and max(y0, BOTTOM) < min(y1, TOP)):
            raise AffordlabError(
                f"{name}: obstacle {number} covers nothing of the picture, which spans x {LEFT} to {RIGHT} and y "
                f"{BOTTOM} to {TOP} m. Give two opposite corners, and check the unit."
            )
    return boxes


def require_in_picture(target: np.ndarray, what: str) -> None:
    x, y = target
    if not (abs(x) <= RIGHT - TARGET_RADIUS and 0 < y <= TOP - TARGET_RADIUS):
        raise AffordlabError(
            f"{what} at ({x:g}, {y:g}) m, but must be wholly in the picture and beyond the line: x within "
            f"±{RIGHT - TARGET_RADIUS:g}, y from 0 to {TOP - TARGET_RADIUS:g}."
            + ' For centimetres, add unit = "cm".'
            * bool(np.abs(target).max() > 5)
        )


def checked_task(target: np.ndarray, boxes: np.ndarray, name: str) -> Task:
    require_in_picture(target, f"{name}: the target is")
    outward = np.array([-1, -1, 1, 1])
    boxes = np.where(outward * (boxes - VIEW) > -1e-9, np.tile(target, 2) + outward * BEYOND, boxes)
    covering = ((boxes[:, :2] <= target) & (target <= boxes[:, 2:])).all(axis=1)
    if covering.any():
        raise AffordlabError(f"{name}: the target lies inside obstacle {covering.argmax() + 1}. Move one of them.")
    return Task(target, boxes)


def write_task(task: Task) -> str:
    boxes = "".join(f"    {box},\n" for box in task.obstacles.round(6).tolist())
    return f'unit = "m"\ntarget = {task.target.round(6).tolist()}\nobstacles = [\n{boxes}]\n'

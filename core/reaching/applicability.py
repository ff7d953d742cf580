"""Whether a tool reaches: the check of the TasMON paper's Appendix B.

Each of 200 points inside the tool is put on the target, and the tool and its mirror image turn about it in 360
steps. A pose works if the tool meets no obstacle and some of it lies at y ≤ 0.
"""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..errors import AffordlabError
from .collision import first_interior_points, search_poses
from .outlines import checked_outline
from .task import Placement, Task, confined_to_picture

POINTS = 200
ANGLES = np.radians(np.arange(360.0))
_TURNS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


class Probe:
    """A tool with its interior points, ready to be tried on many tasks.

    Both are held in a frame that the outline itself fixes, so that moving or turning it changes no answer: its
    longest side starts at the origin and runs along y.

    Attributes:
        outline: (corners, 2) in metres, anticlockwise, in that frame.
        points: (200, 2), likewise.
    """

    def __init__(self, outline: np.ndarray) -> None:
        starts = np.asarray(outline, dtype=float)
        ends = np.roll(starts, -1, axis=0)
        is_clockwise = (starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]).sum() < 0
        if is_clockwise:
            starts, ends = ends[::-1], starts[::-1]
        longest = int(np.hypot(*(ends - starts).T).argmax())
        dx, dy = ends[longest] - starts[longest]
        self._origin = starts[longest]
        self._turn = float(np.arctan2(dx, dy))
        self.outline = Placement(False, self._turn, 0, 0).apply(starts - self._origin)
        self.points = first_interior_points(self.outline, POINTS)

    def to_tool_frame(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) of the probe's frame, in that of the outline as it was given."""
        return Placement(False, -self._turn, *self._origin).apply(points)

    def reaches(self, task: Task, margin: float = 0.0) -> bool:
        """Whether some pose works, with every obstacle grown by `margin` metres."""
        return self._search(task, thorough=False, margin=margin)[0] >= 0

    def best_pose(self, task: Task) -> Placement | None:
        """The working pose with the most clearance, or None if there is none."""
        point, mirrored, step = self._search(task, thorough=True)
        if point < 0:
            return None
        angle = (ANGLES[step] + (-self._turn if mirrored else self._turn)) % (2 * np.pi)
        on_target = self.to_tool_frame(self.points[point])
        x, y = task.target - Placement(bool(mirrored), angle, 0, 0).apply(on_target)
        return Placement(bool(mirrored), float(angle), float(x), float(y))

    def _search(self, task: Task, thorough: bool, margin: float = 0.0) -> tuple[int, int, int]:
        if any(shapely.intersects_xy(shapely.Polygon(polygon), *task.target) for polygon in task.polygons):
            return -1, -1, -1
        origin = np.tile(task.target, 2)
        boxes = task.obstacles - origin + margin * np.array([-1, -1, 1, 1])
        capsules = _capsules(task) - [*origin, -margin]
        return search_poses(self.outline, self.points, _TURNS, boxes, capsules, task.target[1], thorough)


def _capsules(task: Task) -> np.ndarray:
    """The circles and the polygons' sides as (capsules, 5), each x0, y0, x1, y1, radius."""
    sides = [np.column_stack([each, np.roll(each, -1, axis=0), np.zeros(len(each))]) for each in task.polygons]
    return np.ascontiguousarray(np.vstack([task.circles[:, [0, 1, 0, 1, 2]], *sides]))


def working_pose(task: Task, outline: ArrayLike) -> Placement | None:
    """The working pose with the most clearance, or None if the tool does not reach.

    Args:
        task: the target and the obstacles.
        outline: (corners, 2) in metres, any simple polygon.
    """
    if not isinstance(task, Task):
        raise AffordlabError(f"task is a {type(task).__name__}, but must be a Task. Make one with Task or read_task.")
    return Probe(checked_outline(outline)).best_pose(task)


def pose_to_use(task: Task, outline: np.ndarray) -> Placement | None:
    """A working pose of an outline (corners, 2), if it has any: one that stays in the picture, if it has such."""
    probe = Probe(outline)
    return probe.best_pose(confined_to_picture(task)) or probe.best_pose(task)


def pose_to_show(task: Task, outline: np.ndarray) -> tuple[Placement, bool]:
    """A working pose and True; or else False, and the tool hanging from the target by its heavier end."""
    pose = Probe(outline).best_pose(task)
    if pose is not None:
        return pose, True
    distances = np.linalg.norm(outline[:, None] - outline, axis=-1)
    ends = outline[list(np.unravel_index(distances.argmax(), distances.shape))]
    head, tail = sorted(ends, key=lambda end: np.linalg.norm(end - outline.mean(axis=0)))
    turn = Placement(False, float(np.arctan2(*(head - tail))), 0, 0)
    x, y = task.target - turn.apply(head)
    return turn._replace(x=x, y=y), False

"""The shapes of many episodes, and queries with a row for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..pose import angle_between, make_pose, rotate, rotation_from_vector, rotation_of, unrotate
from .shape import Shape


@dataclass(frozen=True)
class Shapes:
    """A shape for each of N episodes. In arrays, one with fewer vertices than another repeats its last."""

    each: tuple[Shape, ...]

    @staticmethod
    def of(shape: Shape, count: int = 1) -> "Shapes":
        """One shape for `count` episodes."""
        return Shapes((shape,) * count)

    @staticmethod
    def concatenate(parts: Sequence["Shapes"]) -> "Shapes":
        return Shapes(tuple(shape for part in parts for shape in part.each))

    def __getitem__(self, which: slice | np.ndarray | list[int]) -> "Shapes":
        rows = range(len(self.each))[which] if isinstance(which, slice) else np.arange(len(self.each))[which]
        return Shapes(tuple(self.each[row] for row in rows))

    @cached_property
    def rows_of_each(self) -> dict[Shape, list[int]]:
        """The distinct shapes, and the episodes that have each."""
        rows: dict[Shape, list[int]] = {}
        for row, shape in enumerate(self.each):
            rows.setdefault(shape, []).append(row)
        return rows

    @property
    def common(self) -> Shape | None:
        """The shape that all have, if there is one."""
        return self.each[0] if len(self.rows_of_each) == 1 else None

    def mirrored(self) -> "Shapes":
        return Shapes(tuple(shape.mirrored for shape in self.each))

    def gather(self, measure: Callable[[Shape], np.ndarray | float]) -> np.ndarray:
        """A row for each episode, measured once for each distinct shape."""
        values = [np.asarray(measure(shape)) for shape in self.rows_of_each]
        if values[0].ndim:
            longest = np.arange(max(map(len, values)))
            values = [value[np.minimum(longest, len(value) - 1)] for value in values]
        numbers = np.empty(len(self.each), dtype=int)
        for number, rows in enumerate(self.rows_of_each.values()):
            numbers[rows] = number
        return np.array(values)[numbers]

    @cached_property
    def centre_of_mass(self) -> np.ndarray:
        """(N, 3), in each shape's frame, in metres."""
        return self.gather(lambda shape: shape.centre_of_mass)

    @cached_property
    def radius(self) -> np.ndarray:
        """(N,), in metres."""
        return self.gather(lambda shape: shape.radius)

    @cached_property
    def round_axis(self) -> np.ndarray:
        """(N, 3); zero for a shape that is not round."""
        return self.gather(lambda shape: np.zeros(3) if shape.round_axis is None else shape.round_axis)

    # Queries

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The points (N, S, 3) of each solid that lie nearest to its `points` (N, S, 3), all in its own frame."""
        from .queries import ways_from_points  # whoever only reads episodes is spared importing numba

        nearest = np.array(points, dtype=float)
        for shape, rows in self.rows_of_each.items():
            ways = ways_from_points(*shape.packed_parts, nearest[rows].reshape(-1, 3))
            nearest[rows] += ways.reshape(len(rows), -1, 3)
        return nearest

    def from_rods(self, rotation: np.ndarray, feet: np.ndarray) -> np.ndarray:
        """The level offsets (N, S, 3) from upright rods to the nearest edge above their feet, in the world's axes.

        Args:
            rotation: (N, S or 1, 3, 3), of each solid.
            feet: (N, S, 3), from its origin.
        """
        from .queries import ways_from_rods

        offsets = np.empty(feet.shape)
        for shape, rows in self.rows_of_each.items():
            offsets[rows] = ways_from_rods(shape.edges, rotation[rows], feet[rows].astype(float))
        return offsets

    def corners_at(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At poses (N, F, 7): the corners (N, F, K, 3), and which of them (N, 1, K) are no repeats."""
        corners = self.gather(lambda shape: shape.corners)
        counts = self.gather(lambda shape: len(shape.corners))
        placed = corners[:, None] @ rotation_of(pose).mT + pose[..., None, :3]
        return placed, np.arange(corners.shape[1]) < counts[:, None, None]

    def distance(self, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The mean distance (N, F) between the corners in two sets of poses (N, F, 7), in metres."""
        corners, real = self.corners_at(pose)
        others, _ = self.corners_at(self.spun_towards(other, pose))
        return np.linalg.norm(corners - others, axis=-1).mean(axis=-1, where=real)

    def spun_towards(self, pose: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Poses (N, F, 7) in which each round shape has turned about its own axis, as near to `target` as that gets.

        Nobody could see such a turn, so it is no error. The poses of other shapes stay as they are.
        """
        is_round = self.round_axis.any(axis=1)
        if not is_round.any():
            return pose
        pose, target = np.broadcast_arrays(pose, target)
        axis = self.round_axis[is_round, None]
        centre = self.centre_of_mass[is_round, None]
        rotation = rotation_of(pose[is_round])
        remaining = rotation.mT @ rotation_of(target[is_round])
        # The angle that maximises the trace of (the turn)ᵀ (remaining).
        antisymmetric = (remaining - remaining.mT)[..., [2, 0, 1], [1, 2, 0]]
        along_axis = (axis * unrotate(remaining, axis)).sum(axis=-1)
        angle = np.arctan2((axis * antisymmetric).sum(axis=-1), np.trace(remaining, axis1=-2, axis2=-1) - along_axis)
        turned = rotation @ rotation_from_vector(angle[..., None] * axis)
        spun = pose.copy()
        spun[is_round] = make_pose(pose[is_round, :, :3] + rotate(rotation - turned, centre), turned)
        return spun


def pose_error(shapes: Shapes | None, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Metres (N, F) between poses (N, F, 7): the corners' mean distance or, without shapes, the positions'."""
    if shapes is None:
        return np.linalg.norm((pose - other)[..., :3], axis=-1)
    return shapes.distance(pose, other)


def separation(shapes: Shapes | None, pose: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Between poses (N, F, 7): the metres (N, F) between their positions, and the angle (N, F) in radians."""
    if shapes is not None:
        other = shapes.spun_towards(other, pose)
    return np.linalg.norm((pose - other)[..., :3], axis=-1), angle_between(pose, other)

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
        return self._measured(measure)[self.shape_of]

    def _measured(self, measure: Callable[[Shape], np.ndarray | float]) -> np.ndarray:
        values = [np.asarray(measure(shape)) for shape in self.rows_of_each]
        if values[0].ndim and len(lengths := set(map(len, values))) > 1:
            longest = np.arange(max(lengths))
            values = [value.take(longest, axis=0, mode="clip") for value in values]
        return np.array(values)

    @cached_property
    def shape_of(self) -> np.ndarray:
        """(N,), the number of each episode's shape among the U distinct ones."""
        numbers = np.empty(len(self.each), dtype=int)
        for number, rows in enumerate(self.rows_of_each.values()):
            numbers[rows] = number
        return numbers

    @cached_property
    def packed(self) -> np.ndarray:
        """(U, L), the distinct shapes as compiled queries read them."""
        return self._measured(lambda shape: shape.packed)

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

        points = _contiguous(points)
        return points + ways_from_points(self.packed, self.shape_of, points)

    def from_rods(self, rotation: np.ndarray, feet: np.ndarray) -> np.ndarray:
        """The level offsets (N, S, 3) from upright rods to the nearest edge above their feet, in the world's axes.

        Args:
            rotation: (N, S or 1, 3, 3), of each solid.
            feet: (N, S, 3), from its origin.
        """
        from .queries import ways_from_rods

        return ways_from_rods(self.packed, self.shape_of, _contiguous(rotation), _contiguous(feet))

    def toppled(self, vertical: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From verticals (K, 3) in the frames of these episodes' shapes (K,), those at which they come to rest."""
        from .queries import verticals_at_rest

        return verticals_at_rest(self.packed, self.shape_of[rows], self.centre_of_mass[rows], _contiguous(vertical))

    def lowest_at(self, pose: np.ndarray) -> np.ndarray:
        """The height (N,) of each solid's lowest point at poses (N, 7)."""
        vertical = rotation_of(pose)[:, 2, :, None]
        return pose[:, 2] + (self.gather(lambda shape: shape.vertices) @ vertical).min(axis=(1, 2))

    def corners_at(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At poses (N, F, 7): the corners (N, F, K, 3), and which of them (N, 1, K) are no repeats."""
        corners, counts = self._corners
        placed = corners[:, None] @ rotation_of(pose).mT + pose[..., None, :3]
        return placed, np.arange(corners.shape[1]) < counts[:, None, None]

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        return self.gather(lambda shape: shape.corners), self.gather(lambda shape: len(shape.corners))

    def distance(self, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The mean distance (N, ...) in metres between the corners in two sets of poses (N, ..., 7)."""
        from .queries import mean_distances

        shape = np.broadcast_shapes(pose.shape, other.shape)
        pose, other = (_contiguous(np.broadcast_to(poses, shape)).reshape(shape[0], -1, 7) for poses in (pose, other))
        corners, counts = self._corners
        rows = np.broadcast_to(np.arange(len(self.each)), shape[0])  # one shape may stand for all
        return mean_distances(corners[rows], counts[rows], pose, self.spun_towards(other, pose)).reshape(shape[:-1])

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


def _contiguous(values: np.ndarray) -> np.ndarray:
    """A copy of one layout and type, so that numba compiles each loop once."""
    return np.array(values, dtype=float, order="C")


def pose_error(shapes: Shapes | None, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Metres (N, ...) between poses (N, ..., 7): the corners' mean distance or, without shapes, the positions'."""
    if shapes is None:
        return np.linalg.norm((pose - other)[..., :3], axis=-1)
    return shapes.distance(pose, other)


def separation(shapes: Shapes | None, pose: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Between poses (N, F, 7): the metres (N, F) between their positions, and the angle (N, F) in radians."""
    if shapes is not None:
        other = shapes.spun_towards(other, pose)
    return np.linalg.norm((pose - other)[..., :3], axis=-1), angle_between(pose, other)

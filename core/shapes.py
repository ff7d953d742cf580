"""The polyflaps of many episodes, as arrays with a row for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .polyflap import THICKNESS, Polyflap
from .pose import rotation_of


@dataclass(frozen=True, eq=False)
class Plates:
    """One plate of each polyflap; the fields are those of Plate."""

    polygon: np.ndarray  # (N, K, 2)
    origin: np.ndarray  # (N, 3)
    axes: np.ndarray  # (N, 3, 3)

    def face(self, depth: float) -> np.ndarray:
        """The polygons' vertices (N, K, 3) in their polyflaps' frames, `depth` metres in from the outer face."""
        return self.origin[:, None] + self.polygon @ self.axes[:, :2] + depth * self.axes[:, 2:]

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The points (N, S, 3) of each solid plate that lie nearest to its `points` (N, S, 3), as in `face`."""
        u, v, w = np.moveaxis((points - self.origin[:, None]) @ self.axes.mT, -1, 0)
        best_squared = np.full(u.shape, np.inf)
        near_u = u
        near_v = v
        inside = np.zeros(u.shape, dtype=bool)
        vertices = self.polygon.transpose(1, 2, 0)[..., None]  # (K, 2, N, 1)
        for (u0, v0), (u1, v1) in zip(vertices, np.roll(vertices, -1, axis=0), strict=True):
            du = u1 - u0
            dv = v1 - v0
            along = np.clip(((u - u0) * du + (v - v0) * dv) / np.maximum(du * du + dv * dv, 1e-18), 0, 1)
            edge_u = u0 + along * du
            edge_v = v0 + along * dv
            squared = (edge_u - u) ** 2 + (edge_v - v) ** 2
            near_u = np.where(squared < best_squared, edge_u, near_u)
            near_v = np.where(squared < best_squared, edge_v, near_v)
            best_squared = np.minimum(best_squared, squared)
            # The even-odd rule, for a ray towards +u.
            inside ^= ((v0 > v) != (v1 > v)) & (u < u0 + (v - v0) * du / np.where(dv == 0, 1, dv))
        local = [np.where(inside, u, near_u), np.where(inside, v, near_v), np.clip(w, 0, THICKNESS)]
        return self.origin[:, None] + np.stack(local, axis=-1) @ self.axes


@dataclass(frozen=True)
class Shapes:
    """A polyflap for each of N episodes. In arrays, one with fewer vertices than another repeats its last."""

    each: tuple[Polyflap, ...]

    @staticmethod
    def of(polyflap: Polyflap, count: int = 1) -> "Shapes":
        """One polyflap for `count` episodes."""
        return Shapes((polyflap,) * count)

    @staticmethod
    def concatenate(parts: Sequence["Shapes"]) -> "Shapes":
        return Shapes(tuple(polyflap for part in parts for polyflap in part.each))

    def __getitem__(self, which: slice | np.ndarray | list[int]) -> "Shapes":
        rows = range(len(self.each))[which] if isinstance(which, slice) else np.arange(len(self.each))[which]
        return Shapes(tuple(self.each[row] for row in rows))

    @property
    def common(self) -> Polyflap | None:
        """The polyflap that all have, if there is one."""
        return self.each[0] if len(set(self.each)) == 1 else None

    def mirrored(self) -> "Shapes":
        return Shapes(tuple(polyflap.mirrored for polyflap in self.each))

    def gather(self, measure: Callable[[Polyflap], np.ndarray | float]) -> np.ndarray:
        """A row for each episode, measured once for each distinct polyflap."""
        numbers: dict[Polyflap, int] = {}
        rows = [numbers.setdefault(polyflap, len(numbers)) for polyflap in self.each]
        values = [np.asarray(measure(polyflap)) for polyflap in numbers]
        if values[0].ndim:
            longest = np.arange(max(map(len, values)))
            values = [value[np.minimum(longest, len(value) - 1)] for value in values]
        return np.array(values)[rows]

    @cached_property
    def centre_of_mass(self) -> np.ndarray:
        """(N, 3), in each polyflap's frame, in metres."""
        return self.gather(lambda polyflap: polyflap.centre_of_mass)

    @cached_property
    def radius(self) -> np.ndarray:
        """(N,), in metres."""
        return self.gather(lambda polyflap: polyflap.radius)

    @cached_property
    def plates(self) -> tuple[Plates, Plates]:
        """The lying plates, then the raised ones."""

        def side(number: int) -> Plates:
            return Plates(
                polygon=self.gather(lambda polyflap: polyflap.plates[number].polygon),
                origin=self.gather(lambda polyflap: polyflap.plates[number].origin),
                axes=self.gather(lambda polyflap: polyflap.plates[number].axes),
            )

        return side(0), side(1)

    def corners_at(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At poses (N, F, 7): the corners (N, F, K, 3), and which of them (N, 1, K) are no repeats."""
        corners = self.gather(lambda polyflap: polyflap.corners)
        counts = self.gather(lambda polyflap: len(polyflap.corners))
        placed = corners[:, None] @ rotation_of(pose).mT + pose[..., None, :3]
        return placed, np.arange(corners.shape[1]) < counts[:, None, None]

    def distance(self, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The mean distance (N, F) between the corners in two sets of poses (N, F, 7), in metres."""
        corners, real = self.corners_at(pose)
        others, _ = self.corners_at(other)
        return np.linalg.norm(corners - others, axis=-1).mean(axis=-1, where=real)


def pose_error(shapes: Shapes | None, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Metres (N, F) between poses (N, F, 7): the corners' mean distance or, without shapes, the positions'."""
    if shapes is None:
        return np.linalg.norm((pose - other)[..., :3], axis=-1)
    return shapes.distance(pose, other)

"""Prisms, boxes, cylinders and meshes."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arguments import check_fields
from ..errors import AffordlabError
from .parts import Extrusion, Moments, Part, circle, cylinder_part, hull_part, raised, rim_edges
from .polygons import area_moments
from .resting import UP, usual_pose
from .shape import MOST_CORNERS, Shape

Point = tuple[float, float]
Vector = tuple[float, float, float]

_ROUNDNESS = 0.02  # the share of its radius by which a round outline may leave its circle
_DECIMALS = 9  # of metres, that scaling keeps


class Upright(Shape):
    """An outline in the plane z = 0, raised to a height."""

    @cached_property
    @abstractmethod
    def extrusion(self) -> Extrusion: ...

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return self.extrusion.parts

    @cached_property
    def moments(self) -> Moments:
        return self.extrusion.moments

    @cached_property
    def vertices(self) -> np.ndarray:
        return raised(self.extrusion.polygon, self.extrusion.height)

    @cached_property
    def edge_ends(self) -> np.ndarray:
        count = len(self.extrusion.polygon)
        upright_edges = np.arange(2 * count).reshape(2, count).T
        return np.concatenate([rim_edges(count), upright_edges])

    @cached_property
    def corners(self) -> np.ndarray:
        """Those of its outline, below and above. Of a long outline, every so many."""
        polygon = self.extrusion.polygon
        stride = -(-2 * len(polygon) // MOST_CORNERS)
        return raised(polygon[::stride], self.extrusion.height)

    @cached_property
    def faces(self) -> list[np.ndarray]:
        direction = 1 if area_moments(self.extrusion.polygon).area > 0 else -1
        below, above = self.vertices.reshape(2, -1, 3)[:, ::direction]
        sides = np.stack([below, np.roll(below, -1, axis=0), np.roll(above, -1, axis=0), above], axis=1)
        return [below[::-1], above, *sides]


@dataclass(frozen=True)
class Prism(Upright):
    """`outline` is its base, in metres. It may be concave, but must not cross itself."""

    kind = "prism"
    outline: tuple[Point, ...]
    height: float

    def __post_init__(self) -> None:
        check_fields(self, as_flags=False)
        _require_positive("A prism's height", self.height)

    @classmethod
    def of(cls, outline: np.ndarray, height: float) -> Self:
        """From an array (K, 2)."""
        return cls(tuple(map(tuple, outline.tolist())), height)

    @cached_property
    def extrusion(self) -> Extrusion:
        return Extrusion.upright(np.array(self.outline), self.height)

    @cached_property
    def mirrored(self) -> Self:
        return type(self)(tuple((x, -y) for x, y in self.outline), self.height)

    @property
    def hanging(self) -> "Mesh":
        """The same solid below z = 0, as when it is held from above."""
        return Mesh.of([part.vertices - self.height * UP for part in self.parts])

    def scaled(self, scale: float) -> Self:
        return type(self)(_scaled(self.outline, scale), _scaled(self.height, scale))

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        corners = self.extrusion.polygon - self.centre_of_mass[:2]
        middles = (corners + np.roll(corners, 1, axis=0)) / 2
        radii = np.linalg.norm([corners, middles], axis=-1)
        return UP if np.ptp(radii) <= _ROUNDNESS * radii.max() else None


@dataclass(frozen=True)
class Box(Upright):
    """`size` is along x, y and z, in metres. Its origin is the middle of its base."""

    kind = "box"
    size: Vector

    def __post_init__(self) -> None:
        check_fields(self, as_flags=False)
        _require_positive("A box's size", *self.size)

    @cached_property
    def extrusion(self) -> Extrusion:
        x, y, height = self.size
        return Extrusion.upright(np.array([[-x, -y], [x, -y], [x, y], [-x, y]]) / 2, height)

    @cached_property
    def mirrored(self) -> Self:
        return self

    def scaled(self, scale: float) -> Self:
        return type(self)(_scaled(self.size, scale))


@dataclass(frozen=True)
class Cylinder(Upright):
    """It stands upright, with its origin in the middle of its base. Lengths are in metres."""

    kind = "cylinder"
    base_radius: float
    height: float

    def __post_init__(self) -> None:
        check_fields(self, as_flags=False)
        _require_positive("A cylinder's radius and height", self.base_radius, self.height)

    def description(self) -> dict[str, str | float]:
        return {"kind": self.kind, "radius": self.base_radius, "height": self.height}

    @cached_property
    def extrusion(self) -> Extrusion:
        return Extrusion.upright(circle(self.base_radius), self.height)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (cylinder_part(self.base_radius, self.height),)

    @cached_property
    def moments(self) -> Moments:
        covariance = np.diag([self.base_radius**2 / 4, self.base_radius**2 / 4, self.height**2 / 12])
        return Moments(np.pi * self.base_radius**2 * self.height, self.height / 2 * UP, covariance)

    @cached_property
    def mirrored(self) -> Self:
        return self

    def scaled(self, scale: float) -> Self:
        return type(self)(_scaled(self.base_radius, scale), _scaled(self.height, scale))

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        return UP


@dataclass(frozen=True)
class Mesh(Shape):
    """Any solid, as the convex hulls of several sets of points, in metres."""

    kind = "mesh"
    hulls: tuple[tuple[Vector, ...], ...]
    axis: Vector | None = None  # the unit vector that it is round about

    @staticmethod
    def of(hulls: list[np.ndarray], axis: np.ndarray | None = None) -> "Mesh":
        """From arrays: the points (K, 3) of each hull, and the axis (3,)."""
        points = tuple(tuple(map(tuple, hull.tolist())) for hull in hulls)
        return Mesh(points, None if axis is None else tuple(axis.tolist()))

    def __hash__(self) -> int:
        return hash(self.hulls[0][:4])  # all its points would take long

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(hull_part(np.array(points)) for points in self.hulls)

    @cached_property
    def mirrored(self) -> "Mesh":
        mirror = np.array([1, -1, 1])
        axis = None if self.axis is None else mirror * self.axis
        return Mesh.of([mirror * points for points in self.hulls], axis)

    def scaled(self, scale: float) -> "Mesh":
        return self if scale == 1 else Mesh(_scaled_hulls(self.hulls, scale), self.axis)

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        return None if self.axis is None else np.array(self.axis)

    @cached_property
    def lying(self) -> np.ndarray:
        return usual_pose(self)


def _scaled(lengths: object, scale: float) -> Any:
    return (scale * np.array(lengths)).round(_DECIMALS).tolist()


def _scaled_hulls(hulls: tuple[tuple[Vector, ...], ...], scale: float) -> tuple[tuple[Vector, ...], ...]:
    return tuple(tuple(map(tuple, _scaled(points, scale))) for points in hulls)


def _require_positive(what: str, *lengths: float) -> None:
    if not all(0 < length < np.inf for length in lengths):
        raise AffordlabError(f"{what} must be above 0, and not {', '.join(map(str, lengths))}.")


STANDARD_BOX = Box((0.1, 0.06, 0.08))
STANDARD_CYLINDER = Cylinder(0.035, 0.1)
# A bar of 120 by 30 mm, and a stem of 90 by 30 mm.
STANDARD_TEE = Prism(
    (
        (-0.06, 0),
        (-0.06, -0.03),
        (-0.015, -0.03),
        (-0.015, -0.12),
        (0.015, -0.12),
        (0.015, -0.03),
        (0.06, -0.03),
        (0.06, 0),
    ),
    0.03,
)

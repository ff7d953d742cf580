"""The convex parts of which every shape is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from .polygons import area_moments, convex_pieces

_RIM_POINTS = 48  # of a cylinder, which put its polygon within 0.2% of its radius
_SQUARE = 1e-9  # m², the largest product of two sides that still meet at a right angle
UNTURNED = np.eye(3)


class Moments(NamedTuple):
    """How a solid's volume lies."""

    volume: float  # m³
    centre: np.ndarray  # (3,), in metres
    covariance: np.ndarray  # (3, 3), the mean of r rᵀ about that centre, in m²

    @staticmethod
    def together(solids: Sequence["Moments"]) -> "Moments":
        """Those of several solids as one, by the parallel axis theorem."""
        volume = sum(solid.volume for solid in solids)
        centre = sum(solid.volume / volume * solid.centre for solid in solids)
        covariance = np.zeros((3, 3))
        for solid in solids:
            offset = solid.centre - centre
            covariance += solid.volume / volume * (solid.covariance + offset[:, None] * offset)
        return Moments(volume, np.asarray(centre), covariance)


class Primitive(NamedTuple):
    """A part as one of the exact shapes that engines have. A cylinder or a capsule runs along its third axis."""

    kind: Literal["box", "cylinder", "sphere", "capsule"]
    centre: np.ndarray  # (3,), in metres
    rotation: np.ndarray  # (3, 3), whose columns are its axes
    half_size: np.ndarray  # (3,), in metres. A round one has its radius twice, and half its straight length.


@dataclass(frozen=True, eq=False)
class Part:
    """The convex hull of `vertices`, grown by `rounding`. So one vertex makes a ball, and two make a rod."""

    vertices: np.ndarray  # (V, 3), in metres, in its shape's frame
    triangles: np.ndarray  # (T, 3): the vertices of each, anticlockwise from outside
    rounding: float = 0.0  # metres
    primitive: Primitive | None = None

    @cached_property
    def moments(self) -> Moments:
        """Summed over the tetrahedra between a point inside and the triangles. The rounding does not count."""
        inside = self.vertices.mean(axis=0)
        corners = (self.vertices - inside)[self.triangles]  # (T, 3, 3)
        volumes = np.linalg.det(corners) / 6
        share = volumes / volumes.sum()
        sums = corners.sum(axis=1)
        centre = share @ sums / 4
        second_moment = (np.einsum("t,tki,tkj->ij", share, corners, corners) + (sums.T * share) @ sums) / 20
        return Moments(volumes.sum(), inside + centre, second_moment - centre[:, None] * centre)


def hull_part(points: np.ndarray) -> Part:
    """The convex hull of points (K, 3), with its vertices in their order. Raises QhullError if they are flat."""
    hull = ConvexHull(points)
    kept, triangles = np.unique(hull.simplices, return_inverse=True)
    corners = points[hull.simplices] - points[kept].mean(axis=0)
    is_clockwise = np.linalg.det(corners) < 0
    return Part(points[kept], np.where(is_clockwise[:, None], triangles[:, ::-1], triangles))


def ball_part(radius: float) -> Part:
    """A ball about the origin."""
    sphere = Primitive("sphere", np.zeros(3), UNTURNED, np.array([radius, radius, 0]))
    return Part(np.zeros((1, 3)), np.empty((0, 3), int), radius, sphere)


def rod_part(radius: float, length: float) -> Part:
    """A rod with round ends, whose axis rises from the origin."""
    capsule = Primitive("capsule", np.array([0, 0, length / 2]), UNTURNED, np.array([radius, radius, length / 2]))
    return Part(np.array([[0, 0, 0], [0, 0, length]]), np.empty((0, 3), int), radius, capsule)


def cylinder_part(radius: float, height: float) -> Part:
    """An upright cylinder that stands on the origin."""
    cylinder = Primitive("cylinder", np.array([0, 0, height / 2]), UNTURNED, np.array([radius, radius, height / 2]))
    return Part(raised(circle(radius), height), _prism_triangles(_RIM_POINTS), primitive=cylinder)


def circle(radius: float) -> np.ndarray:
    """Points (K, 2) around the origin, anticlockwise."""
    angles = np.linspace(0, 2 * np.pi, _RIM_POINTS, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def raised(polygon: np.ndarray, height: float) -> np.ndarray:
    """The corners of a polygon (K, 2) at z = 0, and then at z = height: (2 K, 3)."""
    vertices = np.zeros((2, len(polygon), 3))
    vertices[..., :2] = polygon
    vertices[1, :, 2] = height
    return vertices.reshape(-1, 3)


@cache
def rim_edges(count: int) -> np.ndarray:
    """The ends (2 K, 2) of the edges around both polygons of `raised`, which have K = `count` corners each."""
    start = np.arange(count)
    below = np.column_stack([start, (start + 1) % count])
    return np.concatenate([below, below + count])


@dataclass(frozen=True, eq=False)
class Extrusion:
    """A prism over `polygon`, from w = 0 to `height`, in axes u, v and w of its own."""

    polygon: np.ndarray  # (K, 2): u and v, in metres
    height: float  # metres
    origin: np.ndarray  # (3,), in the shape's frame
    axes: np.ndarray  # (3, 3): the rows are u, v and w in the shape's frame

    @staticmethod
    def upright(polygon: np.ndarray, height: float) -> "Extrusion":
        return Extrusion(polygon, height, np.zeros(3), UNTURNED)

    def face(self, depth: float = 0.0) -> np.ndarray:
        """The polygon's vertices (K, 3) in the shape's frame, at w = depth."""
        return self.origin + self.polygon @ self.axes[:2] + depth * self.axes[2]

    @cached_property
    def moments(self) -> Moments:
        flat = area_moments(self.polygon)
        covariance = np.diag([0.0, 0.0, self.height**2 / 12])
        covariance[:2, :2] = flat.covariance
        centre = self.origin + np.append(flat.centre, self.height / 2) @ self.axes
        return Moments(abs(flat.area) * self.height, centre, self.axes.T @ covariance @ self.axes)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        handedness = 1 if np.linalg.det(self.axes) > 0 else -1
        parts = []
        for piece in convex_pieces(self.polygon):
            vertices = self.origin + raised(piece, self.height) @ self.axes
            triangles = _prism_triangles(len(piece))[:, ::handedness]
            parts.append(Part(vertices, triangles, primitive=_as_box(vertices, handedness)))
        return tuple(parts)


@cache
def _prism_triangles(count: int) -> np.ndarray:
    """Those of `raised`, for an anticlockwise convex polygon of so many corners."""
    fan = np.arange(1, count - 1)
    cap = np.column_stack([np.zeros_like(fan), fan, fan + 1])
    start = np.arange(count)
    end = (start + 1) % count
    sides = [np.column_stack([start, end, end + count]), np.column_stack([start, end + count, start + count])]
    return np.vstack([cap + count, cap[:, ::-1], *sides])


def _as_box(vertices: np.ndarray, handedness: int) -> Primitive | None:
    """For the vertices of a prism over a rectangle. In an engine, boxes are quicker than hulls and rest better."""
    if len(vertices) != 8:
        return None
    sides = vertices[[1, 3, 4]] - vertices[0]
    is_parallelogram = np.abs(vertices[0] + sides[0] + sides[1] - vertices[2]).max() < _SQUARE
    if not is_parallelogram or abs(sides[0] @ sides[1]) > _SQUARE:
        return None
    lengths = np.linalg.norm(sides, axis=1)
    rotation = sides.T / lengths * [1, 1, handedness]
    return Primitive("box", vertices.mean(axis=0), rotation, lengths / 2)

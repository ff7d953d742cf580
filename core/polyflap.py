"""A polyflap's geometry: a flat polygon, folded once."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

THICKNESS = 0.004  # metres
MOST_VERTICES = 100
DENSITY = 1250.0  # kg/m³, which makes the standard polyflap weigh 0.1 kg

Point = tuple[float, float]


class Moments(NamedTuple):
    """How a plate's mass lies, in the polyflap's frame."""

    mass: float  # kg
    centre: np.ndarray  # (3,), of the mass, in metres
    spread: np.ndarray  # (3, 3), ∫ r rᵀ dm about that centre, in kg m²


@dataclass(frozen=True, eq=False)
class Plate:
    """A prism over `polygon` (K, 2), from w = 0 to THICKNESS, in axes u (from the fold), v (along it), w."""

    polygon: np.ndarray  # (K, 2): u and v, in metres
    origin: np.ndarray  # (3,), in the polyflap's frame
    axes: np.ndarray  # (3, 3): the rows are u, v and w in the polyflap's frame

    def face(self, depth: float = 0.0) -> np.ndarray:
        """The polygon's vertices (K, 3) in the polyflap's frame; depth 0 is the outer face."""
        return self.origin + self.polygon @ self.axes[:2] + depth * self.axes[2]

    @cached_property
    def moments(self) -> Moments:
        """Summed over the triangles (0, a, b) of the polygon's edges from a to b, by their signed areas."""
        a = self.polygon
        b = np.roll(self.polygon, -1, axis=0)
        areas = (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
        share = areas / areas.sum()
        centre = share @ (a + b) / 3
        spread = np.diag([0.0, 0.0, THICKNESS**2 / 12])
        spread[:2, :2] = sum((p.T * share) @ p for p in (a, b, a + b)) / 12 - np.outer(centre, centre)
        mass = abs(areas.sum()) * THICKNESS * DENSITY
        local_centre = np.append(centre, THICKNESS / 2)
        return Moments(mass, self.origin + local_centre @ self.axes, mass * self.axes.T @ spread @ self.axes)


@dataclass(frozen=True)
class Polyflap:
    """`outline` lies in the plane z = 0 of the object's frame, and is the underside.

    Seen from the first point of `fold` towards the second, the part on the left is raised by `angle`.
    Points are in metres, and the angle is in radians.
    """

    outline: tuple[Point, ...]
    fold: tuple[Point, Point]
    angle: float

    @cached_property
    def plates(self) -> tuple[Plate, Plate]:
        """The lying plate, then the raised one."""
        origin = np.append(self.fold[0], 0.0)
        end = np.append(self.fold[1], 0.0)
        along = (end - origin) / np.linalg.norm(end - origin)
        up = np.array([0.0, 0.0, 1.0])
        right = np.cross(along, up)
        flat = (np.array(self.outline) - origin[:2]) @ np.array([right, along])[:, :2].T
        cos = np.cos(self.angle)
        sin = np.sin(self.angle)
        raised_axes = np.array([sin * up - cos * right, along, cos * up + sin * right])
        # Past a right angle, the raised plate's inner edge would reach under the table.
        lift = round(max(-cos, 0) * THICKNESS, 12) * up
        return (
            Plate(_part_with_positive_u(flat), origin, np.array([right, along, up])),
            Plate(_part_with_positive_u(flat * [-1, 1]), origin + lift, raised_axes),
        )

    @cached_property
    def corners(self) -> np.ndarray:
        """The vertices of the folded outline, with the ends of the fold: (K, 3)."""
        vertices = np.concatenate([plate.face() for plate in self.plates])
        return np.unique(vertices.round(9) + 0.0, axis=0)  # adding 0.0 turns −0.0 into 0.0

    @cached_property
    def vertices(self) -> np.ndarray:
        """Those of both faces of both plates: (V, 3)."""
        return np.concatenate([plate.face(depth) for plate in self.plates for depth in (0, THICKNESS)])

    @cached_property
    def radius(self) -> float:
        """How far the corners move as it turns by a radian. They lie √(2/3) as far from an axis as from the centre."""
        return np.sqrt(np.square(self.corners - self.centre_of_mass).sum(axis=1).mean() * 2 / 3)

    @cached_property
    def mass(self) -> float:
        """In kilograms."""
        return sum(plate.moments.mass for plate in self.plates)

    @cached_property
    def centre_of_mass(self) -> np.ndarray:
        """(3,), in the object's frame, in metres."""
        masses = [plate.moments.mass for plate in self.plates]
        centres = [plate.moments.centre for plate in self.plates]
        return np.average(centres, axis=0, weights=masses)

    @cached_property
    def inertia(self) -> np.ndarray:
        """The inertia tensor (3, 3) about the centre of mass, in the object's frame, in kg m²."""
        spread = np.zeros((3, 3))
        for plate in self.plates:
            offset = plate.moments.centre - self.centre_of_mass
            spread += plate.moments.spread + plate.moments.mass * np.outer(offset, offset)
        return np.trace(spread) * np.eye(3) - spread

    @cached_property
    def mirrored(self) -> "Polyflap":
        """Its mirror image in the plane y = 0."""
        (x0, y0), (x1, y1) = self.fold
        return Polyflap(tuple((x, -y) for x, y in self.outline[::-1]), ((x1, -y1), (x0, -y0)), self.angle)

    def scaled(self, scale: float) -> "Polyflap":
        """With its outline and fold scaled about the origin. Its plates stay as thick."""
        if scale == 1:
            return self
        outline = (scale * np.array(self.outline)).round(9).tolist()
        start, end = (scale * np.array(self.fold)).round(9).tolist()
        return Polyflap(tuple(map(tuple, outline)), (tuple(start), tuple(end)), self.angle)

    def to_json(self) -> str:
        return json.dumps({"outline": self.outline, "fold": self.fold, "angle": self.angle})

    @staticmethod
    def from_json(text: str) -> "Polyflap":
        fields = json.loads(text)
        (x0, y0), (x1, y1) = fields["fold"]
        return Polyflap(tuple((x, y) for x, y in fields["outline"]), ((x0, y0), (x1, y1)), fields["angle"])


def _part_with_positive_u(polygon: np.ndarray) -> np.ndarray:
    """The polygon (K, 2), clipped to the half-plane u ≥ 0."""
    kept = []
    for a, b in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if a[0] >= 0:
            kept.append(a)
        if a[0] * b[0] < 0:
            kept.append(a + (b - a) * a[0] / (a[0] - b[0]))
    return np.array(kept)


STANDARD_POLYFLAP = Polyflap(
    outline=((-0.1, -0.05), (0.1, -0.05), (0.1, 0.05), (-0.1, 0.05)), fold=((0.0, -0.05), (0.0, 0.05)), angle=np.pi / 2
)

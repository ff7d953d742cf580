"""A polyflap's geometry: a flat polygon, folded once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .parts import Extrusion, Moments, Part, rim_edges
from .shape import Shape

THICKNESS = 0.004  # metres
MOST_VERTICES = 100

Point = tuple[float, float]


@dataclass(frozen=True)
class Polyflap(Shape):
    """`outline` lies in the plane z = 0 of the object's frame, and is the underside.

    Seen from the first point of `fold` towards the second, the part on the left is raised by `angle`.
    Points are in metres, and the angle is in radians.
    """

    kind = "polyflap"
    density = 1250.0  # which makes the standard polyflap weigh 0.1 kg
    outline: tuple[Point, ...]
    fold: tuple[Point, Point]
    angle: float

    @cached_property
    def plates(self) -> tuple[Extrusion, Extrusion]:
        """The lying plate, then the raised one. Their axes run away from the fold, along it, and in from outside."""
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
            Extrusion(_part_with_positive_u(flat), THICKNESS, origin, np.array([right, along, up])),
            Extrusion(_part_with_positive_u(flat * [-1, 1]), THICKNESS, origin + lift, raised_axes),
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
    def parts(self) -> tuple[Part, ...]:
        return tuple(part for plate in self.plates for part in plate.parts)

    @cached_property
    def moments(self) -> Moments:
        return Moments.together([plate.moments for plate in self.plates])

    @property
    def extremes(self) -> np.ndarray:
        return self.corners

    @cached_property
    def edge_ends(self) -> np.ndarray:
        """The rims of both faces of both plates."""
        lying, raised = (len(plate.polygon) for plate in self.plates)
        return np.concatenate([rim_edges(lying), 2 * lying + rim_edges(raised)])

    @cached_property
    def faces(self) -> list[np.ndarray]:
        """The plates as sheets, which are seen from both sides."""
        return [plate.face() for plate in self.plates]

    @property
    def bearings(self) -> np.ndarray:
        """Across the fold towards the lying plate, and along the fold."""
        return self.plates[0].axes[:2]

    @property
    def form(self) -> float:
        return self.angle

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

    def description(self) -> dict[str, Any]:
        return {"outline": self.outline, "fold": self.fold, "angle": self.angle}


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

"""Polyflaps drawn at random."""

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from ..polyflap import Polyflap
from ..resting import STEADY, steadiness

ACROSS = 0.1, 0.24
FOLDED_BY = np.radians([45, 135])
CONCAVE_SHARE = 1 / 3
AT_ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])

_SMALLER_PLATE = 0.25  # of the area, at least
_SHORTEST_FOLD = 0.25  # of the size
_FOLD = (0.0, -0.05), (0.0, 0.05)


def draw_polyflap(rng: np.random.Generator, scale: float = 1.0) -> Polyflap:
    """It is folded along its y axis, and lies steadily on the plate towards +x."""
    concave = rng.random() < CONCAVE_SHARE
    count, across, angle = int(rng.integers(4 if concave else 3, 9)), rng.uniform(*ACROSS), rng.uniform(*FOLDED_BY)
    # Only the outline is drawn again, so that the failures do not bias what is drawn above.
    while True:
        outline = (across * _outline(count, concave, rng)).round(4)
        sheet = shapely.Polygon(outline)
        if not sheet.is_valid or concave != (sheet.area < 0.95 * sheet.convex_hull.area):
            continue
        if not concave and len(sheet.convex_hull.boundary.coords) <= count:
            continue
        fold, raised = sheet & shapely.LineString([(0, -1), (0, 1)]), (sheet & shapely.box(-1, -1, 0, 1)).area
        is_one_fold = fold.geom_type == "LineString" and fold.length > _SHORTEST_FOLD * across and outline[:, 0].all()
        if is_one_fold and _SMALLER_PLATE < raised / sheet.area < 1 - _SMALLER_PLATE:
            polyflap = Polyflap(tuple(map(tuple, outline.tolist())), _FOLD, round(angle, 4)).scaled(scale)
            if steadiness(polyflap, AT_ORIGIN) >= STEADY:
                return polyflap


def _outline(count: int, concave: bool, rng: np.random.Generator) -> np.ndarray:
    """Points on an ellipse, some pulled inwards where it is to be concave. The two farthest lie 1 apart."""
    around = 2 * np.pi * (np.arange(count) + rng.uniform(-0.35, 0.35, count)) / count + rng.uniform(0, 2 * np.pi)
    points = np.cos(around) + 1j * rng.uniform(0.45, 1) * np.sin(around)
    for dent in rng.choice(count, rng.integers(1, 2 + (count > 5)), replace=False) if concave else ():
        neighbours, opposite = (points[dent - 1] + points[(dent + 1) % count]) / 2, points[dent - count // 2]
        points[dent] = neighbours + rng.uniform(0.15, 0.45) * (opposite - neighbours)
    points = (points - points.mean()) * np.exp(2j * np.pi * rng.random()) + rng.uniform(-0.3, 0.3)
    outline = np.column_stack([points.real, points.imag])
    return outline / pdist(outline).max()

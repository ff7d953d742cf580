"""Polyflaps drawn at random."""

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from .polyflap import Polyflap
from .resting import STEADY, steadiness
from .shape import AT_ORIGIN

ACROSS = 0.1, 0.24  # metres between the two farthest vertices: the least and the most
FOLDED_BY = np.radians([45, 135])
CONCAVE_SHARE = 1 / 3

_MOST_VERTICES = 8
_CONCAVE_BELOW = 0.95  # of its convex hull's area
_SMALLER_PLATE = 0.25  # of the area, at least
_SHORTEST_FOLD = 0.25  # of the size
_FOLD = (0.0, -0.05), (0.0, 0.05)

_ANGLE_JITTER = 0.35  # of the even spacing of vertices around the ellipse
_ASPECT = 0.45, 1  # the ellipse's short axis over its long one
_DENT_DEPTH = 0.15, 0.45  # of the way to the opposite vertex
_OFF_CENTRE = 0.3  # of the fold, in long half-axes


def draw_polyflap(rng: np.random.Generator, scale: float = 1.0, sizes: tuple[float, float] = ACROSS) -> Polyflap:
    """A random polyflap, times `scale`. It is folded along its y axis, and lies steadily on the plate towards +x."""
    concave = rng.random() < CONCAVE_SHARE
    count = int(rng.integers(4 if concave else 3, _MOST_VERTICES + 1))
    across = rng.uniform(*sizes)
    angle = rng.uniform(*FOLDED_BY)
    # Only the outline is drawn again, so that the failures do not bias what is drawn above.
    while True:
        outline = (across * draw_outline(count, concave, rng)).round(4)
        sheet = shapely.Polygon(outline)
        if not (outline[:, 0] == 0).any() and is_as_asked(sheet, concave) and _folds_in_two(sheet, across):
            polyflap = Polyflap(tuple(map(tuple, outline.tolist())), _FOLD, round(angle, 4)).scaled(scale)
            if steadiness(polyflap, AT_ORIGIN) >= STEADY:
                return polyflap


def is_as_asked(sheet: shapely.Polygon, concave: bool) -> bool:
    """Whether it is a simple polygon, and either clearly concave or strictly convex."""
    if not sheet.is_valid:
        return False
    hull = sheet.convex_hull
    if sheet.area < _CONCAVE_BELOW * hull.area:
        return concave
    return not concave and bool(shapely.get_num_coordinates(hull) >= shapely.get_num_coordinates(sheet))


def _folds_in_two(sheet: shapely.Polygon, across: float) -> bool:
    """Whether the y axis cuts it once, into two plates of which neither is small."""
    fold = sheet & shapely.LineString([(0, -1), (0, 1)])
    if fold.geom_type != "LineString" or fold.length <= _SHORTEST_FOLD * across:
        return False
    raised = sheet & shapely.box(-1, -1, 0, 1)
    return _SMALLER_PLATE < raised.area / sheet.area < 1 - _SMALLER_PLATE


def draw_outline(count: int, concave: bool, rng: np.random.Generator) -> np.ndarray:
    """Points (count, 2) on an ellipse, some pulled inwards if it is to be concave. The two farthest lie 1 apart."""
    jitter = rng.uniform(-_ANGLE_JITTER, _ANGLE_JITTER, count)
    around = 2 * np.pi * (np.arange(count) + jitter) / count + rng.uniform(0, 2 * np.pi)
    points = np.cos(around) + 1j * rng.uniform(*_ASPECT) * np.sin(around)  # as complex numbers
    if concave:
        most_dents = 2 if count > 5 else 1
        for dent in rng.choice(count, rng.integers(1, most_dents + 1), replace=False):
            between_neighbours = (points[dent - 1] + points[(dent + 1) % count]) / 2
            opposite = points[dent - count // 2]
            points[dent] = between_neighbours + rng.uniform(*_DENT_DEPTH) * (opposite - between_neighbours)
    turn = np.exp(2j * np.pi * rng.random())
    points = (points - points.mean()) * turn + rng.uniform(-_OFF_CENTRE, _OFF_CENTRE)
    outline = np.column_stack([points.real, points.imag])
    return outline / pdist(outline).max()

"""How a finger that cannot be lifted gets round an object, in the plane."""

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path

from ..errors import UnreachableError

_LEG_COST = 1.0  # in sizes of the object, since the finger stops at each corner
_ROUNDING = 0.02  # of the finger's radius


def route_round(
    outline: shapely.Polygon, start: np.ndarray, end: np.ndarray, radius: float, margin: float, bounds: np.ndarray
) -> np.ndarray:
    """The corners (K, 2) of a short way, with few of them, that ends at `end`. All lengths are in one unit.

    Args:
        outline: The object, as it lies.
        start: (2,), of the finger's centre. It may touch the object, and is then only kept from going deeper.
        end: (2,).
        radius: Of the finger.
        margin: By which it clears the object at its corners. Between them it keeps half of that.
        bounds: (2, 2), the least and the most x and y that its centre may have.
    """
    hulls = (outline, outline.convex_hull, shapely.oriented_envelope(outline))
    corners = shapely.get_coordinates(shapely.buffer(hulls, radius + margin, join_style="mitre", mitre_limit=2))
    away = start - shapely.get_coordinates(shapely.shortest_line(outline, shapely.Point(start)))[0]
    backed_off = start + margin * away / max(float(np.linalg.norm(away)), _ROUNDING * radius)
    points = np.vstack([start, end, np.vstack([backed_off, corners]).clip(*bounds)])

    gaps = shapely.distance(shapely.points(points), outline) - radius
    needed = np.minimum(gaps, margin / 2)
    needed[2:] = margin / 2
    first, second = np.triu_indices(len(points), 1)
    legs = shapely.linestrings(np.stack([points[first], points[second]], axis=1))
    is_free = shapely.distance(legs, outline) - radius >= np.minimum(needed[first], needed[second]) - _ROUNDING * radius
    costs = np.zeros((len(points), len(points)))  # zero is no leg
    costs[first, second] = is_free * (shapely.length(legs) + _LEG_COST * np.sqrt(outline.area))
    distances, previous = shortest_path(costs, directed=False, indices=1, return_predecessors=True)
    if np.isinf(distances[0]):
        raise UnreachableError("The finger finds no way round the object to the start of that push.")
    way = [previous[0]]
    while way[-1] != 1:
        way.append(previous[way[-1]])
    return points[way]

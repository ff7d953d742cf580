"""Obstacles as regions of the table, in shapely."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

_ROUNDING = 1e-7  # metres


def region_of(outlines: Iterable[np.ndarray]) -> Any:
    """The union of simple polygons, each (corners, 2)."""
    return shapely.union_all([shapely.Polygon(outline) for outline in outlines])


def polygons_in(region: Any) -> list[Any]:
    """The connected parts that have an area."""
    return [part for part in shapely.get_parts(region) if isinstance(part, shapely.Polygon) and not part.is_empty]


def simple_pieces(region: Any) -> list[np.ndarray]:
    """Outlines (corners, 2) without holes that tile a region. A part is cut in two through each hole."""
    pieces = []
    waiting = polygons_in(region)
    while waiting:
        part = waiting.pop()
        if not part.interiors:
            pieces.append(shapely.get_coordinates(shapely.remove_repeated_points(part))[:-1])
            continue
        cut = shapely.Polygon(part.interiors[0]).point_on_surface().x
        left, front, right, back = part.bounds
        for half in (shapely.box(left, front, cut, back), shapely.box(cut, front, right, back)):
            waiting += polygons_in(part & half)
    return pieces


def thin_parts(region: Any, width: float) -> Any:
    """What of a region is narrower than `width` metres: that which a morphological opening removes."""
    with np.errstate(invalid="ignore", divide="ignore"):  # at a mitre between edges that lie in line
        core = region.buffer(-width / 2, join_style="mitre")
        return region - core.buffer(width / 2 + _ROUNDING, join_style="mitre")

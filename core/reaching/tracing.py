"""The tool that could be made from a decoder's picture."""

import contourpy
import numpy as np
import shapely

from .task import PIXEL

THINNEST = 0.015  # metres
_TOLERANCE = 0.0003  # metres, to which an outline is simplified


def trace_tool(field: np.ndarray) -> np.ndarray | None:
    """The outline of the largest piece where `field` is positive, once all that is thinner than 1.5 cm is gone.

    Otherwise dust and hairlines would pass the check. Holes are filled, and the origin is the picture's middle.
    """
    framed = np.pad(field.astype(float), 1, constant_values=-max(float(field.max()), 1e-6))
    rows, columns = (PIXEL * (np.arange(count) - (count - 1) / 2) for count in framed.shape)
    contours = contourpy.contour_generator(columns, rows, framed[::-1], fill_type="OuterOffset")
    pieces = []
    for points, offsets in zip(*contours.filled(0, np.inf), strict=True):
        shell, *holes = np.split(np.asarray(points), np.asarray(offsets)[1:-1])
        piece = shapely.Polygon(shell, holes)
        pieces += list(shapely.get_parts(piece.buffer(-THINNEST / 2, quad_segs=4).buffer(THINNEST / 2, quad_segs=4)))
    largest = max(pieces, key=shapely.area, default=None)
    if largest is None or largest.is_empty:
        return None
    return shapely.get_coordinates(shapely.Polygon(largest.exterior).simplify(_TOLERANCE))[:-1]

"""Obstacles from pixels: boxes where a shape's sides are upright and level, and polygons elsewhere."""

from typing import Any

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from ..errors import AffordlabError
from .regions import polygons_in, simple_pieces
from .task import BOTTOM, LEFT, MOST_CORNERS, RIGHT, VIEW
from .task_file import MOST_OBSTACLES

_MOST_BOXES = 50  # of one shape; a finer staircase is a slope
_UPRIGHT = 0.25  # the tangent of the angle within which a side counts as upright or level
_STRAIGHT_SHARE = 0.5  # of a rectilinear shape's rim, the rest being blurred corners. A circle has 0.31


def vectorise(coverage: np.ndarray, name: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Boxes (boxes, 4) and polygons (corners, 2), in metres, from each pixel's covered share (side, side)."""
    pixel = (RIGHT - LEFT) / len(coverage)
    shapes = _contours(coverage, pixel, name)
    # For a linear ramp, the integral of 6 c (1 - c) across it is its width.
    rim = sum((shape.boundary - shapely.box(*VIEW).boundary).length for shape in shapes)
    ramp = 6 * float((coverage * (1 - coverage))[coverage < 0.5].sum()) * 2 * pixel**2 / max(rim, pixel)
    blur = min(max(pixel, ramp), 0.015)
    boxes = []
    polygons = []
    for shape in shapes:
        as_boxes = _as_boxes(shape, blur)
        if as_boxes is not None:
            boxes += as_boxes.tolist()
        else:
            polygons += simple_pieces(_simplified(shape, pixel))
    if max(len(boxes), len(polygons)) > MOST_OBSTACLES or sum(map(len, polygons)) > MOST_CORNERS:
        raise _too_intricate(name)
    return np.reshape(boxes, (-1, 4)), polygons


def shapes_in(coverage: np.ndarray, name: str) -> list[Any]:
    """Shapely polygons in metres, holes and all, from each pixel's covered share (side, side)."""
    pixel = (RIGHT - LEFT) / len(coverage)
    return [part for shape in _contours(coverage, pixel, name) for part in polygons_in(_simplified(shape, pixel))]


def _too_intricate(name: str) -> AffordlabError:
    return AffordlabError(
        f"{name} has over {MOST_OBSTACLES:,} patches of colour, or over {MOST_CORNERS:,} corners. "
        "Draw each shape in one flat colour."
    )


def _contours(coverage: np.ndarray, pixel: float, name: str) -> list[Any]:
    """The connected shapes in which the coverage is over a half."""
    # Under this transform, linear interpolation puts a straight edge just where a partly covered pixel implies it.
    field = (coverage - 0.5) / (1 - np.abs(coverage - 0.5))
    field = np.where(_meets_only_at_corner(field > 0), 1.001, field - 1e-6)  # so that the contour joins the two
    field = np.pad(field, 1, mode="edge")
    along = pixel * (np.arange(len(field)) - 0.5)
    contours: Any = contourpy.contour_generator(LEFT + along, BOTTOM + along, field[::-1], fill_type="OuterOffset")
    outlines, ring_offsets = contours.filled(0, np.inf)
    if len(outlines) > MOST_OBSTACLES or sum(len(np.asarray(each)) - 2 for each in ring_offsets) > MOST_OBSTACLES:
        raise _too_intricate(name)
    shapes = []
    for points, offsets in zip(outlines, ring_offsets, strict=True):
        shell, *holes = np.split(np.asarray(points), np.asarray(offsets)[1:-1])
        shapes += polygons_in(shapely.make_valid(shapely.Polygon(shell, holes)) & shapely.box(*VIEW))
    return shapes


def _meets_only_at_corner(inside: np.ndarray) -> np.ndarray:
    """The pixels (side, side) that touch another across a corner alone, as those of a slanted hairline do."""
    falling = np.eye(2, dtype=bool)
    found = np.zeros_like(inside)
    for diagonal in (falling, ~falling):
        found |= ndimage.binary_dilation(ndimage.binary_hit_or_miss(inside, diagonal), diagonal)
    return found


def _simplified(shape: Any, pixel: float) -> Any:
    """With fewer corners, on a grid of a micrometre. It is grown a little first, so that no thin part pinches off."""
    tolerance = min(0.7 * pixel, 0.0007)
    return shapely.set_precision(shape.buffer(tolerance / 4, join_style="mitre").simplify(tolerance), 1e-6)


def _as_boxes(shape: Any, blur: float) -> np.ndarray | None:
    """Boxes (boxes, 4) that match a shape but for corners rounded by `blur` metres, or None if there are none such."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shape)]
    middles = np.vstack([(ring[1:] + ring[:-1]) / 2 for ring in rings])
    spans = np.vstack([np.abs(np.diff(ring, axis=0)) for ring in rings])
    lengths = np.hypot(*spans.T)
    upright = spans[:, 0] < _UPRIGHT * spans[:, 1]
    level = spans[:, 1] < _UPRIGHT * spans[:, 0]
    if lengths[upright | level].sum() < _STRAIGHT_SHARE * lengths.sum():
        return None
    xs = _side_positions(middles[upright, 0], lengths[upright], blur)
    ys = _side_positions(middles[level, 1], lengths[level], blur)
    if not (2 <= len(xs) <= 2 * _MOST_BOXES and 2 <= len(ys) <= 2 * _MOST_BOXES):
        return None
    boxes = _merged(shapely.contains_xy(shape, (xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1])[:, None] / 2), xs, ys)
    union: Any = shapely.union_all(shapely.box(*boxes.T))
    is_alike = (
        len(boxes) <= _MOST_BOXES
        and isinstance(union, shapely.Polygon)
        and len(union.interiors) == len(shape.interiors)
        and union.buffer(blur / 2).covers(shape)
        and shape.buffer(blur).covers(union)
    )
    return boxes if is_alike else None


def _side_positions(positions: np.ndarray, lengths: np.ndarray, blur: float) -> np.ndarray:
    """Where the sides lie: the median, weighted by length, of each cluster of segments."""
    order = positions.argsort()
    clusters = np.split(order, 1 + np.flatnonzero(np.diff(positions[order]) > blur / 3))
    medians = []
    for cluster in clusters:
        if len(cluster):
            medians.append(np.quantile(positions[cluster], 0.5, weights=lengths[cluster], method="inverted_cdf"))
    return np.round(medians, 6)


def _merged(filled: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Boxes (boxes, 4) from the filled cells (rows, columns) of a grid. Equal runs in successive rows make one."""
    boxes = []
    first_rows: dict[tuple[int, int], int] = {}
    for row, cells in enumerate(np.pad(filled, ((0, 1), (1, 1)))):
        runs = [(left, right) for left, right in np.flatnonzero(np.diff(cells)).reshape(-1, 2).tolist()]
        for left, right in sorted(first_rows.keys() - set(runs)):
            boxes.append((xs[left], ys[first_rows[left, right]], xs[right], ys[row]))
        first_rows = {run: first_rows.get(run, row) for run in runs}
    return np.reshape(boxes, (-1, 4))

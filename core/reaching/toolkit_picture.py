"""The tools that a toolkit's picture shows, traced as they were drawn, at the picture's own resolution."""

from typing import Any

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from .ink import bright_ink_in, without_background, without_enlargement
from .regions import polygons_in
from .task import SIDE, longest_chord
from .tracing import THINNEST
from .vectorising import shapes_in

_SMALLEST_TOOL = 4.0  # square centimetres; less is a speck
_WIDTH_ERROR = 0.001  # metres; by how much a traced width may fall short
_SAME_COLOUR = 12.0  # distance in RGB, from 0 to 255
_SMALLEST_HOLE = 1e-4  # square metres; less is filled
_SLIT = 1e-4  # metres wide
_NEIGHBOURS = np.ones((3, 3), dtype=bool)

_image: Any = ndimage


def tools_in(picture: np.ndarray, masks: list[np.ndarray], name: str) -> list[np.ndarray]:
    """Outlines (corners, 2) in metres about their middles, the shortest first.

    A tool keeps its thin parts, but one that is nowhere 1.5 cm thick is left out.

    Args:
        picture: (side, side, 3) bytes.
        masks: roughly where each tool is, (64, 64). They serve only to tell the colours of tools that touch.
        name: what errors call the picture.
    """
    colours, coverage = bright_ink_in(without_background(without_enlargement(picture)))
    enlarged = [np.array(Image.fromarray(mask > 0.5).resize(coverage.shape)) for mask in masks]
    patches, _ = _image.label(coverage > 0.5, _NEIGHBOURS)
    areas = np.bincount(patches.ravel())[1:] * (SIDE / len(coverage)) ** 2
    outlines = []
    for number in 1 + np.flatnonzero(areas >= _SMALLEST_TOOL):
        patch = patches == number
        for pixels in _split_by_colour(patch, colours, coverage, enlarged):
            is_fringe = _image.maximum_filter(pixels, 3) & (patches == 0)
            shape = max(shapes_in(coverage * (pixels | is_fringe), name), key=shapely.area, default=shapely.Polygon())
            if not shape.buffer(-(THINNEST - _WIDTH_ERROR) / 2).is_empty:
                outline = _outline_of(shape)
                outlines.append(outline - outline.mean(axis=0))
    return sorted(outlines, key=longest_chord)


def _split_by_colour(
    patch: np.ndarray, colours: np.ndarray, coverage: np.ndarray, masks: list[np.ndarray]
) -> list[np.ndarray]:
    """The pixels (side, side) of each of the tools that make up a connected patch."""
    paints: list[np.ndarray] = []
    for mask in masks:
        inside = mask & patch
        if inside.sum() > mask.sum() / 2:
            paint = np.median(colours[inside] / coverage[inside, None], axis=0)
            if all(np.linalg.norm(paint - other) > _SAME_COLOUR for other in paints):
                paints.append(paint)
    if len(paints) < 2:
        return [patch]
    errors = [np.linalg.norm(colours - coverage[..., None] * paint, axis=2) for paint in paints]
    nearest_paint = np.argmin(errors, axis=0)
    owners = np.zeros(patch.shape, dtype=int)
    for number in range(len(paints)):
        pieces, count = _image.label(patch & (nearest_paint == number), _NEIGHBOURS)
        if count:
            largest = 1 + np.bincount(pieces.ravel())[1:].argmax()
            owners[pieces == largest] = number + 1
    # Specks of a wrong colour, as JPEG leaves them, go to the nearest tool.
    rows, columns = _image.distance_transform_edt(owners == 0, return_distances=False, return_indices=True)
    return [patch & (owners[rows, columns] == number + 1) for number in range(len(paints))]


def _outline_of(shape: Any) -> np.ndarray:
    """An outline has no holes, so a hairline slit joins each to the outside. Filled, a hole could touch the target."""
    while True:
        holes = [hole for hole in shape.interiors if shapely.Polygon(hole).area >= _SMALLEST_HOLE]
        if not holes:
            return shapely.get_coordinates(shape.exterior)[:-1]
        slit = shapely.shortest_line(shape.exterior, shapely.MultiLineString(holes)).buffer(_SLIT / 2, quad_segs=1)
        shape = max(polygons_in(shapely.Polygon(shape.exterior, holes) - slit), key=shapely.area)

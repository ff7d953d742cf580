"""An object's surface laid flat, to show where pushes touch it."""

from typing import NamedTuple

import numpy as np

from ..pose import place, rotation_of
from .batches import Shapes
from .polyflap import THICKNESS, Polyflap
from .shape import Shape


class Unfolding(NamedTuple):
    """The surface as sheets, each with the same outlines. A spot is x and y in metres, and a sheet's number."""

    outlines: list[np.ndarray]  # each (K, 2), in metres
    sheets: tuple[str, ...]  # their names
    caption: str


def unfold(shape: Shape) -> Unfolding:
    """A polyflap is opened at its fold. Any other shape is seen from all around, as it usually lies."""
    if isinstance(shape, Polyflap):
        lying, raised = (plate.polygon[:, ::-1] for plate in shape.plates)
        caption = "The polyflap is unfolded, with the raised plate on top."
        return Unfolding([lying * [1, -1], raised], ("outside", "inside"), caption)
    half_way = np.pi * shape.radius
    top = place(shape.lying, shape.vertices)[:, 2].max()
    outline = np.array([[-half_way, 0], [half_way, 0], [half_way, top], [-half_way, top]])
    return Unfolding(
        [outline], ("sides",), "The object's sides are unrolled, with the one that faces +x in the middle."
    )


def spots_near(shape: Shape, points: np.ndarray) -> np.ndarray:
    """The spots (N, 3) of its Unfolding that lie nearest to points (N, 3) in its frame."""
    nearest = Shapes.of(shape).nearest(points[None])[0]
    if isinstance(shape, Polyflap):
        return _on_polyflap(shape, points, nearest)
    x, y, _ = ((nearest - shape.centre_of_mass) @ rotation_of(shape.lying).T).T
    heights = place(shape.lying, nearest)[:, 2]
    return np.column_stack([np.arctan2(y, x) * shape.radius, heights, np.zeros(len(points))])


def _on_polyflap(polyflap: Polyflap, points: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    spots = []
    distances = []
    for plate, sign in zip(polyflap.plates, (-1, 1), strict=True):
        from_fold, along_fold, depth = plate.axes @ (nearest - plate.origin).T
        is_inside = (points - plate.origin) @ plate.axes[2] > THICKNESS / 2
        spots.append(np.column_stack([along_fold, sign * from_fold, is_inside]))
        distances.append(np.hypot(depth - depth.clip(0, THICKNESS), np.minimum(from_fold, 0)).round(9))
    return np.where((distances[0] <= distances[1])[:, None], spots[0], spots[1])

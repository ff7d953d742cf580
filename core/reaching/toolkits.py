"""Tools scattered over the table, in random colours."""

import colorsys
from collections.abc import Sequence

import numpy as np
import shapely

from .task import VIEW, Placement

_TRIES = 30  # for one tool, before all are picked up again


def scatter(outlines: Sequence[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """The catalogue's outlines in random poses, wholly in view and not overlapping."""
    while True:
        placed: list[np.ndarray] = []
        for outline in outlines:
            poses = (_anywhere(outline, random) for _ in range(_TRIES))
            free = next((pose for pose in poses if _is_clear(pose, placed)), None)
            if free is None:
                break
            placed.append(free)
        else:
            return placed


def draw_colour(random: np.random.Generator) -> list[int]:
    """Red, green and blue from 0 to 255, of a bright and saturated colour."""
    hue, saturation, value = random.uniform([0, 0.4, 0.7], 1)
    return [round(255 * share) for share in colorsys.hsv_to_rgb(hue, saturation, value)]


def _anywhere(outline: np.ndarray, random: np.random.Generator) -> np.ndarray:
    turned = Placement(False, random.uniform(0, 2 * np.pi), 0, 0).apply(outline)
    return turned + random.uniform(VIEW[:2] - turned.min(axis=0), VIEW[2:] - turned.max(axis=0))


def _is_clear(outline: np.ndarray, others: list[np.ndarray]) -> bool:
    return not any(shapely.Polygon(outline).intersects(shapely.Polygon(other)) for other in others)

"""Shapes of every kind, drawn at random."""

import numpy as np
import shapely

from .random_polyflaps import CONCAVE_SHARE, draw_outline, draw_polyflap, is_as_asked
from .resting import STEADY, steadiness
from .shape import AT_ORIGIN, Shape
from .solids import Box, Cylinder, Mesh, Prism

KINDS = ("polyflap", "prism", "box", "cylinder", "lump")
ACROSS = 0.04, 0.16  # metres between the farthest points of the footprint: the least and the most
HEIGHTS = 0.012, 0.16  # metres, likewise. The finger would ride over anything flatter.

_SHEET_ACROSS = 0.06, 0.16  # metres, of a polyflap before it is folded
_TALLNESS = 0.15, 2.0  # the height over the size across, drawn evenly in its logarithm
_BOX_ASPECT = 0.4, 1.0  # its width over its length
_MOST_VERTICES = 8  # of a prism
_LUMP_POINTS = 4, 8  # of a lump's base, and as many again of the rest
_LUMP_BASE = 0.6, 1.0  # its base's size, over its own
_DECIMALS = 4  # of metres


def draw_shape(rng: np.random.Generator, scale: float = 1.0) -> tuple[str, Shape]:
    """One of KINDS, and a shape of that kind which stands steadily on z = 0. Its size is times `scale`."""
    kind = KINDS[rng.integers(len(KINDS))]
    if kind == "polyflap":
        return kind, draw_polyflap(rng, scale, _SHEET_ACROSS)
    across = scale * rng.uniform(*ACROSS)
    tallness = np.exp(rng.uniform(*np.log(_TALLNESS)))
    height = round(max(min(tallness * across, scale * HEIGHTS[1]), HEIGHTS[0]), _DECIMALS)
    is_concave = rng.random() < CONCAVE_SHARE
    while True:
        if kind == "cylinder":
            shape = Cylinder(round(across / 2, _DECIMALS), height)
        elif kind == "box":
            shape = _draw_box(across, height, scale, rng)
        elif kind == "prism":
            shape = _draw_prism(across, height, is_concave, rng)
        else:
            shape = _draw_lump(across, height, rng)
        if steadiness(shape, AT_ORIGIN) >= STEADY:
            return kind, shape
        height = round(0.9 * height, _DECIMALS)


def _draw_box(across: float, height: float, scale: float, rng: np.random.Generator) -> Box:
    aspect = rng.uniform(*_BOX_ASPECT)
    length = max(across / np.hypot(1, aspect), scale * ACROSS[0])
    return Box((round(length, _DECIMALS), round(aspect * length, _DECIMALS), height))


def _draw_prism(across: float, height: float, is_concave: bool, rng: np.random.Generator) -> Prism:
    count = int(rng.integers(4 if is_concave else 3, _MOST_VERTICES + 1))
    while True:
        outline = draw_outline(count, is_concave, rng)
        outline = (across * (outline - outline.mean(axis=0))).round(_DECIMALS)
        if is_as_asked(shapely.Polygon(outline), is_concave):
            return Prism.of(outline, height)


def _draw_lump(across: float, height: float, rng: np.random.Generator) -> Mesh:
    """The hull of a flat base, a wider waist at uneven heights, and a summit."""
    count = int(rng.integers(_LUMP_POINTS[0], _LUMP_POINTS[1] + 1))
    waist = draw_outline(count, False, rng)
    waist = across * (waist - waist.mean(axis=0))
    base = rng.uniform(*_LUMP_BASE) * waist
    summit = rng.dirichlet(np.ones(count), 2) @ waist
    heights = np.concatenate([np.zeros(count), rng.uniform(0.25, 0.85, count), [1, rng.uniform(0.85, 1)]])
    points = np.column_stack([np.concatenate([base, waist, summit]), height * heights]).round(_DECIMALS)
    return Mesh.of([points])

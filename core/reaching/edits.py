"""Random changes to any outline. None knows of a kind of tool, or of a task: every place and direction is as likely."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from .task import longest_chord

# Lengths are in metres. What is left of an edit must be printable, and fit a picture.
LONGEST = 0.46
_THINNEST = 0.019
_TOLERANCE = 0.0008  # to which an outline is simplified
_SMALLEST_BAR = (0.02, 0.02)  # length and width
_LARGEST_BAR = (0.14, 0.04)
_JOINT_RADIUS = 0.025
_BEND_DEVIATION = 35  # degrees
_STRETCH_DEVIATION = 0.18  # of the factor's logarithm
_FAR = 2.0


def edit(outline: np.ndarray, other: np.ndarray, random: np.random.Generator) -> tuple[str, np.ndarray]:
    """The name of a random edit, and the outline that it gives.

    Args:
        outline: (corners, 2) in metres, the tool to change.
        other: (corners, 2), a second tool, which may be joined on.
        random: draws the edit and its sizes.
    """
    while True:
        name = str(random.choice(list(EDITS), p=_PROBABILITIES))
        changed = EDITS[name](shapely.Polygon(outline), shapely.Polygon(other), random)
        piece = _largest_thick_piece(changed)
        if not piece.is_empty:
            result = shapely.get_coordinates(shapely.Polygon(piece.exterior).simplify(_TOLERANCE))[:-1]
            if longest_chord(result) <= LONGEST and shapely.Polygon(result).is_valid:
                return name, result - result.mean(axis=0)
        elif name == "stretch":  # too thin to begin with
            return name, outline


def _largest_thick_piece(shape: Any) -> Any:
    """What a morphological opening leaves; empty if nothing is thick enough."""
    with np.errstate(invalid="ignore"):  # at a mitre between edges that lie in line
        core = shape.buffer(-_THINNEST / 2, join_style="mitre")
        thick = core.buffer(_THINNEST / 2, join_style="mitre", mitre_limit=1.5)
    return max(shapely.get_parts(thick), key=shapely.area, default=shapely.Polygon())


def _grow(tool: Any, _: Any, random: np.random.Generator) -> Any:
    """A bar sprouts from the rim."""
    root = _on_rim(tool, random)
    length, width = random.uniform(_SMALLEST_BAR, _LARGEST_BAR)
    bar = shapely.LineString([root, root + length * _heading(random)]).buffer(width / 2, cap_style="square")
    return tool | bar


def _bend(tool: Any, _: Any, random: np.random.Generator) -> Any:
    """All that lies beyond a line turns about a point of it."""
    hinge = _on_rim(tool, random)
    beyond = _beyond(hinge, random)
    turned = affinity.rotate(tool & beyond, random.normal(0, _BEND_DEVIATION), tuple(hinge))
    joint = shapely.convex_hull((tool | turned) & shapely.Point(hinge).buffer(_JOINT_RADIUS, quad_segs=2))
    return shapely.union_all([tool - beyond, turned, joint])


def _join(tool: Any, other: Any, random: np.random.Generator) -> Any:
    """The other tool is turned, and fixed rim to rim."""
    here = _on_rim(tool, random)
    there = _on_rim(other, random)
    turned = affinity.rotate(other, random.uniform(0, 360), tuple(there))
    return tool | affinity.translate(turned, *(here - there))


def _cut(tool: Any, _: Any, random: np.random.Generator) -> Any:
    """Along a line. The larger piece is kept."""
    beyond = _beyond(_on_rim(tool, random), random)
    return max(tool - beyond, tool & beyond, key=shapely.area)


def _stretch(tool: Any, _: Any, random: np.random.Generator) -> Any:
    """Along one direction, by a log-normal factor."""
    heading = _heading(random)
    matrix = np.eye(2) + np.expm1(random.normal(0, _STRETCH_DEVIATION)) * np.outer(heading, heading)
    return affinity.affine_transform(tool, [*matrix.ravel(), 0, 0])


def _on_rim(tool: Any, random: np.random.Generator) -> np.ndarray:
    return shapely.get_coordinates(tool.exterior.interpolate(random.random(), normalized=True))[0]


def _heading(random: np.random.Generator) -> np.ndarray:
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _beyond(point: np.ndarray, random: np.random.Generator) -> Any:
    """A half-plane whose border runs through the point."""
    return shapely.LineString([point, point + _FAR * _heading(random)]).buffer(_FAR, cap_style="flat")


EDITS: dict[str, Callable[[Any, Any, np.random.Generator], Any]] = {
    "grow": _grow,
    "bend": _bend,
    "join": _join,
    "cut": _cut,
    "stretch": _stretch,
}
_PROBABILITIES = (0.35, 0.15, 0.1, 0.2, 0.2)  # in the order of EDITS

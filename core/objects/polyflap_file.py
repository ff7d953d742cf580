"""A user's own polyflap, in TOML."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from ..arguments import checked
from ..errors import AffordlabError
from ..toml_files import numbers, read_entries
from .polyflap import MOST_VERTICES, THICKNESS, Polyflap
from .resting import BARELY_STEADY, steadiness
from .shape import AT_ORIGIN

ACROSS = 0.03, 0.5  # metres: the least and the most
DEGREES = 10, 170  # of the fold, likewise
_EXAMPLE = "such as outline = [[-0.1, 0], [0.1, -0.08], [0.1, 0.08]], fold = [[0, 0], [0, 1]] and degrees = 90"


@checked
def read_polyflap(path: str | Path) -> Polyflap:
    """The polyflap of a TOML file with `outline`, `fold` and `degrees`. One that cannot be pushed is refused."""
    path = Path(path)
    entries, per_metre = read_entries(path, ("outline", "fold", "degrees"), (), _EXAMPLE)
    outline = _points(entries["outline"], f"{path}: outline", 3, MOST_VERTICES) / per_metre
    fold = _points(entries["fold"], f"{path}: fold", 2, 2) / per_metre
    outline = outline[(outline != np.roll(outline, -1, axis=0)).any(axis=1)]  # a closing point repeats the first
    _check_outline(outline, path)
    degrees = entries["degrees"]
    if type(degrees) not in (int, float) or not DEGREES[0] <= degrees <= DEGREES[1]:
        raise AffordlabError(f"{path}: degrees is {degrees!r}, but must be a number from {DEGREES[0]} to {DEGREES[1]}.")
    _check_fold(fold, outline, path)
    (x0, y0), (x1, y1) = fold.tolist()
    polyflap = Polyflap(tuple(map(tuple, outline.tolist())), ((x0, y0), (x1, y1)), math.radians(degrees))
    if steadiness(polyflap, AT_ORIGIN) < BARELY_STEADY:
        raise AffordlabError(
            f"{path}: it cannot rest on the plate to the right of the fold, since its centre of mass is not over that "
            "plate. Swap the fold's two points to lay it on the other one, or change the fold."
        )
    return polyflap


def _check_outline(outline: np.ndarray, path: Path) -> None:
    if len(outline) < 3 or not shapely.Polygon(outline).is_valid:
        raise AffordlabError(f"{path}: the outline crosses or touches itself. List its vertices in order around it.")
    across = pdist(outline).max()
    if not ACROSS[0] <= across <= ACROSS[1]:
        raise AffordlabError(
            f"{path}: the outline is {across:g} m across, but must be {ACROSS[0]} to {ACROSS[1]} m. For millimetres, "
            'add unit = "mm".'
        )


def _check_fold(fold: np.ndarray, outline: np.ndarray, path: Path) -> None:
    (x0, y0), (x1, y1) = fold.tolist()
    length = math.hypot(x1 - x0, y1 - y0)
    if length == 0:
        raise AffordlabError(f"{path}: the fold's two points are the same. Give two points of its line.")
    to_the_right = (outline - fold[0]) @ np.array([y1 - y0, x0 - x1]) / length
    if min(to_the_right.max(), -to_the_right.min()) <= THICKNESS:
        raise AffordlabError(f"{path}: the fold line misses the outline. It must leave over 4 mm on either side.")


def _points(listed: Any, what: str, fewest: int, most: int) -> np.ndarray:
    if not isinstance(listed, list) or not fewest <= len(listed) <= most:
        count = most if fewest == most else f"{fewest} to {most}"
        raise AffordlabError(f"{what} must be a list of {count} points, {_EXAMPLE}.")
    return np.array([numbers(point, "x, y", f"{what} point {n}") for n, point in enumerate(listed, start=1)])

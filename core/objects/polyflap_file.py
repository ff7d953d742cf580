"""A user's own polyflap, in TOML."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from ..arguments import checked
from ..errors import AffordlabError
from ..toml_files import number, points, read_entries, read_table
from .polyflap import MOST_VERTICES, THICKNESS, Polyflap
from .resting import BARELY_STEADY, steadiness
from .shape import AT_ORIGIN

ACROSS = 0.03, 0.5  # metres: the least and the most
DEGREES = 10, 170  # of the fold, likewise
POLYFLAP_KEYS = ("outline", "fold", "degrees")
POLYFLAP_EXAMPLE = "such as outline = [[-0.1, 0], [0.1, -0.08], [0.1, 0.08]], fold = [[0, 0], [0, 1]] and degrees = 90"
PHYSICS_KEYS: tuple[str, ...] = ("mass", "friction", "centre")
_USE_OBJECT = "Give the file to --object, and not to --polyflap. In Python, use read_object."


@checked
def read_polyflap(path: str | Path) -> Polyflap:
    """The polyflap of a TOML file with `outline`, `fold` and `degrees`. One that cannot be pushed is refused."""
    path = Path(path)
    kind = kind_of(read_table(path, POLYFLAP_EXAMPLE))
    if kind != Polyflap.kind:
        raise AffordlabError(f"{path} is of the kind {kind!r}, which is no polyflap. {_USE_OBJECT}")
    unsupported = dict.fromkeys(PHYSICS_KEYS, _USE_OBJECT)
    entries, per_metre = read_entries(path, POLYFLAP_KEYS, ("kind",), POLYFLAP_EXAMPLE, unsupported)
    return polyflap_of(entries, per_metre, path)


def kind_of(written: dict[str, Any]) -> str:
    """The kind of object that a TOML file's entries describe, in lower case."""
    kinds = [value for key, value in written.items() if key.lower() == "kind"]
    return str(kinds[0]).strip().lower() if kinds else Polyflap.kind


def polyflap_of(entries: dict[str, Any], per_metre: int, path: Path) -> Polyflap:
    """From the entries of the file `path`, of whose unit `per_metre` make a metre."""
    outline = simple_outline(entries["outline"], MOST_VERTICES, path, POLYFLAP_EXAMPLE) / per_metre
    fold = points(entries["fold"], f"{path}: fold", 2, 2, POLYFLAP_EXAMPLE) / per_metre
    _check_size(outline, path)
    degrees = number(entries["degrees"], f"{path}: degrees", *DEGREES)
    _check_fold(fold, outline, path)
    (x0, y0), (x1, y1) = fold.tolist()
    polyflap = Polyflap(tuple(map(tuple, outline.tolist())), ((x0, y0), (x1, y1)), math.radians(degrees))
    if steadiness(polyflap, AT_ORIGIN) < BARELY_STEADY:
        raise AffordlabError(
            f"{path}: it cannot rest on the plate to the right of the fold, since its centre of mass is not over that "
            "plate. Swap the fold's two points to lay it on the other one, or change the fold."
        )
    return polyflap


def simple_outline(listed: Any, most: int, path: Path, example: str) -> np.ndarray:
    """The vertices (K, 2) of a polygon that does not cross itself, in the file's unit, and without repeats."""
    outline = points(listed, f"{path}: outline", 3, most, example)
    outline = outline[(outline != np.roll(outline, -1, axis=0)).any(axis=1)]  # a closing point repeats the first
    if len(outline) < 3 or not shapely.Polygon(outline).is_valid:
        raise AffordlabError(f"{path}: the outline crosses or touches itself. List its vertices in order around it.")
    return outline


def _check_size(outline: np.ndarray, path: Path) -> None:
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

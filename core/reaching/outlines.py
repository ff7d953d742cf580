"""Outlines as WKT text."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..errors import AffordlabError
from .task import simple_polygon

LONGEST = 2.0  # metres
_DIGITS = 9


def to_wkt(shape: np.ndarray | shapely.Geometry) -> str:
    """WKT text to a nanometre, of a geometry or of corners (corners, 2) in metres."""
    return str(shapely.to_wkt(shapely.Polygon(shape) if isinstance(shape, np.ndarray) else shape, _DIGITS))


def from_wkt(text: str) -> np.ndarray:
    """The corners (corners, 2) of a POLYGON, each once."""
    return shapely.get_coordinates(shapely.from_wkt(text))[:-1]


def as_written(outline: np.ndarray) -> np.ndarray:
    """The outline as its file will hold it. Rounding may change which side is longest, and so the poses tried."""
    return from_wkt(to_wkt(outline))


def read_outline(path: Path) -> np.ndarray:
    """The checked corners (corners, 2), in metres, in a user's WKT file."""
    try:
        with np.errstate(invalid="ignore"):
            shape = shapely.from_wkt(path.read_text("utf-8-sig").strip())
    except (shapely.errors.ShapelyError, UnicodeError, NotImplementedError) as error:
        raise AffordlabError(
            f"{path} is not WKT in UTF-8 ({error}). Write it as POLYGON ((0 0, 0.03 0, 0.03 0.3, 0 0.3, 0 0))."
        ) from error
    if not isinstance(shape, shapely.Polygon) or shape.is_empty or len(shape.interiors):
        raise AffordlabError(f"{path} must hold one POLYGON, not empty and without holes.")
    return checked_outline(shapely.get_coordinates(shape), str(path))


def checked_outline(outline: ArrayLike, name: str = "The outline") -> np.ndarray:
    """The corners (corners, 2) of a simple polygon of a tool's size, each once."""
    corners = simple_polygon(outline, name)
    size = np.ptp(corners, axis=0).max()
    if size > LONGEST:
        raise AffordlabError(f"{name} is {size:g} m across, over the limit of {LONGEST:g} m. Give it in metres.")
    return corners

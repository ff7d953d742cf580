"""Outlines as WKT text."""

from pathlib import Path

import numpy as np
import shapely

from ...core.errors import AffordlabError

MOST_CORNERS = 10_000
LONGEST = 2.0  # metres
_DIGITS = 9


def to_wkt(shape: np.ndarray | shapely.Geometry) -> str:
    return str(shapely.to_wkt(shapely.Polygon(shape) if isinstance(shape, np.ndarray) else shape, _DIGITS))


def from_wkt(text: str) -> np.ndarray:
    return shapely.get_coordinates(shapely.from_wkt(text))[:-1]


def read_outline(path: Path) -> np.ndarray:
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


def checked_outline(outline: np.ndarray, name: str = "The outline") -> np.ndarray:
    """The corners of a simple polygon of a tool's size, each once."""
    outline = np.asarray(outline, dtype=float)
    if outline.ndim != 2 or outline.shape[1] != 2 or not np.isfinite(outline).all():
        raise AffordlabError(f"{name} must be a list of corners, each a finite x and y.")
    outline = outline[(outline != np.roll(outline, -1, axis=0)).any(axis=1)]
    if not 3 <= len(outline) <= MOST_CORNERS:
        raise AffordlabError(f"{name} has {len(outline):,} corners, but must have 3 to {MOST_CORNERS:,}.")
    if (size := np.ptp(outline, axis=0).max()) > LONGEST:
        raise AffordlabError(f"{name} is {size:g} m across, over the limit of {LONGEST:g} m. Give it in metres.")
    if not (polygon := shapely.Polygon(outline)).is_valid:
        where = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]")
        raise AffordlabError(f"{name} crosses or touches itself at ({where}). List its corners in order around it.")
    return outline

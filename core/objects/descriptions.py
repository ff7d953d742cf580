"""Shapes from the JSON that they write."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial import QhullError

from ..errors import AffordlabError
from .polyflap import MOST_VERTICES, Polyflap
from .shape import Shape
from .solids import Box, Cylinder, Mesh, Prism

MOST_OUTLINE_VERTICES = 1000  # of a prism
MOST_MESH_VERTICES = 20_000  # of all a mesh's convex parts


@lru_cache(maxsize=256)  # a dataset repeats its shapes from shard to shard, and each keeps what it has computed
def shape_from_json(text: str) -> Shape:
    """The inverse of `Shape.to_json`. Raises ValueError for any other text."""
    try:
        return shape_from(json.loads(text))
    except (LookupError, TypeError, AttributeError, RecursionError, AffordlabError) as error:
        raise ValueError(f"it describes no shape: {error!r}") from error


def shape_from(description: dict[str, Any]) -> Shape:
    """The inverse of `Shape.description`."""
    match description.get("kind", Polyflap.kind):
        case Polyflap.kind:
            (x0, y0), (x1, y1) = description["fold"]
            outline = tuple((x, y) for x, y in _at_most(MOST_VERTICES, description["outline"]))
            return Polyflap(outline, ((x0, y0), (x1, y1)), description["angle"])
        case Box.kind:
            return Box(description["size"])
        case Cylinder.kind:
            return Cylinder(description["radius"], description["height"])
        case Prism.kind:
            return Prism(_at_most(MOST_OUTLINE_VERTICES, description["outline"]), description["height"])
        case Mesh.kind:
            _at_most(MOST_MESH_VERTICES, [point for hull in description["hulls"] for point in hull])
            hulls = [np.array(hull, dtype=float).reshape(len(hull), 3) for hull in description["hulls"]]
            axis = description["axis"]
            return Mesh.of(hulls, None if axis is None else np.array(axis, dtype=float).reshape(3))
        case kind:
            raise ValueError(f"{kind!r} is no kind of shape")


def require_solid(shape: Shape) -> None:
    """Raise ValueError unless it has a volume, and can be divided into convex parts."""
    try:
        with np.errstate(all="raise"):
            is_solid = len(shape.parts) > 0 and np.isfinite(shape.inertia).all() and np.isfinite(shape.traits).all()
    except (QhullError, ArithmeticError, LookupError, TypeError) as error:
        raise ValueError("it has no volume") from error
    if not is_solid:
        raise ValueError("it has no volume")


def _at_most(limit: int, vertices: Any) -> Any:
    if len(vertices) > limit:
        raise ValueError(f"it has {len(vertices):,} vertices, and the limit is {limit:,}")
    return vertices

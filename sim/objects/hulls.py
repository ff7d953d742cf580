"""Convex hulls of few vertices, as engines like them."""

import numpy as np
from scipy.spatial import ConvexHull

from .limits import THINNEST
from .surfaces import principal_axes

_DECIMALS = 5  # of metres
_BASE_WEIGHT = 4  # how much more it counts to miss a vertex of a base
_BROAD = 0.01  # the least share of the whole hull's area that makes a base
_IN_PLANE = 2e-5  # metres


def heights_over(hull: ConvexHull, points: np.ndarray) -> np.ndarray:
    """(K,): how far each of the points (K, 3) is beyond the hull's planes, at most. It is negative inside."""
    heights = np.full(len(points), -np.inf)
    for planes in np.array_split(hull.equations, 1 + len(hull.equations) // 64):  # to bound the memory
        heights = np.maximum(heights, (planes[:, :3] @ points.T + planes[:, 3:]).max(axis=0))
    return heights


def base_planes(hull: ConvexHull) -> np.ndarray:
    """The planes (B, 4) of the hull's broad faces, on which the object may stand."""
    corners = hull.points[hull.simplices]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    _, first, face = np.unique(hull.equations[:, :3].round(3) + 0.0, axis=0, return_index=True, return_inverse=True)
    return hull.equations[first[np.bincount(face, areas) > _BROAD * hull.area]]


def solid_hull(points: np.ndarray, inward_to: np.ndarray) -> ConvexHull:
    """The hull of points (K, 3). One that an engine would find too thin is thickened, towards a point (3,)."""
    normal = principal_axes(points)[0]
    if np.ptp(points @ normal) < THINNEST:
        side = 1 if (inward_to - points[0]) @ normal > 0 else -1
        points = np.vstack([points, points + side * THINNEST * normal])
    return ConvexHull(points)


def few_vertices(hull: ConvexHull, most: int, tolerance: float, bases: np.ndarray) -> np.ndarray:
    """At most so many of the hull's vertices (K, 3), rounded. The one that is missed most is added, again and again.

    That ends once none is missed by `tolerance` metres. Those on the planes `bases` (B, 4) are preferred, so that a
    flat base stays flat and keeps its width.
    """
    vertices = hull.points[hull.vertices]
    is_on_base = (np.abs(vertices @ bases[:, :3].T + bases[:, 3]) < _IN_PLANE).any(axis=1)
    weights = np.where(is_on_base, _BASE_WEIGHT, 1)
    chosen = _widest_tetrahedron(vertices)
    while len(chosen) < most:
        missed = weights * heights_over(ConvexHull(vertices[chosen]), vertices)
        if missed.max() < tolerance:
            break
        chosen.append(int(missed.argmax()))
    return vertices[sorted(chosen)].round(_DECIMALS) + 0.0


def _widest_tetrahedron(vertices: np.ndarray) -> list[int]:
    """Four of the vertices (K, 3), each the farthest from the point, line or plane of those before it."""
    chosen = [int(np.linalg.norm(vertices - vertices.mean(axis=0), axis=1).argmax())]
    offsets = vertices - vertices[chosen[0]]
    for _ in range(3):
        chosen.append(int(np.linalg.norm(offsets, axis=1).argmax()))
        direction = offsets[chosen[-1]] / np.linalg.norm(offsets[chosen[-1]])
        offsets = offsets - np.outer(offsets @ direction, direction)
    return chosen

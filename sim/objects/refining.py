"""Cutting pieces of a solid further, and joining them again, until they are few and nearly convex."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from .hulls import heights_over
from .surfaces import Surface

# The normals (13, 3) of the planes that are tried: towards a cube's faces, edges and corners.
_NORMALS = np.array([normal for normal in product((-1, 0, 1), repeat=3) if normal > (0, 0, 0)])
_SKETCH_POINTS = 1500  # of a piece, on which cuts are tried
_FEWEST_POINTS = 30  # of those, on either side of a cut
_DENT = 0.018  # of the solid's size: the depth from which a dent is worth a cut
# As shares of the whole volume:
_WORTH_CUTTING = 0.003  # the least that a cut must save
_NEGLIGIBLE = 0.002  # what joining two parts may add, even where they are few


class Piece(NamedTuple):
    """A piece of a solid, as points in metres."""

    surface: np.ndarray  # (K, 3), on the solid's surface
    inside: np.ndarray  # (M, 3): its corners within the solid, where cuts meet

    @property
    def points(self) -> np.ndarray:
        return np.vstack([self.surface, self.inside])


class Cut(NamedTuple):
    saved: float  # m³ of hull
    halves: tuple[Piece, ...]


def cut_further(pieces: list[Piece], most: int, surface: Surface) -> list[Piece]:
    """Halve the piece where that saves the most volume, while they are few and one has a deep dent."""
    pieces = list(pieces)
    if len(pieces) >= most:
        return pieces
    least = _WORTH_CUTTING * sum(_hull(piece.points).volume for piece in pieces)
    cuts = [_best_cut(piece, surface) for piece in pieces]
    while len(pieces) < most:
        best = int(np.argmax([cut.saved for cut in cuts]))
        if cuts[best].saved < least:
            break
        halves = cuts[best].halves
        pieces[best : best + 1] = halves
        cuts[best : best + 1] = [_best_cut(half, surface) for half in halves]
    return pieces


def _best_cut(piece: Piece, surface: Surface) -> Cut:
    """Among planes through the bottom of its deepest dent."""
    sketch = piece.surface[:: 1 + len(piece.surface) // _SKETCH_POINTS]
    if len(sketch) < 2 * _FEWEST_POINTS:
        return Cut(0, ())
    hull = _hull(np.vstack([sketch, piece.inside]))
    depths = -heights_over(hull, sketch)
    best = Cut(0, ())
    if depths.max() < _DENT * surface.size:
        return best
    bottom = sketch[depths.argmax()]
    for normal in _NORMALS:
        if not _FEWEST_POINTS <= ((sketch - bottom) @ normal > 0).sum() <= len(sketch) - _FEWEST_POINTS:
            continue
        crossings = _crossings(hull, bottom, normal)
        corners = crossings[surface.is_deep_inside(crossings)]
        halves = _halves(Piece(sketch, piece.inside), bottom, normal, corners)
        saved = hull.volume - sum(_hull(half.points).volume for half in halves)
        if saved > best.saved:
            best = Cut(saved, _halves(piece, bottom, normal, corners))
    return best


def _crossings(hull: ConvexHull, point: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """(K, 3): where the hull's edges cross the plane through a point (3,)."""
    starts = hull.points[hull.simplices.ravel()]
    ends = hull.points[np.roll(hull.simplices, 1, axis=1).ravel()]
    before = (starts - point) @ normal
    after = (ends - point) @ normal
    crosses = before * after < 0
    shares = before[crosses] / (before - after)[crosses]
    return starts[crosses] + shares[:, None] * (ends - starts)[crosses]


def _halves(piece: Piece, point: np.ndarray, normal: np.ndarray, corners: np.ndarray) -> tuple[Piece, ...]:
    """On either side of the plane through a point (3,). Both get the `corners` (K, 3), which lie in that plane."""
    halves = []
    for side in (normal, -normal):
        on_surface, inside = (points[(points - point) @ side >= 0] for points in piece)
        halves.append(Piece(on_surface, np.vstack([inside, corners])))
    return tuple(halves)


def joined(hulls: list[ConvexHull], most: int) -> list[ConvexHull]:
    """Join the two whose union adds the least volume, until they are few and any union would add much."""
    parts = dict(enumerate(hulls))
    negligible = _NEGLIGIBLE * sum(hull.volume for hull in hulls)
    added: dict[tuple[int, int], float] = {}
    while len(parts) > 1:
        pairs = list(combinations(parts, 2))
        for first, second in set(pairs) - added.keys():
            union = _union(parts[first], parts[second])
            added[first, second] = union.volume - parts[first].volume - parts[second].volume
        first, second = min(pairs, key=added.__getitem__)
        if len(parts) <= most and added[first, second] > negligible:
            break
        key = max(parts) + 1
        parts[key] = _union(parts.pop(first), parts.pop(second))
    return list(parts.values())


def _union(first: ConvexHull, second: ConvexHull) -> ConvexHull:
    return ConvexHull(np.vstack([first.points[first.vertices], second.points[second.vertices]]))


def _hull(points: np.ndarray) -> ConvexHull:
    """Joggled, so that flat points have one too. Qhull's joggle is the same every time."""
    return ConvexHull(points, qhull_options="QJ")

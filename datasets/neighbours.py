"""Points that lie together because they repeat one another, and not by chance.

Points are keys (N, D), and their distance is the largest difference of any coordinate.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

_MOST_COUNTED = 2000
_TAIL = 1.5  # of the noise, beyond the radius that holds most of it


def noise_radius(known: np.ndarray, new: np.ndarray | None, radii: Sequence[float]) -> float:
    """How far apart repeats lie: the largest of the falling `radii` at which they stand out, or else the last.

    By chance, a point has at least as many neighbours just beyond a radius as within it. Repeats leave that shell
    empty. So in a dense log, where every push has a near neighbour, only the closest count as repeats.
    Without `new`, the known points are compared among themselves.
    """
    tree = KDTree(known)
    itself = int(new is None)
    points = known if new is None else new
    nearest = distance_to(tree, points, 1 + itself, 2 * radii[0])
    for radius in radii[:-1]:
        rows = np.flatnonzero(nearest <= 2 * radius)
        if not len(rows):
            return radius if radius == radii[0] else radii[-1]
        counted = points[rows[:: -(-len(rows) // _MOST_COUNTED)]]
        inside = tree.query_ball_point(counted, radius, p=np.inf, return_length=True) - itself
        with_shell = tree.query_ball_point(counted, 2 * radius, p=np.inf, return_length=True) - itself
        share = np.mean(inside / np.maximum(with_shell, 1))
        is_isolated = radius == radii[0] and share == 1
        if is_isolated or share > 0.5 + 1 / np.sqrt(len(counted)):
            return min(_TAIL * radius, radii[0])
    return radii[-1]


def has_neighbour(known: np.ndarray, new: np.ndarray, radius: float) -> np.ndarray:
    """For each new point, whether a known one lies within the radius."""
    return distance_to(KDTree(known), new, 1, radius) <= radius


def clusters(points: np.ndarray, radius: float) -> np.ndarray:
    """For each point, the index of the first that it is joined to by steps within the radius."""
    tree = KDTree(points)
    waiting = distance_to(tree, points, 2, radius) <= radius
    pairs = []
    for row in np.flatnonzero(waiting):
        if waiting[row]:
            near = np.array(tree.query_ball_point(points[row], radius, p=np.inf))
            pairs += [(row, other) for other in near]
            # The closest have the same neighbours. Asking again for each of a thousand repeats would be quadratic.
            waiting[near[np.abs(points[near] - points[row]).max(axis=1) <= radius / 2]] = False
    return joined(np.arange(len(points)), np.array(pairs, dtype=int).reshape(-1, 2))


def joined(labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The `labels` (N,), once those of each pair of rows (P, 2) have become their lowest."""
    linked = labels[pairs]
    sets = DisjointSet(np.unique(linked).tolist())
    for one, other in linked.tolist():
        sets.merge(one, other)
    lowest = np.arange(labels.max(initial=0) + 1)
    for members in sets.subsets():
        lowest[list(members)] = min(members)
    return lowest[labels]


def distance_to(tree: KDTree, points: np.ndarray, rank: int, farthest: float) -> np.ndarray:
    """From each point to its neighbour of that rank; infinite if that is clearly beyond `farthest`."""
    distances, _ = tree.query(points, rank, p=np.inf, distance_upper_bound=1.01 * farthest)
    return np.reshape(distances, (len(points), rank))[:, -1]

"""Points that lie together because they repeat one another, and not by chance.

Points are keys (N, D), and their distance is the largest difference of any coordinate.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_MOST_COUNTED = 2000  # points whose neighbours are counted
_TAIL = 1.5  # of the noise, beyond the radius that holds most of it
_WIDEST_HEAP = 3  # in radii
_SHRINKING = 0.7  # of the radius, at each new try on a chain


def noise_radius(points: np.ndarray, radii: Sequence[float], chance: float = 0.0, first: int = 0) -> float:
    """How far apart repeats lie: the largest of the `radii` at which they stand out, or else the last.

    By chance, a point has at least as many neighbours just beyond a radius as within it. Repeats leave that shell
    empty. A few repeats among many other points do not stand out, so a lesser radius may serve as well.

    Args:
        points: (N, D).
        radii: The candidates, the largest first.
        chance: A lesser radius serves if under this share of the points would have a neighbour within it anyway.
        first: Only the points from this row on are asked. All count as neighbours.
    """
    tree = KDTree(points)
    points = points[first:]
    nearest = distance_to(tree, points, 2 * radii[0])
    for radius in radii[:-1]:
        rows = np.flatnonzero(nearest <= 2 * radius)
        if not len(rows):
            return radius
        counted = points[rows[:: math.ceil(len(rows) / _MOST_COUNTED)]]
        inside = tree.query_ball_point(counted, radius, p=np.inf, return_length=True) - 1
        with_shell = tree.query_ball_point(counted, 2 * radius, p=np.inf, return_length=True) - 1
        share = np.mean(inside / with_shell)
        is_isolated = radius == radii[0] and share == 1
        if is_isolated or share > 0.5 + 1 / np.sqrt(len(counted)):
            return min(_TAIL * radius, radii[0])
        # In a plane the shell is three times as large as the disc, and in more dimensions larger still.
        by_chance = np.mean(with_shell > inside) * len(rows) / len(points) / 3
        if radius <= radii[0] / 2 and by_chance < chance:
            return radius
    return radii[-1]


def clusters(points: np.ndarray, radius: float) -> np.ndarray:
    """For each point, the index of the first that it is joined to by steps within the radius.

    Repeats lie in a heap. Where the steps make a long chain, the points are merely dense, and a lesser radius is taken.
    """
    first = _components(points, radius)
    is_far = np.abs(points - points[first]).max(axis=1) > _WIDEST_HEAP * radius
    chained = np.flatnonzero(np.isin(first, first[is_far]))
    if len(chained):
        first[chained] = chained[clusters(points[chained], _SHRINKING * radius)]
    return first


def _components(points: np.ndarray, radius: float) -> np.ndarray:
    """For each point (N,), the first of its connected component, where points within the radius are linked."""
    tree = KDTree(points)
    waiting = distance_to(tree, points, radius) <= radius
    pairs = [np.empty((0, 2), dtype=int)]
    for row in np.flatnonzero(waiting):
        if waiting[row]:
            near = np.array(tree.query_ball_point(points[row], radius, p=np.inf))
            pairs.append(np.column_stack([np.full(len(near), row), near]))
            # The closest have the same neighbours. Asking again for each of a thousand repeats would be quadratic.
            distances = np.abs(points[near] - points[row]).max(axis=1)
            waiting[near[distances <= radius / 4]] = False
    return joined(np.arange(len(points)), np.concatenate(pairs))


def joined(labels: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The `labels` (N,), once those of each pair of rows (P, 2) have become their lowest."""
    count = labels.max(initial=0) + 1
    links = coo_array((np.ones(len(pairs), dtype=bool), tuple(labels[pairs].T)), shape=(count, count))
    _, component_of = connected_components(links, directed=False)
    _, lowest = np.unique(component_of, return_index=True)
    return lowest[component_of][labels]


def distance_to(tree: KDTree, points: np.ndarray, farthest: float) -> np.ndarray:
    """From each of the tree's own points to the nearest other; infinite if that is clearly beyond `farthest`."""
    distances, _ = tree.query(points, 2, p=np.inf, distance_upper_bound=1.01 * farthest)
    return np.asarray(distances)[:, 1]

"""The compiled loops behind the queries of Shapes: from many points to their episodes' shapes."""

import numpy as np

from ..compiling import compiled
from .nearest import length_of, shortest_way


@compiled
def ways_from_points(vertices: np.ndarray, part_ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The shortest vectors (S, 3) from points (S, 3) to a solid; zero for those inside.

    Args:
        vertices: (V, 3), of its convex parts in turn.
        part_ends: (parts,), the row after each part's last.
        points: (S, 3), in the solid's frame.
    """
    ways = np.empty_like(points)
    for row in range(len(points)):
        shortest = (np.inf, 0.0, 0.0)
        start = 0
        for end in part_ends:
            way = shortest_way(points[row : row + 1], vertices[start:end])
            if length_of(way) < length_of(shortest):
                shortest = way
            start = end
        ways[row, 0], ways[row, 1], ways[row, 2] = shortest
    return ways


@compiled
def ways_from_rods(edges: np.ndarray, rotations: np.ndarray, feet: np.ndarray) -> np.ndarray:
    """The level vectors (N, S, 3) from upright rods to the nearest edge above their feet, or 1 m along x if none is.

    Args:
        edges: (E, 2, 3), in the solid's frame.
        rotations: (N, S or 1, 3, 3), of the solid.
        feet: (N, S, 3), from the solid's origin, in the world's axes.
    """
    ways = np.zeros_like(feet)
    turned = np.empty_like(edges)
    for episode in range(feet.shape[0]):
        for sample in range(feet.shape[1]):
            if sample < rotations.shape[1]:
                _turn(edges, rotations[episode, sample], turned)
            ways[episode, sample, 0], ways[episode, sample, 1] = _way_from_rod(turned, feet[episode, sample])
    return ways


@compiled
def _turn(edges: np.ndarray, rotation: np.ndarray, turned: np.ndarray) -> None:
    for edge in range(len(edges)):
        for end in range(2):
            x, y, z = edges[edge, end, 0], edges[edge, end, 1], edges[edge, end, 2]
            for axis in range(3):
                turned[edge, end, axis] = rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z


@compiled
def _way_from_rod(edges: np.ndarray, foot: np.ndarray) -> tuple[float, float]:
    x, y, z = foot[0], foot[1], foot[2]
    least_squared = np.inf
    way = (1.0, 0.0)
    for edge in range(len(edges)):
        z0 = edges[edge, 0, 2]
        z1 = edges[edge, 1, 2]
        if max(z0, z1) <= z:
            continue
        to_x = edges[edge, 0, 0] - x
        to_y = edges[edge, 0, 1] - y
        dx = edges[edge, 1, 0] - edges[edge, 0, 0]
        dy = edges[edge, 1, 1] - edges[edge, 0, 1]
        # Shares of the way along the edge: between which it is above the foot, and where it is nearest to the rod.
        first = (z - z0) / (z1 - z0) if z0 < z else 0.0
        last = (z - z0) / (z1 - z0) if z1 < z else 1.0
        along = min(max(-(to_x * dx + to_y * dy) / max(dx * dx + dy * dy, 1e-18), first), last)
        to_x += along * dx
        to_y += along * dy
        if to_x * to_x + to_y * to_y < least_squared:
            least_squared = to_x * to_x + to_y * to_y
            way = (to_x, to_y)
    return way

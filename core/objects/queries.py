"""The compiled loops behind the queries of Shapes. They read a shape as `Shape.packed` lays it out."""

import numpy as np

from ..compiling import compiled
from .nearest import Vector, length_of, shortest_way

_TOPPLING_STEP = 0.01  # radians


@compiled
def unpacked(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Views of its `part_ends` (P,), its parts' vertices (W, 3), its `vertices` (V, 3) and `edge_ends` (E, 2)."""
    parts = 4 + int(packed[0])
    vertices = parts + int(packed[1])
    edges = vertices + int(packed[2])
    end = edges + int(packed[3])
    return (
        packed[4:parts],
        packed[parts:vertices].reshape(-1, 3),
        packed[vertices:edges].reshape(-1, 3),
        packed[edges:end].reshape(-1, 2),
    )


@compiled
def way_from_point(part_ends: np.ndarray, part_vertices: np.ndarray, point: np.ndarray) -> Vector:
    """The shortest vector from a point (1, 3) to a solid, in the solid's frame; zero from inside."""
    shortest = (np.inf, 0.0, 0.0)
    start = 0
    for end in part_ends:
        way = shortest_way(point, part_vertices[start : int(end)])
        if length_of(way) < length_of(shortest):
            shortest = way
        start = int(end)
    return shortest


@compiled
def way_from_rod(vertices: np.ndarray, edge_ends: np.ndarray, foot: Vector) -> Vector:
    """From the foot of an upright rod to the point of an edge above that foot which is nearest to the rod.

    The `vertices` (V, 3) are in axes whose z is up. Where no edge reaches above the foot, it is 1 m along x.
    """
    x, y, z = foot
    least_squared = np.inf
    way = (1.0, 0.0, 0.0)
    for edge in range(len(edge_ends)):
        start = int(edge_ends[edge, 0])
        end = int(edge_ends[edge, 1])
        z0 = vertices[start, 2]
        z1 = vertices[end, 2]
        if max(z0, z1) <= z:
            continue
        to_x = vertices[start, 0] - x
        to_y = vertices[start, 1] - y
        dx = vertices[end, 0] - vertices[start, 0]
        dy = vertices[end, 1] - vertices[start, 1]
        # Shares of the way along the edge: between which it is above the foot, and where it is nearest to the rod.
        first = (z - z0) / (z1 - z0) if z0 < z else 0.0
        last = (z - z0) / (z1 - z0) if z1 < z else 1.0
        along = min(max(-(to_x * dx + to_y * dy) / max(dx * dx + dy * dy, 1e-18), first), last)
        to_x += along * dx
        to_y += along * dy
        if to_x * to_x + to_y * to_y < least_squared:
            least_squared = to_x * to_x + to_y * to_y
            way = (to_x, to_y, z0 + along * (z1 - z0) - z)
    return way


@compiled
def turn(points: np.ndarray, rotation: np.ndarray, turned: np.ndarray) -> None:
    """Write R p into the first rows of `turned`, for each of the points p (V, 3)."""
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        for axis in range(3):
            turned[row, axis] = rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z


@compiled
def ways_from_points(shapes: np.ndarray, shape_of: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The shortest vectors (N, S, 3) from points (N, S, 3) to the solids `shapes[shape_of]`, in their own frames."""
    ways = np.empty_like(points)
    for row in range(points.shape[0]):
        part_ends, part_vertices, _, _ = unpacked(shapes[shape_of[row]])
        for sample in range(points.shape[1]):
            x, y, z = way_from_point(part_ends, part_vertices, points[row, sample : sample + 1])
            ways[row, sample, 0], ways[row, sample, 1], ways[row, sample, 2] = x, y, z
    return ways


@compiled
def ways_from_rods(shapes: np.ndarray, shape_of: np.ndarray, rotations: np.ndarray, feet: np.ndarray) -> np.ndarray:
    """The level part (N, S, 3) of `way_from_rod`, for the solids `shapes[shape_of]`.

    Args:
        shapes: (U, L), packed.
        shape_of: (N,).
        rotations: (N, S or 1, 3, 3), of the solid.
        feet: (N, S, 3), from the solid's origin, in the world's axes.
    """
    ways = np.zeros_like(feet)
    turned = np.empty((shapes.shape[1] // 3, 3))
    for row in range(feet.shape[0]):
        _, _, vertices, edge_ends = unpacked(shapes[shape_of[row]])
        for sample in range(feet.shape[1]):
            if sample < rotations.shape[1]:
                turn(vertices, rotations[row, sample], turned)
            foot = (feet[row, sample, 0], feet[row, sample, 1], feet[row, sample, 2])
            ways[row, sample, 0], ways[row, sample, 1], _ = way_from_rod(turned, edge_ends, foot)
    return ways


@compiled
def mean_distances(corners: np.ndarray, counts: np.ndarray, turns: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(N, F): the mean of |turn c + shift| over the first `counts` (N,) of the corners c (N, K, 3).

    The `turns` (N, F, 3, 3) and `shifts` (N, F, 3) are the differences of two poses' rotations and positions.
    """
    distances = np.zeros(shifts.shape[:2])
    for row in range(shifts.shape[0]):
        for frame in range(shifts.shape[1]):
            for corner in range(counts[row]):
                squared = 0.0
                for axis in range(3):
                    apart = shifts[row, frame, axis]
                    for other in range(3):
                        apart += turns[row, frame, axis, other] * corners[row, corner, other]
                    squared += apart * apart
                distances[row, frame] += np.sqrt(squared) / counts[row]
    return distances


@compiled
def verticals_at_rest(
    shapes: np.ndarray, shape_of: np.ndarray, centres: np.ndarray, verticals: np.ndarray
) -> np.ndarray:
    """The `verticals` (N, 3) once the solids have rolled slowly, so that their `centres` (N, 3) sink."""
    at_rest = np.empty_like(verticals)
    for row in range(len(verticals)):
        _, _, vertices, _ = unpacked(shapes[shape_of[row]])
        vertical = (verticals[row, 0], verticals[row, 1], verticals[row, 2])
        for _ in range(round(np.pi / _TOPPLING_STEP)):
            vertical = _rolled(vertices, centres[row], vertical)
        at_rest[row, 0], at_rest[row, 1], at_rest[row, 2] = vertical
    return at_rest


@compiled
def _rolled(vertices: np.ndarray, centre: np.ndarray, vertical: Vector) -> Vector:
    """The vertical after one step: it turns towards the lowest vertex, as seen from the centre."""
    x, y, z = vertical
    lowest = 0
    least = np.inf
    for row in range(len(vertices)):
        height = vertices[row, 0] * x + vertices[row, 1] * y + vertices[row, 2] * z
        if height < least:
            lowest = row
            least = height
    support = (vertices[lowest, 0] - centre[0], vertices[lowest, 1] - centre[1], vertices[lowest, 2] - centre[2])
    height = support[0] * x + support[1] * y + support[2] * z
    sideways = (support[0] - height * x, support[1] - height * y, support[2] - height * z)
    step = _TOPPLING_STEP / (length_of(sideways) + 1e-12)
    rolled = (x + step * sideways[0], y + step * sideways[1], z + step * sideways[2])
    length = length_of(rolled)
    return rolled[0] / length, rolled[1] / length, rolled[2] / length

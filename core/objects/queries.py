"""The compiled loops behind the queries of Shapes. They read a shape as `Shape.packed` lays it out."""

import numpy as np

from ..compiling import compiled
from .nearest import Vector, dot, length_of, minus, shortest_way, times

_TOPPLING_STEP = 0.015  # radians
_BALANCED = 1e-6  # metres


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
def own_axes(quaternion: np.ndarray) -> tuple[Vector, Vector, Vector]:
    """The columns of the rotation matrix of a quaternion (4,) of any length."""
    x, y, z, w = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    s = 2 / (x * x + y * y + z * z + w * w)
    return (
        (1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)),
        (s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)),
        (s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)),
    )


@compiled
def mean_distances(corners: np.ndarray, counts: np.ndarray, poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, F), between the first `counts` (N,) of the `corners` (N, K, 3) in two sets of poses (N, F, 7)."""
    distances = np.empty(poses.shape[:2])
    for row in range(poses.shape[0]):
        for frame in range(poses.shape[1]):
            pose = poses[row, frame]
            other = others[row, frame]
            axes = own_axes(pose[3:])
            other_axes = own_axes(other[3:])
            along_x = minus(other_axes[0], axes[0])
            along_y = minus(other_axes[1], axes[1])
            along_z = minus(other_axes[2], axes[2])
            total = 0.0
            for corner in range(counts[row]):
                apart = (pose[0] - other[0], pose[1] - other[1], pose[2] - other[2])
                apart = minus(apart, times(along_x, corners[row, corner, 0]))
                apart = minus(apart, times(along_y, corners[row, corner, 1]))
                total += length_of(minus(apart, times(along_z, corners[row, corner, 2])))
            distances[row, frame] = total / counts[row]
    return distances


@compiled
def verticals_at_rest(
    shapes: np.ndarray, shape_of: np.ndarray, centres: np.ndarray, verticals: np.ndarray
) -> np.ndarray:
    """The `verticals` (N, 3) once the solids have rolled slowly, so that their `centres` (N, 3) sink.

    A solid rolls away from the nearest point of its footing, as seen from above, until its centre is over that.
    """
    at_rest = np.empty_like(verticals)
    footing = np.empty((shapes.shape[1] // 3, 3))
    centre = np.zeros((1, 3))
    for row in range(len(verticals)):
        _, _, vertices, _ = unpacked(shapes[shape_of[row]])
        vertical = (verticals[row, 0], verticals[row, 1], verticals[row, 2])
        for _ in range(round(np.pi / _TOPPLING_STEP)):
            feet = _find_footing(vertices, centres[row], vertical, footing)
            way = shortest_way(centre, footing[:feet])
            if length_of(way) < _BALANCED:
                break
            vertical = minus(vertical, times(way, -_TOPPLING_STEP / length_of(way)))
            vertical = times(vertical, 1 / length_of(vertical))
        at_rest[row, 0], at_rest[row, 1], at_rest[row, 2] = vertical
    return at_rest


@compiled
def _find_footing(vertices: np.ndarray, centre: np.ndarray, vertical: Vector, footing: np.ndarray) -> int:
    """Write into `footing` the level ways from the centre to the vertices that touch within a step; return how many."""
    lowest = (vertices[0, 0], vertices[0, 1], vertices[0, 2])
    for row in range(len(vertices)):
        vertex = (vertices[row, 0], vertices[row, 1], vertices[row, 2])
        if dot(vertex, vertical) < dot(lowest, vertical):
            lowest = vertex
    feet = 0
    for row in range(len(vertices)):
        vertex = (vertices[row, 0], vertices[row, 1], vertices[row, 2])
        from_lowest = minus(vertex, lowest)
        if dot(from_lowest, vertical) ** 2 <= _TOPPLING_STEP**2 * dot(from_lowest, from_lowest):
            way = minus(vertex, (centre[0], centre[1], centre[2]))
            footing[feet, 0], footing[feet, 1], footing[feet, 2] = minus(way, times(vertical, dot(way, vertical)))
            feet += 1
    return feet

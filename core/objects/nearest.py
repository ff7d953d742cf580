"""The shortest way between convex sets, by the algorithm of Gilbert, Johnson and Keerthi (1988), compiled.

The two sets A and B are as far apart as the origin is from B − A. A simplex of up to three points of B − A, the newest
first, closes in on the origin. Vectors are tuples, which numba keeps in registers.
"""

import numpy as np

from ..compiling import compiled

Vector = tuple[float, float, float]
Simplex = tuple[Vector, int, Vector, Vector, Vector]  # its point nearest to the origin, its size, and its corners

_MOST_ITERATIONS = 64
_OVERLAP = 1e-22  # m²; a smaller squared distance is none
_LEAST_GAIN = 1e-12  # as a share of the squared distance


@compiled
def shortest_way(first: np.ndarray, second: np.ndarray) -> Vector:
    """The shortest vector from the hull of points (K, 3) to that of others (M, 3). It is zero if they overlap."""
    a = b = c = way = minus(_point(second, 0), _point(first, 0))
    size = 1
    for _ in range(_MOST_ITERATIONS):
        squared = dot(way, way)
        if squared < _OVERLAP:
            return 0.0, 0.0, 0.0
        newest = minus(_farthest(second, times(way, -1.0)), _farthest(first, way))
        if squared - dot(way, newest) <= _LEAST_GAIN * squared:
            break
        if size == 1:
            nearer, size, a, b, c = _on_segment(newest, a)
        elif size == 2:
            nearer, size, a, b, c = _on_triangle(newest, a, b)
        else:
            nearer, size, a, b, c = _in_tetrahedron(newest, a, b, c)
        if dot(nearer, nearer) >= squared:
            break
        way = nearer
    return way


@compiled
def length_of(vector: Vector) -> float:
    return np.sqrt(dot(vector, vector))


@compiled
def _on_segment(a: Vector, b: Vector) -> Simplex:
    along = minus(b, a)
    share = -dot(a, along) / max(dot(along, along), _OVERLAP)
    if share <= 0:
        return a, 1, a, a, a
    if share >= 1:
        return b, 1, b, b, b
    return minus(a, times(along, -share)), 2, a, b, b


@compiled
def _on_triangle(a: Vector, b: Vector, c: Vector) -> Simplex:
    normal = cross(minus(b, a), minus(c, a))
    is_over_face = min(_volume(b, c, normal), _volume(c, a, normal), _volume(a, b, normal)) > 0
    if is_over_face:
        return times(normal, dot(a, normal) / dot(normal, normal)), 3, a, b, c
    return _nearer(_on_segment(a, b), _on_segment(a, c))


@compiled
def _in_tetrahedron(a: Vector, b: Vector, c: Vector, d: Vector) -> Simplex:
    # The origin's barycentric coordinates, times the tetrahedron's volume.
    shares = (_volume(b, c, d), -_volume(a, c, d), _volume(a, b, d), -_volume(a, b, c))
    if min(shares) > _OVERLAP or max(shares) < -_OVERLAP:
        return (0.0, 0.0, 0.0), 3, a, b, c
    return _nearer(_on_triangle(a, b, c), _nearer(_on_triangle(a, b, d), _on_triangle(a, c, d)))


@compiled
def _nearer(one: Simplex, other: Simplex) -> Simplex:
    return one if dot(one[0], one[0]) <= dot(other[0], other[0]) else other


@compiled
def _farthest(points: np.ndarray, direction: Vector) -> Vector:
    best = 0
    most = -np.inf
    for row in range(len(points)):
        reach = dot(_point(points, row), direction)
        if reach > most:
            best = row
            most = reach
    return _point(points, best)


@compiled
def _point(points: np.ndarray, row: int) -> Vector:
    return points[row, 0], points[row, 1], points[row, 2]


@compiled
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return dot(cross(a, b), c)

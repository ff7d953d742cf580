"""The compiled loops of the applicability check: a simple polygon against upright boxes and capsules.

A capsule is x0, y0, x1, y1, radius: all that lies within that radius of a segment. A circle is a capsule of no length,
and a polygon's side is one of no radius. Obstacles are numbered through the boxes and on through the capsules.
"""

import numpy as np
from numba import njit

from ..compiling import compiled

_MOST_TRIES = 1_000_000
_STRIDE = 0.7548776662466927, 0.5698402909980532  # of Roberts's R2 sequence, which covers a square evenly
_AMPLE_CLEARANCE = 0.05  # poses with more are ranked by how far they reach behind the line
_TOUCHING = 1e-12  # metres; nearer than this to a capsule is contact, so that rounding never lets a tool through


@compiled
def first_interior_points(outline: np.ndarray, count: int) -> np.ndarray:
    """Evenly spread points (count, 2) inside an outline (corners, 2); fewer than `count` only for a hairline."""
    xs = outline[:, 0].copy()
    ys = outline[:, 1].copy()
    left, bottom = xs.min(), ys.min()
    width, height = np.ptp(xs), np.ptp(ys)
    points = np.empty((count, 2))
    found = 0
    for number in range(_MOST_TRIES):
        x = left + width * ((0.5 + number * _STRIDE[0]) % 1)
        y = bottom + height * ((0.5 + number * _STRIDE[1]) % 1)
        if _contains(xs, ys, x, y):
            points[found] = x, y
            found += 1
            if found == count:
                break
    return points[:found]


@compiled
def search_poses(
    outline: np.ndarray,
    points: np.ndarray,
    turns: np.ndarray,
    boxes: np.ndarray,
    capsules: np.ndarray,
    depth: float,
    thorough: bool,
) -> tuple[int, int, int]:
    """The point, mirror image and turn of a working pose, or -1s. The target is the origin, and the line y = -depth.

    The search ends at the first such pose, unless it is `thorough`: then it finds the one with the most clearance.
    It sees only a polygon's sides, so the target must not lie inside one.

    Args:
        outline: (corners, 2), the tool, in metres like all lengths here.
        points: (points, 2), inside the tool, each to be put on the target.
        turns: (turns, 2), each a cosine and a sine.
        boxes: (boxes, 4), each x0, y0, x1, y1.
        capsules: (capsules, 5).
    """
    corners = len(outline)
    xs, ys = np.empty(corners + 1), np.empty(corners + 1)
    best = (-1, -1, -1)
    most_clearance = -1.0
    most_reach = 0.0
    # For each point, the edge and the obstacle that collided last, and so most likely do again a degree later.
    edge_of = np.zeros(len(points), np.int64)
    obstacle_of = np.zeros(len(points), np.int64)
    for mirrored in range(2):
        sign = 1 - 2 * mirrored
        for step in range(len(turns)):
            cosine, sine = turns[step, 0], turns[step, 1]
            low, high = np.inf, -np.inf
            for corner in range(corners):
                x, y = sign * outline[corner, 0], outline[corner, 1]
                xs[corner], ys[corner] = cosine * x - sine * y, sine * x + cosine * y
                low, high = min(low, ys[corner]), max(high, ys[corner])
            if high - low < depth:
                continue
            xs[corners], ys[corners] = xs[0], ys[0]
            for point in range(len(points)):
                y = sine * sign * points[point, 0] + cosine * points[point, 1]
                if y - low < depth:
                    continue
                x = cosine * sign * points[point, 0] - sine * points[point, 1]
                edge = edge_of[point]
                obstacle = obstacle_of[point]
                if obstacle < len(boxes):
                    if _edge_meets(xs, ys, edge, x, y, boxes, obstacle):
                        continue
                elif len(capsules) and _edge_meets_capsule(xs, ys, edge, x, y, capsules, obstacle - len(boxes)):
                    continue
                edge, obstacle = _first_collision(xs, ys, x, y, boxes)
                if edge < 0 and len(capsules):
                    edge, capsule = _first_capsule_met(xs, ys, x, y, capsules, max(obstacle_of[point] - len(boxes), 0))
                    obstacle = len(boxes) + capsule
                if edge >= 0:
                    edge_of[point] = edge
                    obstacle_of[point] = obstacle
                    continue
                if not thorough:
                    return point, mirrored, step
                clearance = _clearance(xs, ys, x, y, boxes, most_clearance)
                if len(capsules) and clearance >= most_clearance:
                    clearance = _capsule_clearance(xs, ys, x, y, capsules, clearance, most_clearance)
                if (clearance, y - low) > (most_clearance, most_reach):
                    best = (point, mirrored, step)
                    most_clearance = clearance
                    most_reach = y - low
    return best


@njit(inline="always")
def _edge_meets(xs: np.ndarray, ys: np.ndarray, edge: int, x: float, y: float, boxes: np.ndarray, box: int) -> bool:
    """No axis parts an edge from a box moved by x, y: neither the box's two nor the edge's normal."""
    half_x, half_y = (boxes[box, 2] - boxes[box, 0]) / 2, (boxes[box, 3] - boxes[box, 1]) / 2
    along_x, along_y = (xs[edge + 1] - xs[edge]) / 2, (ys[edge + 1] - ys[edge]) / 2
    apart_x = xs[edge] + along_x - (boxes[box, 0] + half_x + x)
    apart_y = ys[edge] + along_y - (boxes[box, 1] + half_y + y)
    return (
        (abs(apart_x) <= half_x + abs(along_x))
        & (abs(apart_y) <= half_y + abs(along_y))
        & (abs(apart_x * along_y - apart_y * along_x) <= half_x * abs(along_y) + half_y * abs(along_x))
    )


@njit
def _first_collision(xs: np.ndarray, ys: np.ndarray, x: float, y: float, boxes: np.ndarray) -> tuple[int, int]:
    for box in range(len(boxes)):
        for edge in range(len(xs) - 1):
            if _edge_meets(xs, ys, edge, x, y, boxes, box):
                return edge, box
    for box in range(len(boxes)):
        if _contains(xs, ys, boxes[box, 0] + x, boxes[box, 1] + y):  # a small box wholly under the tool
            return 0, box
    return -1, -1


@njit
def _contains(xs: np.ndarray, ys: np.ndarray, x: float, y: float) -> bool:
    """Whether x, y lies inside the polygon, by the even-odd rule."""
    inside = False
    for end in range(len(xs)):
        start = end - 1
        if (ys[start] > y) != (ys[end] > y):
            inside ^= x < xs[start] + (y - ys[start]) * (xs[end] - xs[start]) / (ys[end] - ys[start])
    return inside


@njit
def _clearance(xs: np.ndarray, ys: np.ndarray, x: float, y: float, boxes: np.ndarray, to_beat: float) -> float:
    """The distance from a tool to boxes that it does not meet, or any value under `to_beat` once it is known to be."""
    least = _AMPLE_CLEARANCE
    for box in range(len(boxes)):
        left, front, right, back = boxes[box, 0] + x, boxes[box, 1] + y, boxes[box, 2] + x, boxes[box, 3] + y
        for edge in range(len(xs) - 1):
            x0, y0 = xs[edge], ys[edge]
            dx, dy = xs[edge + 1] - x0, ys[edge + 1] - y0
            least = min(least, np.hypot(max(left - x0, x0 - right, 0.0), max(front - y0, y0 - back, 0.0)))
            for corner_x, corner_y in ((left, front), (right, front), (right, back), (left, back)):
                share = ((corner_x - x0) * dx + (corner_y - y0) * dy) / max(dx * dx + dy * dy, 1e-30)
                share = min(max(share, 0.0), 1.0)
                least = min(least, np.hypot(x0 + share * dx - corner_x, y0 + share * dy - corner_y))
            if least < to_beat:
                return least
    return least


@njit
def _first_capsule_met(
    xs: np.ndarray, ys: np.ndarray, x: float, y: float, capsules: np.ndarray, likely: int
) -> tuple[int, int]:
    """The edge and the capsule that collide, or -1s. The search spreads out from the `likely` capsule."""
    bounds = (xs.min() - x, ys.min() - y, xs.max() - x, ys.max() - y)
    for turn in range(len(capsules)):
        capsule = (likely + (turn + 1) // 2 * (1 if turn % 2 else -1)) % len(capsules)
        if _is_beyond(capsules, capsule, bounds, _TOUCHING):
            continue
        for edge in range(len(xs) - 1):
            if _edge_meets_capsule(xs, ys, edge, x, y, capsules, capsule):
                return edge, capsule
        if _contains(xs, ys, capsules[capsule, 0] + x, capsules[capsule, 1] + y):  # wholly under the tool
            return 0, capsule
    return -1, -1


@njit
def _capsule_clearance(
    xs: np.ndarray, ys: np.ndarray, x: float, y: float, capsules: np.ndarray, least: float, to_beat: float
) -> float:
    """As `_clearance`, for capsules, and at most `least`."""
    bounds = (xs.min() - x, ys.min() - y, xs.max() - x, ys.max() - y)
    for capsule in range(len(capsules)):
        if _is_beyond(capsules, capsule, bounds, least):
            continue
        for edge in range(len(xs) - 1):
            if not _is_beyond(capsules, capsule, _edge_bounds(xs, ys, edge, x, y), least):
                least = min(least, _gap(xs, ys, edge, x, y, capsules, capsule))
        if least < to_beat:
            break
    return least


@njit(inline="always")
def _edge_meets_capsule(
    xs: np.ndarray, ys: np.ndarray, edge: int, x: float, y: float, capsules: np.ndarray, capsule: int
) -> bool:
    if _is_beyond(capsules, capsule, _edge_bounds(xs, ys, edge, x, y), _TOUCHING):
        return False
    return _gap(xs, ys, edge, x, y, capsules, capsule) <= _TOUCHING


@njit(inline="always")
def _edge_bounds(xs: np.ndarray, ys: np.ndarray, edge: int, x: float, y: float) -> tuple[float, float, float, float]:
    return (
        min(xs[edge], xs[edge + 1]) - x,
        min(ys[edge], ys[edge + 1]) - y,
        max(xs[edge], xs[edge + 1]) - x,
        max(ys[edge], ys[edge + 1]) - y,
    )


@njit(inline="always")
def _is_beyond(capsules: np.ndarray, capsule: int, bounds: tuple[float, float, float, float], distance: float) -> bool:
    """Whether x or y alone shows a capsule to be more than `distance` from the box `bounds`."""
    reach = capsules[capsule, 4] + distance
    return (
        (max(capsules[capsule, 0], capsules[capsule, 2]) + reach < bounds[0])
        | (max(capsules[capsule, 1], capsules[capsule, 3]) + reach < bounds[1])
        | (min(capsules[capsule, 0], capsules[capsule, 2]) - reach > bounds[2])
        | (min(capsules[capsule, 1], capsules[capsule, 3]) - reach > bounds[3])
    )


@njit
def _gap(xs: np.ndarray, ys: np.ndarray, edge: int, x: float, y: float, capsules: np.ndarray, capsule: int) -> float:
    """The distance from an edge to a capsule moved by x, y; zero or less if they meet. Points are complex numbers."""
    a = complex(xs[edge] - x, ys[edge] - y)
    b = complex(xs[edge + 1] - x, ys[edge + 1] - y)
    c = complex(capsules[capsule, 0], capsules[capsule, 1])
    d = complex(capsules[capsule, 2], capsules[capsule, 3])
    if _side(a, b, c) * _side(a, b, d) < 0 and _side(c, d, a) * _side(c, d, b) < 0:
        return 0.0
    squared = min(_squared_distance(a, b, c), _squared_distance(a, b, d))
    squared = min(squared, _squared_distance(c, d, a), _squared_distance(c, d, b))
    return np.sqrt(squared) - capsules[capsule, 4]


@njit
def _side(start: complex, end: complex, point: complex) -> float:
    """Positive if the point lies to the left of the line from `start` to `end`."""
    return ((end - start).conjugate() * (point - start)).imag


@njit
def _squared_distance(start: complex, end: complex, point: complex) -> float:
    """From a point to a segment."""
    along = end - start
    share = (along.conjugate() * (point - start)).real / max(along.real**2 + along.imag**2, 1e-30)
    apart = start + min(max(share, 0.0), 1.0) * along - point
    return apart.real**2 + apart.imag**2

"""The compiled loops of the applicability check: a simple polygon against upright boxes."""

import numpy as np
from numba import njit

_MOST_TRIES = 1_000_000
_STRIDE = 0.7548776662466927, 0.5698402909980532  # of Roberts's R2 sequence, which covers a square evenly
_AMPLE_CLEARANCE = 0.05  # poses with more are ranked by how far they reach behind the line


@njit(cache=True)
def first_interior_points(outline: np.ndarray, count: int) -> np.ndarray:
    """Evenly spread points inside the outline; fewer than `count` only for a hairline."""
    xs, ys = outline[:, 0].copy(), outline[:, 1].copy()
    left, bottom, width, height = xs.min(), ys.min(), np.ptp(xs), np.ptp(ys)
    points, found = np.empty((count, 2)), 0
    for number in range(_MOST_TRIES):
        x, y = left + width * ((0.5 + number * _STRIDE[0]) % 1), bottom + height * ((0.5 + number * _STRIDE[1]) % 1)
        if _contains(xs, ys, x, y):
            points[found] = x, y
            found += 1
            if found == count:
                break
    return points[:found]


@njit(cache=True)
def search_poses(
    outline: np.ndarray, points: np.ndarray, turns: np.ndarray, boxes: np.ndarray, depth: float, thorough: bool
) -> tuple[int, int, int]:
    """The point, mirror image and turn of a working pose, or -1s. The target is the origin, and the line y = -depth.

    The search ends at the first such pose, unless it is `thorough`: then it finds the one with the most clearance.
    """
    corners = len(outline)
    xs, ys = np.empty(corners + 1), np.empty(corners + 1)
    best, most_clearance, most_reach = (-1, -1, -1), -1.0, 0.0
    # For each point, the edge and the box that collided last, and so most likely do again a degree later.
    edge_of, box_of = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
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
                if len(boxes) and _edge_meets(xs, ys, edge_of[point], x, y, boxes, box_of[point]):
                    continue
                met_edge, met_box = _first_collision(xs, ys, x, y, boxes)
                if met_edge >= 0:
                    edge_of[point], box_of[point] = met_edge, met_box
                    continue
                if not thorough:
                    return point, mirrored, step
                clearance = _clearance(xs, ys, x, y, boxes, most_clearance)
                if (clearance, y - low) > (most_clearance, most_reach):
                    best, most_clearance, most_reach = (point, mirrored, step), clearance, y - low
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
            x0, y0, dx, dy = xs[edge], ys[edge], xs[edge + 1] - xs[edge], ys[edge + 1] - ys[edge]
            least = min(least, np.hypot(max(left - x0, x0 - right, 0.0), max(front - y0, y0 - back, 0.0)))
            for corner_x, corner_y in ((left, front), (right, front), (right, back), (left, back)):
                share = ((corner_x - x0) * dx + (corner_y - y0) * dy) / max(dx * dx + dy * dy, 1e-30)
                share = min(max(share, 0.0), 1.0)
                least = min(least, np.hypot(x0 + share * dx - corner_x, y0 + share * dy - corner_y))
            if least < to_beat:
                return least
    return least

"""Simple polygons: their area, and their division into convex pieces. Training needs these, so shapely is not used."""

from typing import NamedTuple

import numpy as np

_STRAIGHT = 1e-12  # m²; a corner whose triangle has less area is no corner

Corners = list[list[float]]


class AreaMoments(NamedTuple):
    """How a polygon's area lies."""

    area: float  # m², positive if its corners run anticlockwise
    centre: np.ndarray  # (2,), in metres
    covariance: np.ndarray  # (2, 2), the mean of r rᵀ about that centre, in m²


def area_moments(polygon: np.ndarray) -> AreaMoments:
    """Summed over the triangles (0, a, b) of the edges from a to b of a polygon (K, 2), by their signed areas."""
    a = polygon
    b = np.concatenate([polygon[1:], polygon[:1]])
    areas = (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    share = areas / areas.sum()
    centre = share @ (a + b) / 3
    covariance = sum((p.T * share) @ p for p in (a, b, a + b)) / 12 - np.outer(centre, centre)
    return AreaMoments(areas.sum(), centre, covariance)


def convex_pieces(polygon: np.ndarray) -> list[np.ndarray]:
    """A few convex polygons, each (corners, 2) and anticlockwise, that tile a polygon (K, 2).

    It is cut into triangles, which are then joined wherever that leaves them convex (Hertel and Mehlhorn, 1983).
    """
    corners: Corners = polygon.tolist()
    if sum(_turn(corners[0], corners[k], corners[k + 1]) for k in range(1, len(corners) - 1)) < 0:
        corners.reverse()
    ring = _without_straight_corners(corners, list(range(len(corners))))
    pieces = [ring] if _is_convex(corners, ring) else _joined(corners, _triangles(corners, ring))
    return [np.array([corners[k] for k in _without_straight_corners(corners, piece)]) for piece in pieces]


def _turn(a: list[float], b: list[float], c: list[float]) -> float:
    """Twice the area of a triangle, positive if the way from a through b to c turns left."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _turn_at(corners: Corners, ring: list[int], place: int) -> float:
    return _turn(corners[ring[place - 1]], corners[ring[place]], corners[ring[(place + 1) % len(ring)]])


def _is_convex(corners: Corners, ring: list[int]) -> bool:
    return all(_turn_at(corners, ring, place) > -_STRAIGHT for place in range(len(ring)))


def _without_straight_corners(corners: Corners, ring: list[int]) -> list[int]:
    ring = list(ring)
    for place in reversed(range(len(ring))):
        if len(ring) > 3 and abs(_turn_at(corners, ring, place)) < _STRAIGHT:
            del ring[place]
    return ring


def _triangles(corners: Corners, ring: list[int]) -> list[list[int]]:
    """By clipping ears: corners whose triangle holds no other corner."""
    triangles = []
    place = 0
    passed_over = 0
    while len(ring) > 3 and passed_over < len(ring):
        place %= len(ring)
        ear = [ring[place - 1], ring[place], ring[(place + 1) % len(ring)]]
        turn = _turn_at(corners, ring, place)
        # A fold through a notch leaves edges that run back along themselves, and so corners without area.
        is_empty = abs(turn) < _STRAIGHT
        if is_empty or (turn > 0 and not any(_holds(corners, ear, corners[k]) for k in ring)):
            triangles += [] if is_empty else [ear]
            ring = ring[:place] + ring[place + 1 :]
            passed_over = 0
        else:
            passed_over += 1
        place += 1
    if len(ring) > 3:
        raise ValueError("the outline crosses itself")
    return [*triangles, ring] if _turn_at(corners, ring, 0) > _STRAIGHT else triangles


def _holds(corners: Corners, triangle: list[int], point: list[float]) -> bool:
    """Whether a point lies in a triangle or on its rim, and is none of its corners."""
    a, b, c = corners[triangle[0]], corners[triangle[1]], corners[triangle[2]]
    is_within = _turn(c, a, point) > -_STRAIGHT and _turn(a, b, point) > -_STRAIGHT and _turn(b, c, point) > -_STRAIGHT
    return is_within and point not in (a, b, c)


def _joined(corners: Corners, triangles: list[list[int]]) -> list[list[int]]:
    piece_left_of = {edge: triangle for triangle in triangles for edge in _edges(triangle)}
    for start, end in list(piece_left_of):
        if (end, start) not in piece_left_of:
            continue
        union = _from(piece_left_of[start, end], end)[:-1] + _from(piece_left_of[end, start], start)[:-1]
        if _is_convex(corners, union):
            del piece_left_of[start, end], piece_left_of[end, start]
            piece_left_of.update(dict.fromkeys(_edges(union), union))
    return list({id(piece): piece for piece in piece_left_of.values()}.values())


def _edges(ring: list[int]) -> list[tuple[int, int]]:
    return list(zip(ring, ring[1:] + ring[:1], strict=True))


def _from(ring: list[int], first: int) -> list[int]:
    place = ring.index(first)
    return ring[place:] + ring[:place]

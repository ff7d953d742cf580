"""The features that a network reads of a polyflap in the pose that it has itself predicted: geometry, no mechanics.

Vectors are in the push's axes (x along the push, z up), and positions count from the polyflap's centre of mass.
Lengths are in multiples of UNIT. In the shapes, B is the batch and K the number of a plate's vertices. There are
two plates, and two tips: where the finger's tip is as a step begins, and where it will be as the step ends.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ....core.objects.finger import BALL_RADIUS, ROD_SHARE
from ....core.objects.polyflap import THICKNESS

UNIT = 0.05  # metres
FEATURE_COUNT = 118  # the width of what `sense` returns

_MILLIMETRE = 0.001 / UNIT
_HALF_THICKNESS = THICKNESS / 2 / UNIT
_BALL_RADIUS = BALL_RADIUS / UNIT
_ROD_RADIUS = ROD_SHARE * _BALL_RADIUS

# A feature tanh(distance / scale) resolves the distances that are smaller than its scale.
_GAP_SCALE = 5 * _MILLIMETRE
_EDGE_SCALE = 8 * _MILLIMETRE
_FEATURE_LIMIT = 5  # no feature is larger in size
_FAR_SQUARED = 25  # the squared distance that stands for no edge in the rod's way
_EPSILON = 1e-6  # keeps a length that divides from being zero
_EPSILON_SQUARED = 1e-12
_UPPER_TRIANGLE = [0, 1, 2, 4, 5, 8]  # of a flattened 3 × 3 matrix

_COMPASS = [(math.cos(eighth * math.pi / 4), math.sin(eighth * math.pi / 4)) for eighth in range(8)]
# The steeper a direction points down, the lower the part that it measures: all of the shape, its lower part,
# and the patch that it stands on.
_SUPPORT_DIRECTIONS = [(x, y, -steepness) for steepness in (0, 1, 10) for x, y in _COMPASS]


class Geometry(NamedTuple):
    """A batch of polyflaps as they lie at first. Each plate is the polygon halfway through its thickness."""

    polygons: Tensor  # (B, plate, K, 2), in the plate's coordinates u and v
    origins: Tensor  # (B, plate, 3), of those coordinates
    axes: Tensor  # (B, plate, 3, 3), whose rows are u, v and the plate's normal w
    inertia: Tensor  # (B, 3, 3), the inertia tensor divided by the mass, in UNIT²


class _Contact(NamedTuple):
    """Where a part of the finger comes nearest to the polyflap."""

    gap: Tensor  # (B, tip, 1), negative where they overlap
    lever: Tensor  # (B, tip, 3), from the centre of mass to the polyflap's nearest point
    normal: Tensor  # (B, tip, 3), the unit vector from the finger to that point


@torch.no_grad()
def sense(geometry: Geometry, rotation: Tensor, height: Tensor, tips: Tensor) -> Tensor:
    """Describe how the polyflaps stand to the finger and to the table.

    Args:
        geometry: The polyflaps as they lay at first.
        rotation: (B, 3, 3), how each has turned about its centre of mass since.
        height: (B, 1), of the centre of mass above the table, in UNIT.
        tips: (B, 2, 3), the finger's tip as the step begins and ends, from the centre of mass, in UNIT.

    Returns:
        (B, FEATURE_COUNT), in the order of `groups` below. Stored weights depend on that order.
    """
    origins = geometry.origins @ rotation.mT
    axes = geometry.axes @ rotation.mT[:, None]
    vertices = origins[:, :, None] + geometry.polygons @ axes[:, :, :2]  # (B, plate, K, 3)
    inertia = rotation @ geometry.inertia @ rotation.mT

    plate_features, ball = _ball_contact(geometry.polygons, origins, axes, tips)
    rod = _rod_contact(vertices, tips)
    finger = _where(ball.gap < rod.gap, ball, rod)

    groups = [
        plate_features,  # 50
        (finger.gap / _GAP_SCALE).tanh(),  # 2
        finger.lever,  # 6
        finger.normal,  # 6
        torch.linalg.cross(finger.lever, finger.normal),  # 6, the torque of a unit force
        (rod.gap / _GAP_SCALE).tanh(),  # 2
        torch.cat([rod.lever[..., 2:], rod.normal[..., :2]], dim=2),  # 6
        _table_features(vertices, axes, height),  # 30
        tips[:, 0, 2:] + height,  # 1, the tip's height above the table
        2 * inertia.flatten(1)[:, _UPPER_TRIANGLE],  # 6
        tips[:, 0],  # 3
    ]
    features = torch.cat([group.flatten(1) for group in groups], dim=1)
    return features.clamp(-_FEATURE_LIMIT, _FEATURE_LIMIT)


def _table_features(vertices: Tensor, axes: Tensor, height: Tensor) -> Tensor:
    """(B, 30): how far the solid reaches in each direction, where it stands, and how high it is.

    The reach along a direction d is the support function, max over the vertices p of d · (p − (0, 0, z_lowest)).
    The foot is the mean of the vertices with the weights softmax(−z / 1 mm), which picks the lowest ones.
    """
    plate_normals = axes[:, :, 2:]
    faces = [vertices + side * _HALF_THICKNESS * plate_normals for side in (-1, 1)]
    solid = torch.cat(faces, dim=2).flatten(1, 2)  # (B, 4 K, 3)
    lowest, highest = solid[..., 2].aminmax(dim=1, keepdim=True)

    grounded = solid - lowest[..., None] * solid.new_tensor([0, 0, 1])
    reach = (grounded @ solid.new_tensor(_SUPPORT_DIRECTIONS).T).amax(dim=1)

    foot_weights = (solid[..., 2] / -_MILLIMETRE).softmax(dim=1)
    foot = (foot_weights[:, None] @ solid)[:, 0]

    table_gap = height + lowest
    return torch.cat([reach, foot, highest, height, (table_gap / _GAP_SCALE).tanh()], dim=1)


def _ball_contact(polygons: Tensor, origins: Tensor, axes: Tensor, tips: Tensor) -> tuple[Tensor, _Contact]:
    """Features (B, plate, 25) of the ball against each plate, the nearer plate first; and its contact with the nearer.

    A plate is a prism, so its point nearest to the tip is found in two parts. In the plane, it is the tip's own
    (u, v) if that lies inside the polygon, and otherwise the nearest point of an edge. Across the plane, it is the
    tip's w, clamped to the plate's thickness.
    """
    local_tips = (tips[:, None] - origins[:, :, None]) @ axes.mT  # (B, plate, tip, 3), as u, v, w
    to_edge, edge_distance, inside = _nearest_edge(polygons, local_tips)
    w = local_tips[..., 2:]

    in_plane = to_edge * (1 - inside)
    across_plane = w.clamp(-_HALF_THICKNESS, _HALF_THICKNESS) - w
    to_plate = torch.cat([in_plane, across_plane], dim=3) @ axes  # (B, plate, tip, 3), in the push's axes
    distance = to_plate.norm(dim=3, keepdim=True)
    gap = distance - _BALL_RADIUS
    normal = to_plate / (distance + _EPSILON)

    inside_sign = 2 * inside - 1
    depth_in_polygon = inside_sign * edge_distance  # negative outside
    outwards = (inside_sign * to_edge / edge_distance) @ axes[:, :, :2]  # the nearest edge's outward normal
    side = w[:, :, :1].sign()  # the face that the finger comes from
    gap_to_face = side * w - _BALL_RADIUS - _HALF_THICKNESS
    tip_features = [
        gap,
        (gap / _GAP_SCALE).tanh(),
        gap_to_face,
        depth_in_polygon,
        (depth_in_polygon / _EDGE_SCALE).tanh(),
        outwards,
        normal,
    ]
    face_normal = side[:, :, 0] * axes[:, :, 2]
    features = torch.cat([torch.cat(tip_features, dim=3).flatten(2), face_normal], dim=2)
    first_plate_starts_nearer = gap[:, :1, :1, 0] <= gap[:, 1:, :1, 0]
    features = torch.where(first_plate_starts_nearer, features, features.flip(1))

    lever = tips[:, None] + to_plate
    first_plate = _Contact(gap[:, 0], lever[:, 0], normal[:, 0])
    second_plate = _Contact(gap[:, 1], lever[:, 1], normal[:, 1])
    return features, _where(first_plate.gap <= second_plate.gap, first_plate, second_plate)


def _nearest_edge(polygons: Tensor, local_tips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """In each plate's plane, the way from each tip to the polygon's outline.

    Seen from the tip, an edge is a + t d with 0 ≤ t ≤ 1. It comes nearest at t = clamp(−a · d / d · d, 0, 1).

    Returns:
        The offset (B, plate, tip, 2) to the outline's nearest point, its length (B, plate, tip, 1), and whether the
        tip lies inside the polygon (B, plate, tip, 1), as 1 or 0.
    """
    u, v = _seen_from(local_tips, polygons)  # (B, plate, tip, K)
    edges = polygons.roll(-1, 2) - polygons
    du, dv = edges[:, :, None].unbind(-1)

    t = (-(u * du + v * dv) / (du * du + dv * dv + _EPSILON_SQUARED)).clamp(0, 1)
    to_u = u + t * du
    to_v = v + t * dv
    squared_distance, nearest = (to_u * to_u + to_v * to_v).min(dim=3, keepdim=True)
    to_edge = torch.cat([to_u.gather(3, nearest), to_v.gather(3, nearest)], dim=3)

    # The even-odd rule: a ray along +u crosses the outline an odd number of times if it starts inside.
    straddles_ray = (v > 0) != (v + dv > 0)
    lies_ahead = (u * dv - v * du) * dv > 0
    inside = (straddles_ray & lies_ahead).sum(dim=3, keepdim=True) % 2
    return to_edge, squared_distance.sqrt() + _EPSILON, inside


def _rod_contact(vertices: Tensor, tips: Tensor) -> _Contact:
    """Between the upright rod and the horizontally nearest edge, of those parts of the edges that lie above the tip.

    The edges of `vertices` (B, plate, K, 3) are a + t d as in `_nearest_edge`, with t kept where z is not negative.
    """
    x, y, z = _seen_from(tips, vertices.flatten(1, 2))  # (B, tip, 2 K)
    edges = (vertices.roll(-1, 2) - vertices).flatten(1, 2)
    dx, dy, dz = edges[:, None].unbind(-1)

    t_at_tip_height = (-z / torch.where(dz != 0, dz, 1)).clamp(0, 1)
    least_t = t_at_tip_height * (z < 0)
    greatest_t = torch.where(z + dz < 0, t_at_tip_height, 1)
    t = (-(x * dx + y * dy) / (dx * dx + dy * dy + _EPSILON_SQUARED)).clamp(least_t, greatest_t)
    to_x = x + t * dx
    to_y = y + t * dy
    to_z = z + t * dz

    reaches_above_tip = (z > 0) | (z + dz > 0)
    squared_distances = torch.where(reaches_above_tip, to_x * to_x + to_y * to_y, _FAR_SQUARED)
    squared_distance, nearest = squared_distances.min(dim=2, keepdim=True)
    to_edge = torch.cat([to_x.gather(2, nearest), to_y.gather(2, nearest), to_z.gather(2, nearest)], dim=2)
    to_edge = to_edge * (squared_distance < _FAR_SQUARED)

    distance = squared_distance.sqrt()
    return _Contact(
        gap=distance - _ROD_RADIUS - _HALF_THICKNESS / 2,
        lever=tips + to_edge,
        normal=to_edge * to_edge.new_tensor([1, 1, 0]) / (distance + _EPSILON),
    )


def _where(condition: Tensor, first: _Contact, second: _Contact) -> _Contact:
    return _Contact(
        gap=torch.where(condition, first.gap, second.gap),
        lever=torch.where(condition, first.lever, second.lever),
        normal=torch.where(condition, first.normal, second.normal),
    )


def _seen_from(points: Tensor, vertices: Tensor) -> list[Tensor]:
    """For each coordinate of the vertices, vertex minus point: (..., points, vertices)."""
    return [vertices[..., None, :, axis] - points[..., axis, None] for axis in range(vertices.shape[-1])]

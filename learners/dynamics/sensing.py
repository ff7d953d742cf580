"""What a network is told about a polyflap in the pose that it has itself predicted: geometry, and no mechanics.

Everything is in the push's axes, about the centre of mass, and in units of UNIT.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.finger import BALL_RADIUS, ROD_RADIUS
from ...core.polyflap import THICKNESS

UNIT = 0.05  # metres
SENSES = 118
_MM = 0.001 / UNIT
_HALF, _BALL, _ROD = THICKNESS / 2 / UNIT, BALL_RADIUS / UNIT, ROD_RADIUS / UNIT
_AROUND = [(math.cos(turn * math.pi / 4), math.sin(turn * math.pi / 4)) for turn in range(8)]
# How far the shape reaches in each direction: all of it, its lower part, and the patch that it stands on.
_REACHES = [(x, y, -steepness) for steepness in (0, 1, 10) for x, y in _AROUND]


class Figure(NamedTuple):
    """A batch of polyflaps as they lie at first. Each plate is the polygon halfway through its thickness."""

    polygons: Tensor  # (B, 2, K, 2)
    origins: Tensor  # (B, 2, 3)
    axes: Tensor  # (B, 2, 3, 3), as rows
    spread: Tensor  # (B, 3, 3), the inertia over the mass


@torch.no_grad()
def sense(figure: Figure, rotation: Tensor, height: Tensor, tips: Tensor) -> Tensor:
    """(B, SENSES), turned by `rotation`, with the centre at `height` and the tip going between `tips` (B, 2, 3)."""
    origins, axes = figure.origins @ rotation.mT, figure.axes @ rotation.mT[:, None]
    vertices = origins[:, :, None] + figure.polygons @ axes[:, :, :2]
    plates, ball = _ball(figure.polygons, origins, axes, tips)
    rod = _rod(vertices, tips)
    gap, lever, normal = ball.where(ball[..., :1] < rod[..., :1], rod).split([1, 3, 3], dim=2)
    touch = [(gap / (5 * _MM)).tanh(), lever, normal, torch.linalg.cross(lever, normal)]

    solid = torch.cat([vertices + side * _HALF * axes[:, :, 2:] for side in (-1, 1)], dim=2).flatten(1, 2)
    lowest, highest = solid[..., 2].aminmax(dim=1, keepdim=True)
    reaches = ((solid - lowest[..., None] * solid.new_tensor([0, 0, 1])) @ solid.new_tensor(_REACHES).T).amax(dim=1)
    foot = ((solid[..., 2] / -_MM).softmax(dim=1)[:, None] @ solid)[:, 0]
    table = [reaches, foot, highest, height, ((height + lowest) / (5 * _MM)).tanh(), tips[:, 0, 2:] + height]
    spread = (rotation @ figure.spread @ rotation.mT).flatten(1)[:, [0, 1, 2, 4, 5, 8]]
    near_rod = [(rod[..., :1] / (5 * _MM)).tanh(), rod[..., 3:6]]
    parts = [plates, *touch, *near_rod, *table, 2 * spread, tips[:, 0]]
    return torch.cat([part.flatten(1) for part in parts], dim=1).clamp(-5, 5)


def _ball(polygons: Tensor, origins: Tensor, axes: Tensor, tips: Tensor) -> tuple[Tensor, Tensor]:
    """How each tip stands to each plate, the nearer plate first; and (B, 2, 7) its gap, lever and normal."""
    local = (tips[:, None] - origins[:, :, None]) @ axes.mT  # (B, plate, tip, 3)
    (u, v), (du, dv) = _from(polygons, local), (polygons.roll(-1, 2) - polygons)[:, :, None].unbind(-1)
    along = (-(u * du + v * dv) / (du * du + dv * dv + 1e-12)).clamp(0, 1)
    to_u, to_v = u + along * du, v + along * dv
    squared, edge = (to_u * to_u + to_v * to_v).min(dim=3, keepdim=True)
    to_edge, from_edge = torch.cat([to_u.gather(3, edge), to_v.gather(3, edge)], dim=3), squared.sqrt() + 1e-6
    crosses = ((v > 0) != (v + dv > 0)) & ((u * dv - v * du) * dv > 0)
    inside = crosses.sum(dim=3, keepdim=True) % 2
    w = local[..., 2:]
    offset = torch.cat([to_edge * (1 - inside), (w.clamp(-_HALF, _HALF) - w)], dim=3) @ axes
    distance = offset.norm(dim=3, keepdim=True)
    gap, normal, inward = distance - _BALL, offset / (distance + 1e-6), 2 * inside - 1
    side = w[:, :, :1].sign()  # where the finger comes from
    each = [
        gap,
        (gap / (5 * _MM)).tanh(),
        side * w - _BALL - _HALF,
        inward * from_edge,
        (inward * from_edge / (8 * _MM)).tanh(),
        (inward * to_edge / from_edge) @ axes[:, :, :2],
        normal,
    ]
    plates = torch.cat([torch.cat(each, dim=3).flatten(2), side[:, :, 0] * axes[:, :, 2]], dim=2)
    plates = plates.where(gap[:, :1, :1, 0] <= gap[:, 1:, :1, 0], plates.flip(1))
    touch = torch.cat([gap, tips[:, None] + offset, normal], dim=3)
    return plates, touch[:, 0].where(gap[:, 0] <= gap[:, 1], touch[:, 1])


def _rod(vertices: Tensor, tips: Tensor) -> Tensor:
    """For each tip (B, 2, 7): the gap, lever and normal between the rod and the nearest edge above the tip."""
    x, y, z = _from(vertices.flatten(1, 2), tips)
    dx, dy, dz = (vertices.roll(-1, 2) - vertices).flatten(1, 2)[:, None].unbind(-1)
    level = (-z / dz.where(dz != 0, 1)).clamp(0, 1)
    along = (-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)).clamp(level * (z < 0), level.where(z + dz < 0, 1))
    x, y, above = x + along * dx, y + along * dy, (z > 0) | (z + dz > 0)
    squared, edge = (x * x + y * y).where(above, 25).min(dim=2, keepdim=True)
    offset = torch.cat([each.gather(2, edge) for each in (x, y, z + along * dz)], dim=2) * (squared < 25)
    distance = squared.sqrt()
    return torch.cat(
        [distance - _ROD - _HALF / 2, tips + offset, offset * offset.new_tensor([1, 1, 0]) / (distance + 1e-6)], dim=2
    )


def _from(vertices: Tensor, points: Tensor) -> list[Tensor]:
    """Each coordinate (..., points, vertices) of the vertices, as seen from each point."""
    return [vertices[..., None, :, axis] - points[..., axis, None] for axis in range(vertices.shape[-1])]

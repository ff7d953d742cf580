"""Rollouts of the whole ensemble, in torch. Each member sees each push twice: as it is, and in a mirror."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .futures import Deviations
from .glimpses import HANDS
from .network import Batch, GeometricNetwork
from .quaternions import rotated

_PUSHES_AT_ONCE = 96  # of like length, so that few of their steps are void
_MEDIAN_ITERATIONS = 4
_MEDIAN_SOFTNESS = 0.001  # metres


class Views(NamedTuple):
    """N pushes in V views: each member's plain one, and then its mirrored one. Poses are as in `network.py`."""

    poses: Tensor  # (N, V, moments + 1, 7), with unit quaternions
    hidden: Tensor  # (N, V, T, width)
    growth: Tensor  # (N, V, T, K, 6), of the futures' deviations in each step, in metres and the world's axes
    context: Tensor  # (N, V, columns), from which the deviations' weights are drawn


def roll_out_views(
    members: Sequence[GeometricNetwork], pushes: Batch, beliefs: Tensor, step_counts: np.ndarray
) -> Views:
    """For N `pushes` with their `step_counts` (N,). The members' `beliefs` (N, members, BELIEF) replace theirs."""
    order = step_counts.argsort(kind="stable")
    total_steps = pushes.steps.shape[1]
    groups = []
    for rows in np.array_split(order, -(-len(order) // _PUSHES_AT_ONCE)):
        steps = max(int(step_counts[rows].max()), 1)
        batch = _in_both_hands(pushes, rows, steps)
        by_member = [
            _of_member(member, batch._replace(belief=belief), total_steps - steps)
            for member, belief in zip(members, beliefs[rows.repeat(len(HANDS))].unbind(dim=1), strict=True)
        ]
        by_view = [[array.unflatten(0, (-1, len(HANDS))) for array in arrays] for arrays in by_member]
        groups.append([torch.cat(arrays, dim=1) for arrays in zip(*by_view, strict=True)])
    return Views(*(torch.cat(arrays)[order.argsort()] for arrays in zip(*groups, strict=True)))


def median_of(poses: Tensor, radius: Tensor) -> Tensor:
    """(N, moments + 1, 7): the views' `poses`, weighted so that they end at their geometric median.

    Where most views agree that the object flips, it flips all the way. `radius` (N,) is the objects', in metres.
    """
    final = torch.cat([poses[:, :, -1, :3], 2 * radius[:, None, None] * poses[:, :, -1, 3:]], dim=2)
    weights = torch.full_like(final[..., :1], 1 / final.shape[1])
    for _ in range(_MEDIAN_ITERATIONS):  # Weiszfeld's
        from_median = final - (weights * final).sum(dim=1, keepdim=True)
        weights = (from_median.square().sum(dim=2, keepdim=True) + _MEDIAN_SOFTNESS**2).rsqrt()
        weights = weights / weights.sum(dim=1, keepdim=True)
    return (weights[..., None] * poses).sum(dim=1)


def at_moments(poses: Tensor, moments: Tensor) -> Tensor:
    """Poses (N, V, M, 7), interpolated at fractional `moments` (N, K): (N, V, K, 7)."""
    before = moments.detach().long().clamp(0, poses.shape[2] - 2)[:, None, :, None]
    earlier = poses.take_along_dim(before, dim=2)
    later = poses.take_along_dim(before + 1, dim=2)
    return with_unit_quaternions(torch.lerp(earlier, later, moments[:, None, :, None] - before))


def in_world(poses: Tensor, first_centre: Tensor, own_centre: Tensor) -> Tensor:
    """Poses (N, V, K, 7) of the object's own frame, from its centre (N, 3) in the world at first and in that frame."""
    quaternion = poses[..., 3:]
    position = poses[..., :3] + first_centre[:, None, None] - rotated(quaternion, own_centre[:, None, None])
    return torch.cat([position, quaternion], dim=-1)


def with_unit_quaternions(poses: Tensor) -> Tensor:
    quaternion = poses[..., 3:]
    return torch.cat([poses[..., :3], quaternion * quaternion.square().sum(dim=-1, keepdim=True).rsqrt()], dim=-1)


def _in_both_hands(pushes: Batch, rows: np.ndarray, steps: int) -> Batch:
    twice = rows.repeat(len(HANDS))
    return Batch(
        steps=pushes.steps[twice, :steps],
        first_quaternion=pushes.first_quaternion[twice],
        code=pushes.code[twice],
        belief=pushes.belief[twice],
        handedness=pushes.steps.new_tensor(HANDS).repeat(len(rows)),
        bodies=pushes.bodies[twice],
        shapes=pushes.shapes,
        shape_of=pushes.shape_of[twice],
    )


def _of_member(member: GeometricNetwork, batch: Batch, void_steps: int) -> list[Tensor]:
    """The fields of Views, without their axis of views."""
    rollout = member(batch)
    deviations: Deviations = member.futures(rollout.hidden, rollout.twists, batch.step_sizes)
    growth = member.motion_scale * deviations.growth @ batch.to_world()
    poses = with_unit_quaternions(rollout.poses)
    moments_per_step = (poses.shape[1] - 1) // batch.steps.shape[1]
    return [
        torch.cat([poses, poses[:, -1:].expand(-1, moments_per_step * void_steps, -1)], dim=1),
        nn.functional.pad(rollout.hidden, (0, 0, 0, void_steps)),
        nn.functional.pad(growth, (0, 0, 0, 0, 0, void_steps)),
        deviations.context,
    ]

"""The default network's training examples, and its loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....core.episodes import Episodes
from ....core.outcome import vertical_of
from ...devices import in_bfloat16
from ..normalisation import Scales
from ..optimiser import Circumstances
from . import steps
from .belief import LATENT, belief_of, true_evidence
from .futures import NOISE, energy_score
from .network import Batch, GeometricNetwork
from .quaternions import turn_between
from .scales import codes_of
from .steps import MOMENTS, centred_poses, packed_shapes, steps_of

_FINAL_WEIGHT = 0.4  # of the last pose, beside the mean over the push
_ENERGY_WEIGHT = 0.5
_EXPLAINING_WEIGHT = 1.5  # of each push of the context
_FUTURES = 8
_SOFTNESS = 0.02  # in units of the motion's scale; it gives the error a gradient at zero
_FUTURES_GRADIENT = 0.1  # the share of the energy score's gradient that reaches the LSTM
_STRANGER_SHARE = 0.1  # of the pushes are shown without their object's code, and as many without their place
_UPRIGHT = 0.9  # the cosine between a round object's axis and the vertical
_LEAST_ROWS_FOR_BFLOAT16 = 100  # in a batch; for fewer, converting costs more than it saves


class NearPushes(NamedTuple):
    """The examples of those pushes that come near their objects."""

    arrays: list[np.ndarray]  # as `loss` takes them
    comes_near: np.ndarray  # (N,), for all the pushes
    step_counts: np.ndarray  # for each example


def examples_of(episodes: Episodes, scales: Scales, is_oracle: bool) -> NearPushes:
    """A plain miss teaches nothing, and makes no example."""
    opening = episodes.opening()
    pushes = steps_of(opening, scales)
    true_poses = centred_poses(episodes, pushes.frame_of_moment[:, 1:], pushes.first_centre)
    # A round object's spin is learned while it stands. Once it rolls, nobody could tell how far.
    round_axis = np.zeros((len(episodes), 3)) if episodes.shapes is None else episodes.shapes.round_axis
    has_fallen = np.abs((vertical_of(episodes.pose[:, -1]) * round_axis).sum(axis=1)) < _UPRIGHT
    shapes, shape_of = packed_shapes(opening)
    facts = np.column_stack(
        [
            pushes.counts,
            codes_of(opening, scales["objects"]),
            np.full(len(episodes), 1 if episodes.are_endpoints else _FINAL_WEIGHT),
            round_axis * has_fallen[:, None],
            true_evidence(episodes)[..., LATENT] if is_oracle else np.zeros((len(episodes), LATENT)),
        ]
    )
    near = pushes.counts > 0
    arrays = [array[near] for array in (pushes.steps, pushes.first_quaternion, pushes.bodies, true_poses, facts)]
    return NearPushes([*arrays, shapes[shape_of[near]]], near, pushes.counts[near])


def loss(network: GeometricNetwork, arrays: list[Tensor], circumstances: Circumstances) -> Tensor:
    """(B,): the mean distance of each rollout from the truth, plus the energy score of its futures.

    A distance is the norm of a twist. Unlike its square, it picks one of two possible outcomes and does not blend
    them. Half the pushes are seen in a mirror, which is as true.
    """
    own_steps, first_quaternion, bodies, true_poses, facts, shapes, *context = arrays
    count = len(facts)
    step_counts, code, final_weight, spin_axis, physics = facts.split([1, 1, 1, 3, LATENT], dim=1)
    rng = circumstances.rng
    own_steps = own_steps[:, : int(step_counts.max())].clone()
    is_known = facts.new_tensor(rng.random((2, count)) >= _STRANGER_SHARE * network.training)
    own_steps[..., steps.INPUTS][..., steps.PLACE] *= is_known[0, :, None, None]
    belief, reader_loss = (
        _read_context(network, count, *context) if context else (nn.functional.pad(physics, (0, 1)), 0)
    )
    batch = Batch(
        steps=own_steps,
        first_quaternion=first_quaternion,
        code=(code[:, 0] * is_known[1]).long(),
        belief=belief,
        handedness=facts.new_tensor(rng.choice([-1, 1], count)),
        bodies=bodies.double().cpu().numpy(),
        shapes=shapes.double().cpu().numpy(),
        shape_of=np.arange(count),
    )
    noise = facts.new_tensor(rng.standard_normal((count, _FUTURES, NOISE)))
    with in_bfloat16(facts.device, circumstances.bfloat16 and count >= _LEAST_ROWS_FOR_BFLOAT16):
        rollout = network.for_training(batch)
        hidden = torch.lerp(rollout.hidden.detach(), rollout.hidden, _FUTURES_GRADIENT)
        deviations = network.futures(hidden, rollout.twists, batch.step_sizes)
        mixtures = network.futures.mixtures(deviations, noise).float()

    # Past a push's last step, its poses hold. A shorter one's row of true poses is padded.
    moments = torch.arange(MOMENTS * own_steps.shape[1], device=facts.device)
    held = torch.minimum(moments, MOMENTS * step_counts.long() - 1)
    true_poses = true_poses.take_along_dim(held[..., None], dim=1)
    poses = rollout.poses[:, 1:]
    turn = turn_between(poses[..., 3:], true_poses[..., 3:], spin_axis[:, None])
    error = torch.cat([true_poses[..., :3] - poses[..., :3], batch.radius[:, None, None] * turn], dim=2)
    error = error / network.motion_scales(error)[:, None, None]

    sizes = own_steps[..., steps.SIZES].flatten(1)
    weights = (1 - final_weight) * sizes / sizes.sum(dim=1, keepdim=True)
    weights[:, -1:] += final_weight
    distance = (weights * (error.square().sum(dim=2) + _SOFTNESS**2).sqrt()).sum(dim=1)

    # A whole future is one point to the energy score, so that its steps belong together.
    step_weights = weights.unflatten(1, (-1, MOMENTS)).sum(dim=2, keepdim=True).sqrt()
    paths = (deviations.growth.float() @ batch.to_world()).cumsum(dim=1) * step_weights[..., None]
    futures = mixtures @ paths.transpose(1, 2).flatten(2)
    true_deviation = error[:, MOMENTS - 1 :: MOMENTS].detach() * step_weights
    return distance + _ENERGY_WEIGHT * energy_score(futures, true_deviation.flatten(1)) + reader_loss


def _read_context(
    network: GeometricNetwork, count: int, glimpses: Tensor, is_read: Tensor, owners: Tensor
) -> tuple[Tensor, Tensor]:
    """From what `read_context` gives: each example's belief (count, BELIEF), and its reader's own loss (count,)."""
    assert network.reader is not None
    owners = owners.long()
    evidence = network.reader(glimpses) * is_read[:, None, None]
    summed = evidence.new_zeros(count, *evidence.shape[1:]).index_add(0, owners, evidence)
    unexplained = is_read * network.reader.unexplained(glimpses, belief_of(summed[owners] - evidence))
    return belief_of(summed), _EXPLAINING_WEIGHT * unexplained.new_zeros(count).index_add(0, owners, unexplained)

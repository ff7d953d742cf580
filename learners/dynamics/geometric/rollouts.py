"""From episodes to the ensemble's rollouts and futures, and back to frames in the world."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.stats import norm, qmc
from torch import Tensor

from ....core.episodes import Episodes
from ..dynamics import Rollouts
from ..normalisation import Scales
from . import sensing
from .belief import BELIEF, belief_of
from .ensemble import at_moments, in_world, median_of, roll_out_views
from .futures import NOISE, Deviations
from .glimpses import HANDS
from .network import Batch, GeometricNetwork
from .numerical import with_numerical_gradient
from .quaternions import turned
from .scales import codes_of
from .steps import MOMENTS, Steps, packed_shapes, steps_of


class GeometricRollouts(Rollouts):
    """The networks run only on the pushes that come near."""

    @torch.no_grad()
    def __init__(self, members: Sequence[GeometricNetwork], scales: Scales, opening: Episodes) -> None:
        super().__init__(opening, opening.pose.copy())
        self._members = members
        pushes = steps_of(opening, scales)
        self.may_move = pushes.counts > 0
        if not self.may_move.any():
            return
        self._pushes = Steps(*(array[self.may_move] for array in pushes))
        near = opening[self.may_move]
        self._batch = _as_batch(members[0], near, self._pushes, scales)
        self._moment_of_frame = self._batch.steps.new_tensor(self._pushes.moment_of_frame)
        self._views = roll_out_views(members, self._batch, _beliefs(members, near), self._pushes.counts)
        median = median_of(self._views.poses, self._batch.radius)
        self.pose = self._of_all_pushes(median[:, None], np.arange(opening.frames))[:, 0]

    @torch.no_grad()
    def futures(self, count: int, frames: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """Each is one view's rollout, plus a mixture of that view's deviations."""
        if not self.may_move.any():
            return np.empty((0, count, len(frames), 7))
        views = self._views
        pushes, view_count = views.poses.shape[:2]
        if rng is None:
            view_of = np.arange(count)[None] % view_count
            # The two views of a member get the same noise, so that a push and its mirror image are as uncertain.
            even = qmc.Halton(NOISE, rng=0).random(count)[np.arange(count) // len(HANDS)]
            noise = norm.ppf(even)[None]
        else:
            view_of = rng.integers(view_count, size=(pushes, count))
            noise = rng.standard_normal((pushes, count, NOISE))

        moments = self._moment_of_frame[:, frames]
        paths = self._share_of_steps(moments)[:, None] @ views.growth.flatten(3)  # (N, V, frames, K × 6)
        paths = paths.unflatten(3, views.growth.shape[3:]).transpose(2, 3).flatten(3)  # (N, V, K, frames × 6)
        twists = paths.new_zeros(pushes, count, paths.shape[3])
        for view in range(view_count):
            columns = np.flatnonzero((view_of == view).any(axis=0))
            deviations = Deviations(views.growth[:, view], views.context[:, view])
            head = self._members[view // len(HANDS)].futures
            mixtures = head.mixtures(deviations, paths.new_tensor(noise[:, columns]))
            twists[:, columns] += paths.new_tensor(view_of[:, columns, None] == view) * mixtures @ paths[:, view]
        twists = twists.unflatten(2, (len(frames), -1))

        rows = torch.as_tensor(view_of, device=paths.device)[..., None, None]
        poses = at_moments(views.poses, moments).take_along_dim(rows, dim=1)
        quaternion = turned(poses[..., 3:], twists[..., 3:] / self._batch.radius[:, None, None, None])
        return self._as_array(torch.cat([poses[..., :3] + twists[..., :3], quaternion], dim=3), frames)

    @torch.no_grad()
    def member_poses(self, frames: np.ndarray) -> np.ndarray:
        if not self.may_move.any():
            return np.repeat(self.pose[None, :, frames], len(HANDS) * len(self._members), axis=0)
        return self._of_all_pushes(self._views.poses, frames).swapaxes(0, 1)

    def states(self, frames: np.ndarray) -> np.ndarray:
        """In each of the two views, the members' last hidden layers side by side, as a mean over the steps so far."""
        width = len(self._members) * self._members[0].output.in_features
        states = np.zeros((len(HANDS), len(self.pose), len(frames), width), dtype=np.float32)
        if self.may_move.any():
            shares = self._share_of_steps(self._moment_of_frame[:, frames])
            means = (shares / shares.sum(dim=2, keepdim=True).clamp(min=1))[:, None] @ self._views.hidden
            by_hand = means.unflatten(1, (-1, len(HANDS))).permute(2, 0, 3, 1, 4).flatten(3)
            states[:, self.may_move] = by_hand.cpu().numpy()
        return states

    def _share_of_steps(self, moments: Tensor) -> Tensor:
        """(N, K, T): how much of each step has passed at these `moments` (N, K)."""
        starts = MOMENTS * torch.arange(self._batch.steps.shape[1], device=moments.device)
        lengths = (self._moment_of_frame[:, -1:] - starts).clamp(1e-6, MOMENTS)
        return ((moments[..., None] - starts) / lengths[:, None]).clamp(0, 1)

    def _of_all_pushes(self, poses: Tensor, frames: np.ndarray) -> np.ndarray:
        """(all N, V, K, 7) at some `frames` (K,), from poses (N, V, moments + 1, 7) of the pushes that come near."""
        everywhere = np.repeat(self.opening.pose[:, None, frames], poses.shape[1], axis=1).astype(float)
        everywhere[self.may_move] = self._as_array(at_moments(poses, self._moment_of_frame[:, frames]), frames)
        return everywhere

    def _as_array(self, poses: Tensor, frames: np.ndarray) -> np.ndarray:
        """In the world. Until the finger comes near, the first pose holds to its last digit."""
        array = _in_world(poses, self._pushes).double().cpu().numpy()
        is_still = self._pushes.moment_of_frame[:, None, frames, None] == 0
        np.copyto(array, self.opening.pose[self.may_move, None, :1], where=is_still)
        return array


def differentiable_poses(
    members: Sequence[GeometricNetwork], scales: Scales, planned: Episodes, commands: Tensor
) -> Tensor:
    """The rollouts (N, F, 7) of `planned` pushes, with gradients to their `commands` (N, 6)."""
    pushes = steps_of(planned, scales)
    step_count = pushes.steps.shape[1] + 1  # since a nudged push may need one more

    def flat_steps(nudged: np.ndarray) -> np.ndarray:
        steps = steps_of(replace(planned, command=nudged), scales, step_count)
        return np.hstack([steps.steps[:, :step_count].reshape(len(nudged), -1), steps.moment_of_frame])

    batch = _as_batch(members[0], planned, pushes, scales)
    flat = with_numerical_gradient(flat_steps, commands).to(batch.steps)
    batch = batch._replace(steps=flat[:, : -planned.frames].unflatten(1, (step_count, -1)))
    views = roll_out_views(members, batch, _beliefs(members, planned), pushes.counts)
    median = median_of(views.poses, batch.radius)
    return _in_world(at_moments(median[:, None], flat[:, -planned.frames :]), pushes)[:, 0].to(commands)


def _as_batch(network: GeometricNetwork, opening: Episodes, pushes: Steps, scales: Scales) -> Batch:
    like = network.output.weight
    shapes, shape_of = packed_shapes(opening)
    return Batch(
        steps=like.new_tensor(pushes.steps),
        first_quaternion=like.new_tensor(pushes.first_quaternion),
        code=torch.as_tensor(codes_of(opening, scales["objects"]), device=like.device),
        belief=like.new_zeros(len(opening), BELIEF),
        handedness=like.new_ones(len(opening)),
        bodies=pushes.bodies,
        shapes=shapes,
        shape_of=shape_of,
    )


def _beliefs(members: Sequence[GeometricNetwork], opening: Episodes) -> Tensor:
    """(N, members, BELIEF)."""
    beliefs = members[0].output.weight.new_zeros(len(opening), len(members), BELIEF)
    return beliefs if opening.evidence is None else beliefs + belief_of(beliefs.new_tensor(opening.evidence))


def _in_world(poses: Tensor, pushes: Steps) -> Tensor:
    own_centre = pushes.bodies[:, sensing.OWN_CENTRE : sensing.COVARIANCE]
    return in_world(poses, poses.new_tensor(pushes.first_centre), poses.new_tensor(own_centre))

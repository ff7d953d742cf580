"""The default predictor of whole pushes: an ensemble of LSTMs that never feed on their own output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...datasets.features import Normaliser
from ...datasets.folds import hold_out
from .baselines import no_motion, rigid_with_pusher
from .layers import SequenceNetwork, mean_distance, tensors_for
from .motion import MOTION, Body, push_axes
from .rollout_inputs import MIRRORED_MOTION, STRIDE, can_mirror, mirrored, rollout_inputs
from .training import Checkpoint, Schedule, descend

MEMBERS = 3
SCHEDULE = Schedule(epochs=120, batch=32, learning_rate=8e-3, weight_decay=0.05)


class RolloutPredictor:
    """Predicts each frame's motion away from an anchor: no motion, or moving rigidly with the pusher."""

    def __init__(self, normalisation: dict[str, Any]) -> None:
        self.normaliser = Normaliser.from_json(normalisation["inputs"])
        self.scale: float = normalisation["motion_scale"]
        self.anchor = rigid_with_pusher if normalisation["carried"] else no_motion
        inputs = len(self.normaliser.mean)
        self.networks = {f"rollout_{i}": SequenceNetwork(inputs, STRIDE * MOTION) for i in range(MEMBERS)}

    @staticmethod
    def measure(episodes: Episodes) -> dict[str, Any]:
        """The normalisation, with the anchor that lies nearer to these training episodes."""
        body, axes = Body.of(episodes.polyflap), push_axes(episodes)
        still, carried = (
            np.linalg.norm(body.motion(anchor(episodes).pose, episodes.pose, axes), axis=-1).mean()
            for anchor in (no_motion, rigid_with_pusher)
        )
        is_carried = bool(episodes.polyflap is None and carried < still)
        return {
            "inputs": Normaliser.fit(np.concatenate([rollout_inputs(v).steps for v in _views(episodes)])).to_json(),
            "motion_scale": max(float(carried if is_carried else still), 1e-4),
            "carried": is_carried,
        }

    def fit(self, name: str, episodes: Episodes, epochs: int | None, seed: int) -> list[Checkpoint]:
        """Train one member. Each holds out other episodes, so that together they learn from all."""
        member, network = list(self.networks).index(name), self.networks[name]
        examples, groups = self.examples(episodes)
        return descend(
            network,
            rollout_loss,
            tensors_for(network, *examples),
            hold_out(groups, seed, member),
            SCHEDULE.sized(len(episodes), epochs),
            np.random.default_rng([seed, member]),
        )

    def examples(self, episodes: Episodes) -> tuple[list[np.ndarray], np.ndarray]:
        """The arguments of `rollout_loss`, and the group of each row. Plain misses teach nothing."""
        parts = []
        for view in (view for chunk in episodes.chunks() for view in _views(chunk)):
            steps, may_move = rollout_inputs(view)
            target = Body.of(view.polyflap).motion(self.anchor(view).pose, view.pose, push_axes(view))
            arrays = (self.normaliser.apply(steps), may_move, target / self.scale)
            parts.append([*(array.astype(np.float32) for array in arrays), view.group])
        *arrays, groups = map(np.concatenate, zip(*parts, strict=True))
        near = arrays[1].any(axis=1)
        kept = near if len(set(groups[near])) > 1 else slice(None)
        return [array[kept] for array in arrays], groups[kept]

    @torch.no_grad()
    def opinions(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """Each member's motions, of the push and of its mirror image: (opinions, N, F, 6), in metres.

        With them come the members' last hidden layers, side by side: (images, N, D), zero for a plain miss.
        """
        motions, layers = [], []
        for view, signs in zip(_views(episodes), (1, MIRRORED_MOTION), strict=False):
            steps, may_move = rollout_inputs(view)
            inputs, ends = self.normaliser.apply(steps), []
            for member in self.networks.values():
                hidden = member.hidden(*tensors_for(member, inputs))
                frames = _frames(member.head[-1](hidden), *tensors_for(member, may_move))
                motions.append(signs * self.scale * frames.double().cpu().numpy())
                ends.append(hidden[:, -1].cpu().numpy() * may_move[:, -1:])
            layers.append(np.hstack(ends))
        return np.array(motions), np.array(layers)

    def roll_out(self, episodes: Episodes) -> np.ndarray:
        motion = np.median(self.opinions(episodes)[0], axis=0)
        return Body.of(episodes.polyflap).moved(self.anchor(episodes).pose, motion, push_axes(episodes))


def rollout_loss(member: nn.Module, steps: Tensor, may_move: Tensor, target: Tensor) -> Tensor:
    return mean_distance(_frames(member(steps), may_move) - target)


def _frames(answers: Tensor, may_move: Tensor) -> Tensor:
    return answers.reshape(len(answers), -1, MOTION)[:, : may_move.shape[1]] * may_move[..., None]


def _views(episodes: Episodes) -> list[Episodes]:
    return [episodes, mirrored(episodes)] if can_mirror(episodes) else [episodes]

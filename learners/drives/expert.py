"""A region's own small LSTM, which knows commands but no shape."""

import numpy as np
import torch
from torch import Tensor, nn

from ..devices import seeded_weights
from ..dynamics.layers import SequenceNetwork, mean_distance, tensors_for
from ..dynamics.motion import MOTION
from ..dynamics.training import Schedule, practise

_MOMENTS = np.linspace(0, 1, 8)[1:]  # of an episode, at which the motion is predicted
_MOTION_SCALE = 0.05
_STEPS = 40
_SCHEDULE = Schedule(epochs=1, batch=32, learning_rate=1e-2, weight_decay=0.05)


class Expert:
    def __init__(self, inputs: int, seed: int) -> None:
        with seeded_weights(seed):
            self.network = SequenceNetwork(inputs + 1, MOTION, cells=32)

    @torch.no_grad()
    def errors(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """Of the final motion, in metres, for commands as points (N, D) and their motions (N, frames, 6)."""
        inputs, targets = tensors_for(self.network, *self._examples(points, motion))
        return _MOTION_SCALE * (self.network(inputs) - targets)[:, -1].norm(dim=-1).numpy()

    def learn(self, points: np.ndarray, motion: np.ndarray, rng: np.random.Generator) -> None:
        practise(self.network, _loss, self._examples(points, motion), _STEPS, _SCHEDULE, rng)

    def _examples(self, points: np.ndarray, motion: np.ndarray) -> list[np.ndarray]:
        inputs = np.dstack([np.repeat(points[:, None], len(_MOMENTS), axis=1), np.tile(_MOMENTS, (len(points), 1))])
        frames = np.round(_MOMENTS * (motion.shape[1] - 1)).astype(int)
        return [inputs, motion[:, frames] / _MOTION_SCALE]


def _loss(network: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    return mean_distance(network(inputs) - targets)

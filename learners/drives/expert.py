"""The small LSTM of one region, which knows commands but no shape."""

import numpy as np
import torch
from torch import Tensor, nn

from ..devices import seeded_weights
from ..dynamics.examples import Examples
from ..dynamics.layers import SequenceNetwork, mean_distance, tensors_for
from ..dynamics.motion import MOTION
from ..dynamics.optimiser import Circumstances
from ..dynamics.schedule import Schedule
from ..dynamics.training import practise

_PHASES = np.linspace(0, 1, 8)[1:]  # shares of an episode, at which the motion is predicted
_MOTION_SCALE = 0.05  # m
_CELLS = 32
_GRADIENT_STEPS = 40  # in each call of `learn`
_SCHEDULE = Schedule(epochs=1, batch_size=32, learning_rate=1e-2, weight_decay=0.05)


class Expert:
    """Predicts motions (N, frames, 6), in metres, from commands as points (N, `inputs`) of a CommandSpace."""

    def __init__(self, inputs: int, seed: int) -> None:
        with seeded_weights(seed):
            self.network = SequenceNetwork(inputs + 1, MOTION, cells=_CELLS)  # the phase is an input too

    @torch.no_grad()
    def errors(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """Its errors (N,) on the final motion, in metres."""
        inputs, targets = tensors_for(self.network, *_examples(points, motion))
        final_residuals = (self.network(inputs) - targets)[:, -1]
        return _MOTION_SCALE * final_residuals.norm(dim=-1).numpy()

    def learn(self, points: np.ndarray, motion: np.ndarray, rng: np.random.Generator) -> None:
        """Take a fixed number of gradient steps, on batches that `rng` draws."""
        examples = Examples()
        examples.add(_examples(points, motion))
        practise([self.network], _loss, examples, _GRADIENT_STEPS, _SCHEDULE, rng)


def _examples(points: np.ndarray, motion: np.ndarray) -> list[np.ndarray]:
    """The network's inputs (N, phases, D + 1) and targets (N, phases, 6)."""
    repeated_points = np.repeat(points[:, None], len(_PHASES), axis=1)
    phases = np.tile(_PHASES, (len(points), 1))
    frames = np.round(_PHASES * (motion.shape[1] - 1)).astype(int)
    return [np.dstack([repeated_points, phases]), motion[:, frames] / _MOTION_SCALE]


def _loss(network: nn.Module, batch: list[Tensor], _: Circumstances) -> Tensor:
    inputs, targets = batch
    return mean_distance(network(inputs) - targets)

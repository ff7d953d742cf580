"""Two published drives, as baselines."""

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from ..devices import seeded_weights
from ..dynamics.layers import matrices_of, tensors_for
from ..dynamics.motion import MOTION
from .drive import Drive, Forecaster, History
from .neighbourhood import CommandSpace

_WIDTH = 64
_OUTPUTS = 32
_MOTION_SCALE = 0.05  # m
_GRADIENT_STEPS = 8  # for each new push
_BATCH_SIZE = 64
_LEARNING_RATE = 0.003


class RandomNetworkDistillation(Drive):
    """Burda, Edwards, Storkey and Klimov's: the pushes on which a network has not yet learned to copy a random one.

    They score the observation that follows an action. So both networks see a push with its final motion: the true
    one in training, and the learner's forecast in choosing.
    """

    def __init__(self) -> None:
        self._space: CommandSpace | None = None  # fixed by the first candidates
        self._pushes_seen = 0

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if self._space is None:
            self._space = CommandSpace(candidates)
            with seeded_weights(int(rng.integers(2**32))):
                self._target = _network(self._space.dimensions + MOTION, hidden_layers=2).requires_grad_(False)
                self._predictor = _network(self._space.dimensions + MOTION, hidden_layers=3)
            self._optimiser = torch.optim.Adam(self._predictor.parameters(), _LEARNING_RATE, fused=True)
        if not len(history):
            return rng.choice(len(candidates), count, replace=False)

        experienced = self._observations(history.commands, history.motion[:, -1])
        for _ in range(_GRADIENT_STEPS * (len(history) - self._pushes_seen)):
            self._optimiser.zero_grad()
            self._errors(experienced[rng.integers(len(history), size=_BATCH_SIZE)]).mean().backward()
            self._optimiser.step()
        self._pushes_seen = len(history)
        with torch.no_grad():
            novelty = self._errors(self._observations(candidates, forecast(candidates).motion))
        return np.argsort(-novelty.numpy())[:count]

    def _observations(self, commands: np.ndarray, final_motions: np.ndarray) -> Tensor:
        assert self._space is not None
        return tensors_for(self._target, np.hstack([self._space.points(commands), final_motions / _MOTION_SCALE]))[0]

    def _errors(self, observations: Tensor) -> Tensor:
        return (self._predictor(observations) - self._target(observations)).square().mean(dim=1)


def _network(inputs: int, hidden_layers: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for number in range(hidden_layers):
        layers += [nn.Linear(_WIDTH if number else inputs, _WIDTH), nn.LeakyReLU()]
    network = nn.Sequential(*layers, nn.Linear(_WIDTH, _OUTPUTS))
    for weights in matrices_of(network):
        nn.init.orthogonal_(weights, gain=2**0.5)
    return network


class LargestCluster(Drive):
    """Holzmüller, Zaverkin, Kästner and Steinwart's LCMD, largest cluster maximum distance, on the last layer's kernel.

    Each candidate belongs to the nearest push that has been made or picked. A cluster's size is its sum of squared
    distances. Each pick is the candidate of the largest cluster that lies farthest from its centre.
    """

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        points = forecast(candidates).embedding[0]
        # All plain misses lie at zero, and are known without being tried.
        centres = np.vstack([np.zeros_like(points[:1]), forecast(history.commands).embedding[0]])
        to_centres = cdist(points, centres, "sqeuclidean")
        cluster = to_centres.argmin(axis=1)
        squared_distance = to_centres.min(axis=1)

        picks = []
        for number in range(len(centres), len(centres) + count):
            if not squared_distance.any():  # the learner tells no others apart
                return np.array(picks) if picks else rng.choice(len(candidates), count, replace=False)
            largest = np.bincount(cluster, weights=squared_distance).argmax()
            picks.append(int((squared_distance * (cluster == largest)).argmax()))
            to_pick = cdist(points, points[picks[-1:]], "sqeuclidean")[:, 0]
            cluster[to_pick < squared_distance] = number
            squared_distance = np.minimum(squared_distance, to_pick)
        return np.array(picks)

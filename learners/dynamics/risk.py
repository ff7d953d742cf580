"""A small network that learns the distribution of a rollout's final error from how the rollout looks.

The error has two humps where a push may or may not flip the polyflap, which a linear model cannot see.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, MixtureSameFamily, Normal

from ...datasets.features import Normaliser
from ..devices import one_thread, seeded_weights
from .training import Schedule, practise

_RADII = np.geomspace(0.0004, 0.3, 90)  # metres
_TYPICAL = 0.007
_KEPT = 0.8  # by dropout
_STEPS, _SCHEDULE = 1500, Schedule(epochs=0, batch=128, learning_rate=3e-3, weight_decay=0.3)
# The least mean radius would give up on the least sure pushes. None gets less than this share, up to the ceiling.
_LEAST_COVERAGE, _CEILING = 0.7, 0.93


def learn_risk(
    traits: np.ndarray, error: np.ndarray, held_traits: np.ndarray, held_error: np.ndarray, coverage: float
) -> dict[str, Any]:
    """Learn from training pushes, and set the price of a miss at which `coverage` of the held-out ones are inside."""
    normaliser = Normaliser.fit(traits)
    network = _network(traits.shape[1])
    examples = [normaliser.apply(traits), np.log(error / _TYPICAL)]
    with one_thread():
        practise(network, _surprise, examples, _STEPS, _SCHEDULE, np.random.default_rng(0))
    weights = {name: tensor.tolist() for name, tensor in network.state_dict().items()}
    risk = {"traits": normaliser.to_json(), "weights": weights, "ceiling": float(np.quantile(held_error, _CEILING))}
    inside, prices = _chance_inside(held_traits, risk), np.geomspace(0.005, 5, 200)
    covered = np.array([(held_error <= _cheapest(inside, price, risk["ceiling"])).mean() for price in prices])
    return risk | {"price": float(prices[np.abs(covered - coverage).argmin()])}


def final_radius(traits: np.ndarray, risk: dict[str, Any]) -> np.ndarray:
    return _cheapest(_chance_inside(traits, risk), risk["price"], risk["ceiling"])


def _cheapest(inside: np.ndarray, price: float, ceiling: float) -> np.ndarray:
    least = _RADII[(inside[:, :-1] < _LEAST_COVERAGE).sum(axis=1)]
    return np.maximum(_RADII[(price * inside - _RADII).argmax(axis=1)], np.minimum(least, ceiling))


@torch.no_grad()
def _chance_inside(traits: np.ndarray, risk: dict[str, Any]) -> np.ndarray:
    """(N, radii)."""
    with one_thread():
        network = _network(traits.shape[1]).eval()
        network.load_state_dict({name: torch.tensor(values) for name, values in risk["weights"].items()})
        inputs = torch.tensor(Normaliser.from_json(risk["traits"]).apply(traits)).float()
        return _mixture(network(inputs)).cdf(torch.tensor(np.log(_RADII / _TYPICAL)).float()[:, None]).T.numpy()


def _network(inputs: int) -> nn.Module:
    with seeded_weights(0) as generator:
        return nn.Sequential(nn.Linear(inputs, 64), nn.SiLU(), _Dropout(generator), nn.Linear(64, 9))


class _Dropout(nn.Module):
    """Torch's own draws from the generator that all threads share."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * (torch.empty_like(values).bernoulli_(_KEPT, generator=self._generator) / _KEPT)


def _mixture(answer: Tensor) -> MixtureSameFamily:
    share, mean, spread = answer.chunk(3, dim=1)
    return MixtureSameFamily(
        Categorical(logits=share), Normal(mean + torch.tensor([-1, 0, 2]), 0.1 + 0.6 * spread.exp())
    )


def _surprise(network: nn.Module, traits: Tensor, log_error: Tensor) -> Tensor:
    return -_mixture(network(traits)).log_prob(log_error).mean()

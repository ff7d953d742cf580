"""A mixture density network that learns the distribution of a rollout's final error from how the rollout looks.

The error has two modes where a push may or may not flip the object, which a linear model cannot see. Each push
then gets the radius r that maximises price × P(error ≤ r) − r, which for a given coverage makes the mean radius least.
"""

from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, MixtureSameFamily, Normal

from ...datasets.features import Normaliser
from ..devices import one_thread, seeded_weights
from .normalisation import StoredNormaliser
from .training import Schedule, practise

_RADII = np.geomspace(0.0004, 0.3, 90)  # metres, the candidates
_PRICES = np.geomspace(0.005, 5, 200)  # metres, likewise
# The least mean radius would give up on the least sure pushes. So each push's radius covers at least the first
# share of its own distribution, unless it would then exceed the second quantile of all held-out errors.
_LEAST_COVERAGE = 0.7
_CEILING_QUANTILE = 0.93

# The mixture is of three normal distributions over log(error / _TYPICAL_ERROR).
_TYPICAL_ERROR = 0.007  # metres
_COMPONENT_MEANS = [-1, 0, 2]  # for an output of 0
_LEAST_DEVIATION = 0.1
_DEVIATION_SCALE = 0.6

_LAYER_WIDTH = 64
_KEEP_PROBABILITY = 0.8  # of dropout
_STEPS = 1500
_SCHEDULE = Schedule(epochs=0, batch=128, learning_rate=3e-3, weight_decay=0.3)


class RiskModel(TypedDict):
    """The `risk` in a model's calibration."""

    traits: StoredNormaliser  # of the features
    weights: dict[str, list[Any]]  # the network's tensors, as nested lists
    ceiling: float  # metres, up to which a radius is raised to reach _LEAST_COVERAGE
    price: float  # metres of radius that covering a push is worth


def learn_risk(
    features: np.ndarray, error: np.ndarray, held_features: np.ndarray, held_error: np.ndarray, coverage: float
) -> RiskModel:
    """Train the network on training pushes, and choose the price on held-out ones.

    Args:
        features: (N, R), of the training pushes.
        error: (N,), their final errors in metres, all above zero.
        held_features: (H, R), of the held-out pushes.
        held_error: (H,), their final errors in metres.
        coverage: The share of the held-out errors that are to lie within their radii.
    """
    normaliser = Normaliser.fit(features)
    network = _new_network(features.shape[1])
    examples = [normaliser.apply(features), np.log(error / _TYPICAL_ERROR)]
    with one_thread():
        practise(network, _negative_log_likelihood, examples, _STEPS, _SCHEDULE, np.random.default_rng(0))
    weights = {name: tensor.tolist() for name, tensor in network.state_dict().items()}

    ceiling = float(np.quantile(held_error, _CEILING_QUANTILE))
    cdf = _error_cdf(normaliser.apply(held_features), weights)
    coverages = np.array([(held_error <= _best_radius(cdf, price, ceiling)).mean() for price in _PRICES])
    price = float(_PRICES[np.abs(coverages - coverage).argmin()])
    return RiskModel(traits=normaliser.to_json(), weights=weights, ceiling=ceiling, price=price)


def final_radius(features: np.ndarray, risk: RiskModel) -> np.ndarray:
    """(N,), in metres: the last frame's radius for pushes with these `features` (N, R)."""
    cdf = _error_cdf(Normaliser.from_json(risk["traits"]).apply(features), risk["weights"])
    return _best_radius(cdf, risk["price"], risk["ceiling"])


def _best_radius(cdf: np.ndarray, price: float, ceiling: float) -> np.ndarray:
    most_profitable = _RADII[(price * cdf - _RADII).argmax(axis=1)]
    least_allowed = _RADII[(cdf[:, :-1] < _LEAST_COVERAGE).sum(axis=1)]
    return np.maximum(most_profitable, np.minimum(least_allowed, ceiling))


@torch.no_grad()
def _error_cdf(normalised_features: np.ndarray, weights: dict[str, list[Any]]) -> np.ndarray:
    """(N, radii), P(error ≤ r) for each r of _RADII."""
    with one_thread():
        network = _new_network(normalised_features.shape[1]).eval()
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        mixture = _mixture(network(torch.tensor(normalised_features).float()))
        log_radii = torch.tensor(np.log(_RADII / _TYPICAL_ERROR)).float()
        return mixture.cdf(log_radii[:, None]).T.numpy()


def _new_network(inputs: int) -> nn.Module:
    outputs = 3 * len(_COMPONENT_MEANS)  # a weight, a mean and a deviation for each
    with seeded_weights(0) as generator:
        return nn.Sequential(
            nn.Linear(inputs, _LAYER_WIDTH), nn.SiLU(), _Dropout(generator), nn.Linear(_LAYER_WIDTH, outputs)
        )


class _Dropout(nn.Module):
    """Dropout with a generator of its own. Torch's draws from the one that all threads share."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = torch.empty_like(values).bernoulli_(_KEEP_PROBABILITY, generator=self._generator)
        return values * (kept / _KEEP_PROBABILITY)


def _mixture(outputs: Tensor) -> MixtureSameFamily:
    logits, mean_shifts, log_deviations = outputs.chunk(3, dim=1)
    shares = Categorical(logits=logits)
    means = mean_shifts + torch.tensor(_COMPONENT_MEANS)
    deviations = _LEAST_DEVIATION + _DEVIATION_SCALE * log_deviations.exp()
    return MixtureSameFamily(shares, Normal(means, deviations))


def _negative_log_likelihood(network: nn.Module, features: Tensor, log_error: Tensor) -> Tensor:
    return -_mixture(network(features)).log_prob(log_error).mean()

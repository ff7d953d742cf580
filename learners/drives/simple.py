"""The drives that score each candidate on its own."""

import numpy as np

from .drive import Drive, Forecaster, History
from .neighbourhood import nearest_neighbours

_MASTERY_NEIGHBOURS = 5
_MASTERY_EXPONENT = -2
_ERROR_FLOOR = 0.001  # m; errors below the noise on a push are all alike

_SURPRISE_NEIGHBOURS = 3
_SURPRISE_EXPONENT = 2
_DISAGREEMENT_FLOOR = 0.005  # m
_SURPRISE_FLOOR = 0.1

_REWARD_NEIGHBOURS = 5
_PRIOR_WEIGHT = 0.2  # of a reward of zero, where a rated push at the same place weighs 1
_INVERSE_TEMPERATURE = 5


class Random(Drive):
    """Pushes drawn uniformly."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.choice(len(candidates), count, replace=False)


class Novelty(Drive):
    """The pushes on which the ensemble disagrees most."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        tie_breaks = rng.random(len(candidates))  # an untrained ensemble agrees on everything
        return np.lexsort([tie_breaks, -forecast(candidates).disagreement])[:count]


class Mastery(Drive):
    """Pushes like those that were predicted well: p ∝ 1 / error², with the mean error of the nearest pushes."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), count, replace=False)
        neighbours = nearest_neighbours(candidates, history.commands, _MASTERY_NEIGHBOURS)
        expected_error = history.error[neighbours.indices].mean(axis=1)
        return _weighted_sample(_MASTERY_EXPONENT * np.log(expected_error + _ERROR_FLOOR), count, rng)


class Surprise(Drive):
    """Pushes near those whose error was many times the ensemble's disagreement: p ∝ (error / disagreement)²."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), count, replace=False)
        surprise = history.error / (history.disagreement + _DISAGREEMENT_FLOOR)
        # As pushes gather about a surprise and no longer surprise, they take its place among the nearest.
        neighbours = nearest_neighbours(candidates, history.commands, _SURPRISE_NEIGHBOURS)
        expected_surprise = surprise[neighbours.indices].mean(axis=1)
        return _weighted_sample(_SURPRISE_EXPONENT * np.log(expected_surprise + _SURPRISE_FLOOR), count, rng)


class Interactive(Drive):
    """Pushes like those that a teacher rewarded: a softmax of the kernel-weighted reward of the nearest pushes.

    It chooses one push at a time, so that every answer counts at once.
    """

    asks_for_rewards = True

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), 1)
        neighbours = nearest_neighbours(candidates, history.commands, _REWARD_NEIGHBOURS)
        weights = np.exp(-np.square(neighbours.distances))
        rewards = history.reward[neighbours.indices]
        # Far from all that was rated, the expected reward falls to zero, which is better than a punishment.
        expected_reward = (weights * rewards).sum(axis=1) / (weights.sum(axis=1) + _PRIOR_WEIGHT)
        return _weighted_sample(_INVERSE_TEMPERATURE * expected_reward, 1, rng)


def _weighted_sample(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct indices, each drawn in proportion to its weight, by the Gumbel-top-k trick."""
    perturbed = log_weights + rng.gumbel(size=len(log_weights))
    return np.argsort(-perturbed)[:count]

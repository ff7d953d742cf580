"""The drives that score each candidate on its own."""

import numpy as np

from .drive import Drive, Forecaster, History
from .neighbourhood import draw, nearest

_MILLIMETRE = 0.001  # errors below the noise on a push are all alike


class Random(Drive):
    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.choice(len(candidates), count, replace=False)


class Novelty(Drive):
    """The pushes on which the ensemble disagrees most."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        # An untrained ensemble agrees on everything, so ties must fall at random.
        return np.lexsort([rng.random(len(candidates)), -forecast(candidates).disagreement])[:count]


class Mastery(Drive):
    """Pushes like those that were predicted well."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), count, replace=False)
        expected = history.error[nearest(candidates, history.commands, 5)[1]].mean(axis=1)
        return draw(-2 * np.log(expected + _MILLIMETRE), count, rng)


class Surprise(Drive):
    """Pushes near those whose error was many times the ensemble's disagreement."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), count, replace=False)
        # As pushes gather about a surprise and no longer surprise, they take its place among the nearest.
        surprise = history.error / (history.disagreement + 5 * _MILLIMETRE)
        return draw(2 * np.log(surprise[nearest(candidates, history.commands, 3)[1]].mean(axis=1) + 0.1), count, rng)


class Interactive(Drive):
    """Pushes like those that a teacher rewarded. It chooses one at a time, so that every answer counts at once."""

    asks_for_rewards = True

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if not len(history):
            return rng.choice(len(candidates), 1)
        distances, indices = nearest(candidates, history.commands, 5)
        weights = np.exp(-np.square(distances))
        # Far from all that was rated, the expected reward falls to zero, which is better than a punishment.
        expected = (weights * history.reward[indices]).sum(axis=1) / (weights.sum(axis=1) + 0.2)
        return draw(5 * expected, 1, rng)

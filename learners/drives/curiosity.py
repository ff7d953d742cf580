"""Our drive: cover what the learner tells apart, except where it cannot be learned."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from .drive import Drive, Forecaster, History
from .neighbourhood import CommandSpace

_DISAGREEMENT_FLOOR = 0.002  # m

# The ridge regression of the log error on radial basis functions of the command.
_MIN_PUSHES = 10
_BASIS_COUNT = 150
_BASIS_WIDTH = 1.2  # in standard deviations of the candidates
_RIDGE_PENALTY = 2.0
_ERROR_FLOOR = 0.001  # m
_TIME_OFFSET = 25  # pushes, added under the logarithm of the trend in time
# A large column needs only a small weight, so the penalty barely holds back the intercept and the trend.
_INTERCEPT_SCALE = 10
_TREND_SCALE = 2

# From the fitted error to a weight.
_TYPICAL_QUANTILE = 0.3  # a low one, since noise may cover over half of the pushes that touch
_NOISE_RATIO = 2.0  # over the typical error
_TEMPERATURE = 0.15  # in log error
_MIN_LEARNABILITY = 0.02


class Curiosity(Drive):
    """Greedy facility location in the learner's embedding, weighted by learnability.

    Each pick is the candidate j with the largest

        gain(j) = w(j) Σ_i w(i) √s(i) max(u(i) − d(i, j), 0),

    where w is the learnability, s the ensemble's disagreement, d the distance, and u(i) that from candidate i to the
    nearest push so far.
    """

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        expected = forecast(candidates)
        embedding = expected.embedding
        may_touch = embedding[0].any(axis=1)  # a plain miss is embedded at zero
        if may_touch.sum() < count:
            return np.argsort(~may_touch, kind="stable")[:count]

        embedding = embedding[:, may_touch]
        weights = learnability(candidates[may_touch], history)
        needs = weights * np.sqrt(expected.disagreement[may_touch] + _DISAGREEMENT_FLOOR)
        distances = _distances(embedding, embedding)
        if len(history):
            uncovered = _distances(embedding, forecast(history.commands).embedding).min(axis=1)
        else:
            uncovered = distances.max(axis=1)

        picks: list[int] = []
        for _ in range(count):
            gain = weights * (needs @ np.maximum(uncovered[:, None] - distances, 0))
            gain[picks] = -1
            pick = int(gain.argmax())
            picks.append(pick)
            uncovered = np.minimum(uncovered, distances[:, pick])
        return np.flatnonzero(may_touch)[picks]


def learnability(candidates: np.ndarray, history: History) -> np.ndarray:
    """A weight (C,) for candidates (C, 6): near 1, but near 0 where errors run at twice the typical level or more.

    Covering evens out the errors that come from ignorance, so those that still stand out are noise. They are the
    errors of the ensemble's nearest member, because a push that could go either of two ways is uncertain, not noisy.
    """
    informative = history.disagreement > 0  # not an untrained learner, nor a plain miss
    if informative.sum() < _MIN_PUSHES:
        return np.ones(len(candidates))
    log_error = _fitted_log_error(candidates, history, informative)
    noise_threshold = np.quantile(log_error, _TYPICAL_QUANTILE) + np.log(_NOISE_RATIO)
    return _MIN_LEARNABILITY + expit((noise_threshold - log_error) / _TEMPERATURE)


def _fitted_log_error(candidates: np.ndarray, history: History, informative: np.ndarray) -> np.ndarray:
    """The log error (C,) at each candidate, up to a constant, from the `informative` (N,) pushes of the history."""
    space = CommandSpace(candidates)
    centres = space.points(candidates[:_BASIS_COUNT])

    def basis_functions(commands: np.ndarray) -> np.ndarray:
        closeness = np.exp(-cdist(space.points(commands), centres, "sqeuclidean") / _BASIS_WIDTH**2)
        return closeness / np.maximum(np.linalg.norm(closeness, axis=1, keepdims=True), 1e-9)

    # The trend in time is fitted too, so that the large errors of early pushes do not pass for noise.
    log_time = np.log(np.flatnonzero(informative) + _TIME_OFFSET)
    intercept = np.full(len(log_time), _INTERCEPT_SCALE)
    trend = _TREND_SCALE * (log_time - log_time.mean())
    design = np.column_stack([basis_functions(history.commands[informative]), intercept, trend])
    log_error = np.log(history.unexplained[informative] + _ERROR_FLOOR)
    penalty = _RIDGE_PENALTY * np.eye(design.shape[1])
    coefficients = np.linalg.solve(design.T @ design + penalty, design.T @ log_error)
    return basis_functions(candidates) @ coefficients[: len(centres)]


def _distances(pushes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance (N, M) from each push to each other one or, if nearer, to its mirror image.

    Args:
        pushes: embeddings (images, N, D), of which the first image is the push itself.
        others: embeddings (images, M, D).
    """
    points = pushes[0]
    # |p − q|² = |p|² + (|q|² − 2 p·q), and only the bracket depends on the image.
    brackets = [np.square(image).sum(axis=1) - 2 * points @ image.T for image in others]
    squared_distances = np.square(points).sum(axis=1)[:, None] + np.min(brackets, axis=0)
    return np.sqrt(np.maximum(squared_distances, 0))

"""Our drive: cover what the learner tells apart, except where it cannot be learned."""

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor

from .drive import Drive, Forecast, Forecaster, History
from .neighbourhood import CommandSpace

_DISAGREEMENT_FLOOR = 0.002  # m

# The random forest that estimates the log residual from the command.
_MIN_PUSHES = 20
_TREES = 40
_LEAF_SIZE = 4
_FEATURE_SHARE = 0.6
_ERROR_FLOOR = 0.005  # m

# From that estimate to a weight.
_TYPICAL_QUANTILE = 0.3  # a low one, since noise may cover over half of the pushes that touch
_NOISE_RATIO = 1.8  # over the typical residual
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
        hindsight = forecast(history.commands)
        weights = learnability(candidates[may_touch], history, hindsight)
        needs = weights * np.sqrt(expected.disagreement[may_touch] + _DISAGREEMENT_FLOOR)
        distances = _distances(embedding, embedding)
        uncovered = distances.max(axis=1)
        if len(history):
            uncovered = _distances(embedding, hindsight.embedding).min(axis=1)

        picks: list[int] = []
        for _ in range(count):
            gain = weights * (needs @ np.maximum(uncovered[:, None] - distances, 0))
            gain[picks] = -1
            pick = int(gain.argmax())
            picks.append(pick)
            uncovered = np.minimum(uncovered, distances[:, pick])
        return np.flatnonzero(may_touch)[picks]


def learnability(candidates: np.ndarray, history: History, hindsight: Forecast) -> np.ndarray:
    """A weight (C,) for candidates: near 1, but near 0 where the residuals are about twice the typical ones or more.

    A residual is the learner's error on a push that it has trained on, from its `hindsight` of the history. Training
    removes the errors that come from ignorance, so those that are left are noise.
    """
    touched = hindsight.embedding[0].any(axis=1)
    if touched.sum() < _MIN_PUSHES:
        return np.ones(len(candidates))
    residuals = np.linalg.norm(hindsight.motion - history.motion[:, -1], axis=1)
    space = CommandSpace(candidates)
    forest = RandomForestRegressor(_TREES, min_samples_leaf=_LEAF_SIZE, max_features=_FEATURE_SHARE, random_state=0)
    forest.fit(space.points(history.commands[touched]), np.log(residuals[touched] + _ERROR_FLOOR))
    log_residual = forest.predict(space.points(candidates))
    noise_threshold = np.quantile(log_residual, _TYPICAL_QUANTILE) + np.log(_NOISE_RATIO)
    return _MIN_LEARNABILITY + expit((noise_threshold - log_residual) / _TEMPERATURE)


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

"""Our drive: cover what the learner tells apart, except where it cannot be learned."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from .drive import Drive, Forecaster, History
from .neighbourhood import command_space

_BASES = 150
_BASIS_WIDTH = 1.2  # in deviations of the candidates
_RIDGE = 2.0
_TYPICAL = 0.3  # a low quantile, since noise may cover over half of the pushes that touch
_NOISE_RATIO = 2.0
_SOFTNESS = 0.15
_LEAST_WORTH = 0.02
_MILLIMETRE = 0.001


class Curiosity(Drive):
    """Each pick is the candidate that brings all candidates nearest to a push, as the learner measures nearness."""

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        embedding = forecast(candidates).embedding
        stirs = embedding[0].any(axis=1)
        if stirs.sum() < count:
            return np.argsort(~stirs, kind="stable")[:count]
        embedding, worth = embedding[:, stirs], learnability(candidates[stirs], history)
        costs = _costs(embedding, embedding)
        past = _costs(embedding, forecast(history.commands).embedding) if len(history) else None
        uncovered = costs.max(axis=1) if past is None else past.min(axis=1)
        picks: list[int] = []
        for _ in range(count):
            gain = worth * (worth @ np.maximum(uncovered[:, None] - costs, 0))
            gain[picks] = -1
            picks.append(int(gain.argmax()))
            uncovered = np.minimum(uncovered, costs[:, picks[-1]])
        return np.flatnonzero(stirs)[picks]


def learnability(candidates: np.ndarray, history: History) -> np.ndarray:
    """Near 1, but near 0 where errors run at twice the typical level or more.

    Covering evens out the errors that come from ignorance, so those that still stand out are noise. They are
    taken from the nearest opinion, because a push that could go either of two ways is uncertain, not noisy.
    """
    informative = history.disagreement > 0  # not an untrained learner, nor a plain miss
    if informative.sum() < 10:
        return np.ones(len(candidates))
    space = command_space(candidates)
    centres = space(candidates[:_BASES])

    def bases(commands: np.ndarray) -> np.ndarray:
        closeness = np.exp(-cdist(space(commands), centres, "sqeuclidean") / _BASIS_WIDTH**2)
        return closeness / np.maximum(np.linalg.norm(closeness, axis=1, keepdims=True), 1e-9)

    # A mean and a trend in time are fitted too, and barely penalised, so that early errors do not pass for noise.
    age = np.log(np.flatnonzero(informative) + 25)
    design = np.column_stack([bases(history.commands[informative]), np.full(len(age), 10), 2 * (age - age.mean())])
    log_error = np.log(history.unexplained[informative] + _MILLIMETRE)
    weights = np.linalg.solve(design.T @ design + _RIDGE * np.eye(design.shape[1]), design.T @ log_error)
    level = bases(candidates) @ weights[:-2]
    return _LEAST_WORTH + expit((np.quantile(level, _TYPICAL) + np.log(_NOISE_RATIO) - level) / _SOFTNESS)


def _costs(pushes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, M), between embeddings: the root of the distance to the other push or, if nearer, its mirror image.

    The root favours dense clusters of candidates over lone outliers, as a mean test error does.
    """
    own = pushes[0]
    squared = [np.square(image).sum(axis=1) - 2 * own @ image.T for image in others]
    return np.maximum(np.square(own).sum(axis=1)[:, None] + np.min(squared, axis=0), 0) ** 0.25

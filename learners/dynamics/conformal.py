"""Split conformal prediction: from held-out errors to a bound that a further error stays within."""

import math

import numpy as np
from scipy.stats import nct, norm

COVERAGE = 0.9
# With few held-out pushes, a bound that is right on average is far too small for some models. The tolerance bound
# covers at least the first share of the pushes, for all but the second share of the models.
_LEAST_COVERAGE = 0.8
_UNLUCKY_MODELS = 0.001


def is_enough(pushes: int) -> bool:
    """Whether so many distinct pushes bound the next at all: the largest of n errors covers n / (n + 1)."""
    return _rank(pushes) <= pushes


def conformal_bound(scores: np.ndarray, pushes: int) -> float:
    """The scores' quantile at the level ⌈COVERAGE (n + 1)⌉ / n.

    Args:
        scores: (N,), one for each held-out episode.
        pushes: n, the distinct pushes among those. Repeats add no evidence.
    """
    rank_among_episodes = math.ceil(_rank(pushes) * len(scores) / pushes)
    return float(np.sort(scores)[min(rank_among_episodes, len(scores)) - 1])


def tolerance_bound(scores: np.ndarray, pushes: int) -> float:
    """The scores' one-sided normal tolerance limit, mean + k deviations, for the same arguments.

    k √n is a quantile of the noncentral t distribution. It exceeds the conformal bound only for small samples.
    """
    root = math.sqrt(pushes)
    noncentrality = norm.ppf(_LEAST_COVERAGE) * root
    deviations = nct.ppf(1 - _UNLUCKY_MODELS, pushes - 1, noncentrality) / root
    return float(scores.mean() + deviations * scores.std(ddof=1))


def _rank(pushes: int) -> int:
    # Rounded first, lest a product a hair above a whole number gain a rank.
    return math.ceil(round(COVERAGE * (pushes + 1), 9))

"""From held-out errors to a bound that a further error stays within."""

import math

import numpy as np
from scipy.stats import nct, norm

COVERAGE = 0.9
# With few held-out pushes, a bound that is right on average is far too small for some models. At most so many of
# them may cover less than this.
_UNLUCKY_MODELS, _LEAST_COVERAGE = 0.001, 0.8


def is_enough(pushes: int) -> bool:
    """Whether so many distinct pushes bound the next at all: the largest of n errors covers n / (n + 1)."""
    return _rank(pushes) <= pushes


def conformal_bound(scores: np.ndarray, pushes: int) -> np.ndarray:
    """For each column of `scores` (N, F), which come from so many distinct pushes. Repeats add no evidence."""
    return np.sort(scores, axis=0)[math.ceil(_rank(pushes) * len(scores) / pushes) - 1]


def tolerance_bound(scores: np.ndarray, pushes: int) -> np.ndarray:
    """The one-sided normal tolerance limit of each column. It exceeds the conformal bound only for small samples."""
    root = math.sqrt(pushes)
    deviations = nct.ppf(1 - _UNLUCKY_MODELS, pushes - 1, norm.ppf(_LEAST_COVERAGE) * root) / root
    return scores.mean(axis=0) + deviations * scores.std(axis=0, ddof=1)


def _rank(pushes: int) -> int:
    return math.ceil(round(COVERAGE * (pushes + 1), 9))

"""Paired differences between learners that were scored on the same episodes.

Folds share most of their training data, so their errors are not independent, and a plain t-test finds too much.
Nadeau and Bengio's correction takes the variance of the mean over k folds as (1 / k + n_test / n_train) s², which is
1 + k / (k − 1) times the plain one. A group lies in one fold, so groups are respected too.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..metrics import clustered_variance
from ..schema import Difference

LEVEL = 0.05


class Errors(NamedTuple):
    """One learner's, on N episodes."""

    values: np.ndarray  # (N,), as means over its seeds
    fold: np.ndarray  # (N,); all alike for a single model
    group: np.ndarray  # (N,)


def compared_metric(metrics: Container[str]) -> str:
    """The final corner error or, for logs without shapes, that of the position."""
    return "final_error_mm" if "final_error_mm" in metrics else "final_position_mm"


def paired_differences(first: Errors, others: Sequence[Errors]) -> list[Difference | None]:
    """Each of the `others` less the `first`. None where there is only one group, which has no spread.

    The p-values are Holm's, and the intervals Bonferroni's, so that both hold for all the comparisons together.
    """
    return _tested_together([_estimate(first, other) for other in others])


def paired_means(differences: Sequence[np.ndarray]) -> list[Difference | None]:
    """As `paired_differences`, for several sets of independent differences, such as one for each seed."""
    estimates = [
        (float(own.mean()), float(stats.sem(own)), len(own) - 1) if len(own) > 1 else None for own in differences
    ]
    return _tested_together(estimates)


def mean_interval(values: np.ndarray) -> list[float] | None:
    """Student's 95% interval of the mean of independent values; None for a single one."""
    (difference,) = paired_means([values])
    return difference and difference["interval"]


def _tested_together(estimates: Sequence[tuple[float, float, int] | None]) -> list[Difference | None]:
    testable = {number: estimate for number, estimate in enumerate(estimates) if estimate is not None}
    plain = [_p_value(*estimate) for estimate in testable.values()]
    differences: list[Difference | None] = [None] * len(estimates)
    for (number, (mean, error, freedom)), p_plain, p_value in zip(testable.items(), plain, holm(plain), strict=True):
        margin = error * float(stats.t.isf(LEVEL / 2 / len(testable), freedom))
        differences[number] = Difference(
            mean=mean, interval=[mean - margin, mean + margin], p_value=p_value, p_uncorrected=p_plain
        )
    return differences


def holm(p_values: Sequence[float]) -> list[float]:
    """Of m p-values, the i-th smallest is multiplied by m − i + 1, and none falls below a smaller one's."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()].tolist()


def _estimate(first: Errors, other: Errors) -> tuple[float, float, int] | None:
    """The mean difference, its standard error, and the degrees of freedom.

    The luck of a training is shared by its fold's episodes. So where the two have other folds, both count.
    """
    difference = other.values - first.values
    has_same_folds = np.array_equal(pd.factorize(first.fold)[0], pd.factorize(other.fold)[0])
    variance = 0.0
    fewest = len(difference)
    for errors in [first] if has_same_folds else [first, other]:
        folds = len(set(errors.fold))
        clusters = errors.fold if folds > 1 else errors.group
        own_variance = clustered_variance(difference, clusters)
        if own_variance is None:
            return None
        variance += own_variance * (1 + folds / (folds - 1) if folds > 1 else 1)
        fewest = min(fewest, len(set(clusters)))
    return float(difference.mean()), math.sqrt(variance), fewest - 1


def _p_value(mean: float, standard_error: float, freedom: int) -> float:
    if standard_error == 0:
        return float(mean == 0)
    return float(2 * stats.t.sf(abs(mean) / standard_error, freedom))

"""How well, and from how few pushes, each drive learned."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.outcome import OUTCOMES
from ...datasets.folder import Identity
from ..comparison.statistics import mean_interval, paired_means
from ..schema import DriveMetrics, DrivePair, MatchToRandom, OverSeeds, TrialRecord

LEARNER_SETTINGS = ("pushes", "steps", "init")  # those that leave the test set as it is

_RESAMPLES = 2000
_ROUNDING = 1e-9  # mm, so that the baseline matches itself


class Series(NamedTuple):
    """The trials, one a seed, of a drive under one set of settings."""

    label: str
    drive: str
    test: str  # equal for series that were scored on the same test set
    settings: Identity
    trials: list[TrialRecord]

    @property
    def seeds(self) -> list[int]:
        return [trial["seed"] for trial in self.trials]

    @property
    def pushes(self) -> list[int]:
        """After how many pushes the learner was tested with every seed. Some may have been extended further."""
        return sorted(set.intersection(*(set(trial["pushes"]) for trial in self.trials)))

    @property
    def errors_mm(self) -> np.ndarray:
        """The learning curves (seeds, tests)."""
        pushes = self.pushes
        return np.array([np.array(trial["error_mm"])[np.isin(trial["pushes"], pushes)] for trial in self.trials])

    @property
    def outcomes(self) -> np.ndarray:
        """(seeds, pushes)."""
        return np.array([trial["outcome"][: self.pushes[-1]] for trial in self.trials])

    @property
    def in_noise(self) -> np.ndarray:
        """Whether each push (seeds, pushes) began in the noisy quarter."""
        return np.array([trial["in_noise"][: self.pushes[-1]] for trial in self.trials])

    def areas_mm(self, up_to: int) -> np.ndarray:
        """(seeds,), the area under each curve up to so many pushes, over those: its mean height."""
        pushes = [count for count in self.pushes if count < up_to] + [up_to]
        heights = np.array([np.interp(pushes, self.pushes, curve) for curve in self.errors_mm])
        return np.trapezoid(heights, pushes, axis=1) / up_to

    @property
    def is_noisy(self) -> bool:
        return self.settings["playground"] == "noisy"


def baseline_of(series: Series, all_series: Sequence[Series]) -> Series | None:
    """The most alike `random` on the same test set, from scratch if there is one, so that transfer shows."""
    randoms = [other for other in all_series if other.drive == "random" and other.test == series.test]

    def differences(other: Series) -> list[bool]:
        is_pretrained = other.settings["init"] is not None
        return [is_pretrained, *(other.settings[name] != series.settings[name] for name in LEARNER_SETTINGS)]

    return min(randoms, key=differences, default=None)


def pushes_to_reach(pushes: Sequence[int], errors: np.ndarray, target: float) -> int | None:
    """The first measured point at which a curve is as low as the target."""
    return next((count for count, error in zip(pushes, errors, strict=True) if error <= target), None)


def bootstrap_interval(series: Series, baseline: Series) -> list[int | None] | None:
    """The 95% interval of the pushes to match the baseline, by resampling the seeds of both. None is never.

    Drives that ran on the same seeds met the same candidates and noise, so their seeds are drawn in pairs.
    """
    tested_at = series.pushes
    errors = series.errors_mm
    baseline_finals = baseline.errors_mm[:, -1]
    if min(len(errors), len(baseline_finals)) < 2:
        return None
    rng = np.random.default_rng(0)
    resamples = rng.integers(len(errors), size=(_RESAMPLES, len(errors)))
    baseline_resamples = resamples
    if series.seeds != baseline.seeds:
        baseline_resamples = rng.integers(len(baseline_finals), size=(_RESAMPLES, len(baseline_finals)))

    matched = []
    for rows, baseline_rows in zip(resamples, baseline_resamples, strict=True):
        target = baseline_finals[baseline_rows].mean() + _ROUNDING
        pushes = pushes_to_reach(tested_at, errors[rows].mean(axis=0), target)
        matched.append(np.inf if pushes is None else pushes)
    ends = np.quantile(matched, [0.025, 0.975], method="nearest")
    return [int(end) if np.isfinite(end) else None for end in ends]


def exploration_metrics(all_series: Sequence[Series]) -> dict[str, DriveMetrics]:
    """The metrics of each series, by its label."""
    return {series.label: _drive_metrics(series, all_series) for series in all_series}


def paired_areas(all_series: Sequence[Series]) -> list[DrivePair]:
    """Every two series of one test set that share two seeds or more, tested all together."""
    pairs = []
    differences = []
    for first, second in itertools.combinations(all_series, 2):
        seeds, of_first, of_second = np.intersect1d(first.seeds, second.seeds, return_indices=True)
        if first.test == second.test and len(seeds) > 1:
            up_to = _shared_pushes(first, all_series)
            pairs.append((first.label, second.label, len(seeds)))
            differences.append(first.areas_mm(up_to)[of_first] - second.areas_mm(up_to)[of_second])
    return [
        DrivePair(drive=drive, against=against, seeds=seeds, difference=difference)
        for (drive, against, seeds), difference in zip(pairs, paired_means(differences), strict=True)
        if difference is not None
    ]


def _shared_pushes(series: Series, all_series: Sequence[Series]) -> int:
    return min(other.pushes[-1] for other in all_series if other.test == series.test)


def _drive_metrics(series: Series, all_series: Sequence[Series]) -> DriveMetrics:
    baseline = baseline_of(series, all_series)
    up_to = _shared_pushes(series, all_series)
    metrics = DriveMetrics(
        seeds=series.seeds,
        pushes=series.pushes[-1],
        first_error_mm=_over_seeds(series.errors_mm[:, 0]),
        final_error_mm=_over_seeds(series.errors_mm[:, -1]),
        area_mm=_over_seeds(series.areas_mm(up_to)),
        area_pushes=up_to,
        outcome_shares={name: float((series.outcomes == name).mean()) for name in OUTCOMES},
    )
    if baseline is not None:
        metrics["to_match_random"] = _match(series, baseline)
    if series.is_noisy:
        metrics["share_in_noise"] = _over_seeds(series.in_noise.mean(axis=1))
    return metrics


def _match(series: Series, baseline: Series) -> MatchToRandom:
    target = float(baseline.errors_mm[:, -1].mean())
    # Column by column, to round as the target does, so that the baseline matches itself.
    mean_curve = np.array([column.mean() for column in series.errors_mm.T])
    return MatchToRandom(
        error_mm=target,
        pushes=pushes_to_reach(series.pushes, mean_curve, target),
        interval=bootstrap_interval(series, baseline),
        by_seed=[pushes_to_reach(series.pushes, curve, target) for curve in series.errors_mm],
    )


def _over_seeds(values: np.ndarray) -> OverSeeds:
    deviation = float(values.std(ddof=1)) if len(values) > 1 else None
    return OverSeeds(
        mean=float(values.mean()), deviation=deviation, interval=mean_interval(values), by_seed=values.tolist()
    )

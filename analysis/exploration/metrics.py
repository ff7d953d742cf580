"""How well, and from how few pushes, each drive learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.outcome import OUTCOMES

_RESAMPLES = 2000
_ROUNDING = 1e-9  # mm, so that the baseline matches itself


class Series(NamedTuple):
    """The trials, one a seed, of a drive under one set of settings."""

    label: str
    drive: str
    test: str  # equal for series that were scored on the same test set
    settings: dict[str, Any]
    trials: list[dict[str, Any]]

    def each(self, field: str) -> np.ndarray:
        return np.array([trial[field] for trial in self.trials])

    @property
    def pushes(self) -> list[int]:
        return self.trials[0]["pushes"]


def baseline_of(series: Series, everything: Sequence[Series]) -> Series | None:
    """The most alike `random` on the same test set, from scratch if there is one, so that transfer shows."""
    randoms = [other for other in everything if other.drive == "random" and other.test == series.test]

    def unlikeness(other: Series) -> list[bool]:
        differs = [other.settings[name] != series.settings[name] for name in ("pushes", "steps", "init")]
        return [other.settings["init"] is not None, *differs]

    return min(randoms, key=unlikeness, default=None)


def pushes_to_reach(pushes: Sequence[int], errors: np.ndarray, target: float) -> int | None:
    """The first measured point at which a curve is as low as the target."""
    return next((count for count, error in zip(pushes, errors, strict=True) if error <= target), None)


def bootstrap_interval(series: Series, baseline: Series) -> list[int | None] | None:
    """The 95% interval of the pushes to match the baseline, by resampling the seeds of both. None is never.

    Drives that ran on the same seeds met the same candidates and noise, so their seeds are drawn in pairs.
    """
    errors = series.each("error_mm")
    finals = baseline.each("error_mm")[:, -1]
    if min(len(errors), len(finals)) < 2:
        return None
    rng = np.random.default_rng(0)
    own_seeds = rng.integers(len(errors), size=(_RESAMPLES, len(errors)))
    baseline_seeds = own_seeds
    if not np.array_equal(series.each("seed"), baseline.each("seed")):
        baseline_seeds = rng.integers(len(finals), size=(_RESAMPLES, len(finals)))
    matched = [
        pushes_to_reach(series.pushes, errors[own].mean(axis=0), finals[theirs].mean() + _ROUNDING)
        for own, theirs in zip(own_seeds, baseline_seeds, strict=True)
    ]
    ends = np.quantile([np.inf if pushes is None else pushes for pushes in matched], [0.025, 0.975], method="nearest")
    return [int(end) if np.isfinite(end) else None for end in ends]


def exploration_metrics(everything: Sequence[Series]) -> dict[str, dict[str, Any]]:
    metrics = {}
    for series in everything:
        errors, outcomes = series.each("error_mm"), series.each("outcome")
        own: dict[str, Any] = {
            "seeds": series.each("seed").tolist(),
            "pushes": series.pushes[-1],
            "first_error_mm": _over_seeds(errors[:, 0]),
            "final_error_mm": _over_seeds(errors[:, -1]),
            "outcome_shares": {name: float((outcomes == name).mean()) for name in OUTCOMES},
        }
        if (baseline := baseline_of(series, everything)) is not None:
            target = float(baseline.each("error_mm")[:, -1].mean())
            own["to_match_random"] = {
                "error_mm": target,
                "pushes": pushes_to_reach(series.pushes, np.array([column.mean() for column in errors.T]), target),
                "interval": bootstrap_interval(series, baseline),
                "by_seed": [pushes_to_reach(series.pushes, curve, target) for curve in errors],
            }
        if series.settings["playground"] == "noisy":
            own["share_in_noise"] = _over_seeds(series.each("in_noise").mean(axis=1))
        metrics[series.label] = own
    return metrics


def _over_seeds(values: np.ndarray) -> dict[str, Any]:
    deviation = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": float(values.mean()), "deviation": deviation, "by_seed": values.tolist()}

"""How well, and from how few pushes, each drive learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.outcome import OUTCOMES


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
                "by_seed": [pushes_to_reach(series.pushes, curve, target) for curve in errors],
            }
        if series.settings["playground"] == "noisy":
            own["share_in_noise"] = _over_seeds(series.each("in_noise").mean(axis=1))
        metrics[series.label] = own
    return metrics


def _over_seeds(values: np.ndarray) -> dict[str, Any]:
    deviation = float(values.std(ddof=1)) if len(values) > 1 else None
    return {"mean": float(values.mean()), "deviation": deviation, "by_seed": values.tolist()}

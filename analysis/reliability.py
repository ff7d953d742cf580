"""Whether a model is as sure as it has a right to be."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES, one_hot
from .metrics import error_mm
from .plots import COLOURS, OUTCOME_COLOURS, panels

_BINS, _FEWEST_IN_A_BIN = 8, 10


def reliability(truth: Episodes, predicted: Prediction) -> dict[str, Any]:
    """The radius is judged on the pushes that touch, since misses are many and easy."""
    touched = np.flatnonzero(truth.outcome != "miss") if truth.outcome is not None else np.empty(0, dtype=int)
    rows = touched if len(touched) else np.arange(len(truth))
    error = np.concatenate(
        [error_mm(*pair) for pair in zip(truth[rows].chunks(), predicted[rows].chunks(), strict=True)]
    )
    radius = 1000 * np.asarray(predicted.radius)[rows]
    inside = error <= radius
    coverage = inside[:, -1].mean()
    bins = np.array_split(radius[:, -1].argsort(), np.clip(len(rows) // _FEWEST_IN_A_BIN, 1, _BINS))
    metrics = {
        "pushes": len(rows),
        "unfamiliar": int((~np.asarray(predicted.familiar)).sum()),
        "coverage": float(coverage),
        "mean_radius_mm": float(radius[:, -1].mean()),
        "constant_radius_mm": float(np.quantile(error[:, -1], coverage, method="inverted_cdf")),
        "coverage_by_frame": inside.mean(axis=0).tolist(),
        "coverage_by_radius": [[radius[own, -1].mean(), inside[own, -1].mean(), len(own)] for own in bins],
    }
    if truth.outcome is not None and predicted.probability is not None:
        happened, probability = one_hot(truth.outcome), predicted.probability
        metrics["brier"] = {
            name: float(np.square(said - happened).sum(axis=1).mean())
            for name, said in (("model", probability), ("constant", happened.mean(axis=0)))
        }
        metrics["frequency_by_probability"] = {
            name: _binned(said, was) for name, said, was in zip(OUTCOMES, probability.T, happened.T, strict=True)
        }
    return metrics


def reliability_diagrams(metrics: dict[str, Any]) -> Figure:
    outcomes = metrics.get("frequency_by_probability", {})
    figure, axes = panels(3 if outcomes else 2, width=3.3)
    axes[0].plot(100 * np.array(metrics["coverage_by_frame"]), color=COLOURS[0])
    _with_errors(axes[1], metrics["coverage_by_radius"], COLOURS[0])
    for panel, label in zip(axes, ("frame", "final radius, mm"), strict=False):
        panel.axhline(90, color="0.6", linestyle="--")
        panel.set(xlabel=label, ylabel="inside the radius, %", ylim=(min(50, 0.9 * panel.get_ylim()[0]), 102))
    for name, points in outcomes.items():
        if points := [(100 * said, share, count) for said, share, count in points if count >= _FEWEST_IN_A_BIN]:
            _with_errors(axes[2], points, OUTCOME_COLOURS[name], name)
    for panel in axes[2:]:
        panel.plot([0, 100], [0, 100], color="0.6", linestyle="--", label="ideal")
        panel.set(xlabel="stated probability, %", ylabel="happened, %")
        panel.legend(frameon=False)
    return figure


def _binned(said: np.ndarray, happened: np.ndarray) -> list[list[float]]:
    bins = np.minimum(said * _BINS, _BINS - 1).astype(int)
    return [[said[bins == n].mean(), happened[bins == n].mean(), int((bins == n).sum())] for n in np.unique(bins)]


def _with_errors(panel: Any, points: list[Any], colour: str, label: str | None = None) -> None:
    x, share, count = np.array(points).T
    panel.errorbar(
        x, 100 * share, 100 * np.sqrt(share * (1 - share) / count), fmt="o-", ms=3, color=colour, label=label
    )

"""Whether a model is as sure as it has a right to be."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES, one_hot
from .metrics import error_mm
from .plots import COLOURS, OUTCOME_COLOURS, panels
from .schema import ReliabilityMetrics

_BINS = 8
_MIN_PUSHES_PER_BIN = 10
_NOMINAL_COVERAGE = 90  # %


def reliability(truth: Episodes, predicted: Prediction) -> ReliabilityMetrics:
    """The calibration of a rollout's radius, and of its outcomes' probabilities."""
    return reliability_of(judge(truth, predicted, error_mm(truth, predicted)))


def judge(truth: Episodes, rollout: Prediction, errors_mm: np.ndarray) -> dict[str, np.ndarray]:
    """What is kept of N rollouts with these errors (N, F). Outcomes are their numbers among OUTCOMES."""
    judged = {"final_error_mm": errors_mm[:, -1].copy()}
    if truth.outcome is not None:
        judged["outcome"] = one_hot(truth.outcome).argmax(axis=1)
    if rollout.outcome is not None:
        judged["predicted_outcome"] = one_hot(rollout.outcome).argmax(axis=1)
    if rollout.radius is None:
        return judged
    radii_mm = 1000 * rollout.radius
    judged["radius_mm"] = radii_mm[:, -1].copy()
    judged["is_inside"] = errors_mm <= radii_mm
    judged["familiar"] = np.asarray(rollout.familiar)
    if rollout.probability is not None:
        judged["probability"] = rollout.probability
    return judged


def reliability_of(judged: dict[str, np.ndarray]) -> ReliabilityMetrics:
    """From what `judge` gives of rollouts that have a radius.

    The radius is judged on the pushes that touch, since misses are many and easy.
    """
    rows = np.arange(len(judged["radius_mm"]))
    if "outcome" in judged and (touches := judged["outcome"] != OUTCOMES.index("miss")).any():
        rows = rows[touches]
    radii_mm = judged["radius_mm"][rows]
    is_inside = judged["is_inside"][rows]
    coverage = is_inside[:, -1].mean()
    bins = np.array_split(radii_mm.argsort(), np.clip(len(rows) // _MIN_PUSHES_PER_BIN, 1, _BINS))
    metrics = ReliabilityMetrics(
        pushes=len(rows),
        unfamiliar=int((~judged["familiar"]).sum()),
        coverage=float(coverage),
        mean_radius_mm=float(radii_mm.mean()),
        constant_radius_mm=float(np.quantile(judged["final_error_mm"][rows], coverage, method="inverted_cdf")),
        coverage_by_frame=is_inside.mean(axis=0).tolist(),
        coverage_by_radius=[_bin_point(radii_mm[members], is_inside[members, -1]) for members in bins],
    )
    if "outcome" in judged and "probability" in judged:
        probability = judged["probability"]
        happened = np.eye(len(OUTCOMES))[judged["outcome"]]
        metrics["brier"] = {
            "model": _brier_score(probability, happened),
            "constant": _brier_score(happened.mean(axis=0), happened),
        }
        metrics["frequency_by_probability"] = {
            outcome: _calibration_curve(probability[:, column], happened[:, column])
            for column, outcome in enumerate(OUTCOMES)
        }
    return metrics


def reliability_diagrams(metrics: ReliabilityMetrics) -> Figure:
    """The coverage by frame and by radius, and each outcome's calibration curve if there are any."""
    curves = metrics.get("frequency_by_probability", {})
    figure, axes = panels(3 if curves else 2, width=3.3)
    axes[0].plot(100 * np.array(metrics["coverage_by_frame"]), color=COLOURS[0])
    _label_coverage(axes[0], "frame")
    _plot_shares(axes[1], metrics["coverage_by_radius"], COLOURS[0])
    _label_coverage(axes[1], "final radius, mm")
    if curves:
        _plot_calibration(axes[2], curves)
    return figure


def _brier_score(probability: np.ndarray, happened: np.ndarray) -> float:
    return float(np.square(probability - happened).sum(axis=1).mean())


def _calibration_curve(probability: np.ndarray, happened: np.ndarray) -> list[list[float]]:
    bins = np.minimum(probability * _BINS, _BINS - 1).astype(int)
    return [_bin_point(probability[bins == index], happened[bins == index]) for index in np.unique(bins)]


def _bin_point(stated: np.ndarray, came_true: np.ndarray) -> list[float]:
    return [stated.mean(), came_true.mean(), len(stated)]


def _label_coverage(panel: Axes, x_label: str) -> None:
    panel.axhline(_NOMINAL_COVERAGE, color="0.6", linestyle="--")
    bottom = min(50, 0.9 * panel.get_ylim()[0])
    panel.set(xlabel=x_label, ylabel="inside the radius, %", ylim=(bottom, 102))


def _plot_calibration(panel: Axes, curves: dict[str, list[list[float]]]) -> None:
    for outcome, curve in curves.items():
        points = [[100 * stated, share, count] for stated, share, count in curve if count >= _MIN_PUSHES_PER_BIN]
        if points:
            _plot_shares(panel, points, OUTCOME_COLOURS[outcome], label=outcome)
    panel.plot([0, 100], [0, 100], color="0.6", linestyle="--", label="ideal")
    panel.set(xlabel="stated probability, %", ylabel="happened, %")
    panel.legend(frameon=False)


def _plot_shares(panel: Axes, points: list[list[float]], colour: str, label: str | None = None) -> None:
    x, share, count = np.array(points).T
    standard_error = np.sqrt(share * (1 - share) / count)
    panel.errorbar(x, 100 * share, 100 * standard_error, fmt="o-", ms=3, color=colour, label=label)

"""The sections of the report on a cross-validation or an evaluation."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES
from ..datasets.folder import Metrics
from . import plots
from .animation import sketch
from .reliability import reliability_diagrams
from .report import Film, Section
from .tables import prediction_tables

_FILM_SIZE = (400, 300)
_WORST_FILMS = 3


def prediction_sections(
    metrics: Metrics,
    judged: Mapping[str, np.ndarray],
    episode_at: Callable[[int], tuple[Episodes, Episodes]],
    curves: Sequence[Mapping[str, plots.Curve]],
) -> list[Section]:
    """The report on one run.

    Args:
        metrics: as `summarise_folds` gives them.
        judged: for the test episodes of all folds, as a FoldEvaluation has it.
        episode_at: the truth and the model's rollout, for one row of those.
        curves: for each fold, the learning curve of each network.
    """
    truth, _ = episode_at(0)
    measure = "position" if truth.shapes is None else "corner"
    final_errors = judged["final_error_mm"]

    def films(rows: Sequence[int]) -> list[Film]:
        return [_film(*episode_at(row), final_errors[row]) for row in rows]

    typical_text, typical = _typical_rows(judged.get("outcome"), final_errors)
    worst = np.argsort(-final_errors)[:_WORST_FILMS].tolist()
    marker = " The log gives no shape, so a 44 mm marker stands for the object." if truth.shapes is None else ""
    has_seeds = "by_seed" in metrics["rollout"]["model"]["final_position_mm"]
    sections = [
        Section(
            "Against the trivial predictors",
            "Means over episodes. The standard error takes each group as one observation. "
            "In a rollout, the SSE covers the pose alone."
            + " The films, the certainty and the outcomes are those of the first seed."
            * has_seeds,
            tables=prediction_tables(metrics),
        ),
        Section(
            "Typical pushes",
            f"The truth is orange, and the rollout is the blue ghost.{marker} {typical_text}",
            films=films(typical),
        ),
        Section("Worst pushes", "The largest final errors.", films=films(worst)),
    ]
    if not truth.are_endpoints:
        text = f"The {measure} error at each frame, as a mean over episodes."
        plot = plots.error_over_frames(metrics["error_mm_by_frame"], measure)
        sections.append(Section("Error over the frames", text, plots=[("error_over_frames", plot)]))
    if "certainty" in metrics:
        text = (
            "A radius should hold 90% of the errors, at every frame and at every size, and an outcome should happen "
            "as often as the model says. Bars are standard errors."
        )
        sections.append(
            Section("Reliability", text, plots=[("reliability", reliability_diagrams(metrics["certainty"]))])
        )
    if "confusion" in metrics:
        matrix = plots.confusion_matrix(metrics["confusion"]["counts"])
        text = "Counts of episodes, shaded by their share of the row."
        sections.append(Section("Outcomes", text, plots=[("confusion_matrix", matrix)]))
    if any(curves):
        text = (
            "A pair of lines for each network trained. Validation episodes come from the training data, "
            "and the last weights are kept unless earlier ones do clearly better there."
        )
        sections.append(Section("Learning curves", text, plots=[("learning_curves", plots.learning_curves(curves))]))
    return sections


def overlay_sections(runs: Mapping[str, Metrics]) -> list[Section]:
    """Several cross-validations or evaluations, from their metrics alone."""
    errors: dict[str, dict[str, list[float]]] = {}
    for name, metrics in runs.items():
        for mode, predictors in metrics["error_mm_by_frame"].items():
            errors.setdefault(mode, {})[name] = predictors["model"]
    overlay = plots.error_over_frames(errors, "corner or position")
    return [
        Section("Error over the frames", "The model of each run.", plots=[("error_over_frames", overlay)]),
        *(Section(name, metrics["summary"], tables=prediction_tables(metrics)) for name, metrics in runs.items()),
    ]


def _typical_rows(outcomes: np.ndarray | None, final_errors: np.ndarray) -> tuple[str, list[int]]:
    """A sentence on how they were chosen, and the rows."""
    order = np.argsort(final_errors)
    medians = []
    if outcomes is not None:
        for number, outcome in enumerate(OUTCOMES):
            rows = order[outcomes[order] == number]
            if outcome != "miss" and len(rows):
                medians.append(int(rows[len(rows) // 2]))
    if medians:
        return "Each has the median final error of its outcome.", medians
    quartiles = order[len(order) * np.arange(1, 4) // 4].tolist()
    return "These lie at the quartiles of the final error.", list(dict.fromkeys(quartiles))


def _film(truth: Episodes, rollout: Episodes, final_error_mm: float) -> Film:
    if truth.outcome is None or rollout.outcome is None:
        what = f"group {truth.group[0]}"
    else:
        what = f"a {truth.outcome[0]}, predicted as a {rollout.outcome[0]}"
    caption = f"Episode {truth.ids[0]}: {what}. It ends {final_error_mm:.1f} mm off."
    return Film(caption, sketch(truth, rollout, _FILM_SIZE))

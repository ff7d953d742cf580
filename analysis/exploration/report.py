"""The sections of the report on one or more explorations."""

from collections.abc import Sequence
from typing import Any

from ..report import Section
from ..tables import exploration_table
from . import plots
from .metrics import Series


def exploration_sections(everything: Sequence[Series], metrics: dict[str, Any]) -> list[Section]:
    drives = {series.drive for series in everything}
    comparison = (
        "The error is that of the rollout's last frame, on a fixed, uniformly drawn test set. Before any push, a "
        "learner from scratch predicts no motion. A drive matches random where its mean curve first reaches "
        "random's mean final error. Curves are flat there, so mind the interval, a bootstrap over the seeds. The "
        "control, touching, is told the shape, and draws at random among the pushes "
        "aimed to touch it."
    )
    if absent := [name for name in ("random", "touching") if name not in drives]:
        comparison += f" To add what is missing here, repeat the exploration with --drive {' '.join(absent)}."
    noisy = any(series.settings["playground"] == "noisy" for series in everything)
    sections = [
        Section("The drives", comparison, tables=[exploration_table(metrics)]),
        Section(
            "Learning curves",
            "Lines are means over seeds, and bands run from the best seed to the worst. "
            + "The dotted line is random's final error." * ("random" in drives),
            plots=[("exploration_curves", plots.learning_curves(everything))],
        ),
        Section(
            "Where it pushed",
            "The polyflap is unfolded, with the raised plate on top. Each dot is where a commanded line first "
            "meets it, with all seeds together.",
            plots=[("touched_spots", plots.touched_spots(everything))],
        ),
        Section(
            "Outcomes over time",
            "Shares of the pushes, over all seeds." + " The black line is the share in the noisy quarter." * noisy,
            plots=[("outcome_mix", plots.outcome_mix(everything))],
        ),
    ]
    for number, series in enumerate(series for series in everything if series.drive == "progress"):
        trial = series.trials[0]
        text = (
            f"The final tree of seed {trial['seed']}. Each leaf has its own LSTM expert; shown are its recent error, "
            "and how far that has fallen."
        )
        tree = plots.region_tree(trial["state"]["regions"])
        sections.append(Section(f"The regions of {series.label}", text, plots=[(f"region_tree_{number}", tree)]))
    return sections

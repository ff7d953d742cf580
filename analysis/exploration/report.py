"""The sections of the report on one or more explorations."""

from collections.abc import Sequence

from ...datasets.folder import Metrics
from ..report import Section
from ..tables import exploration_tables
from . import plots
from .metrics import Series


def exploration_sections(all_series: Sequence[Series], metrics: Metrics) -> list[Section]:
    """The metrics hold those of `exploration_metrics` under "drives"."""
    drives = {series.drive for series in all_series}
    comparison = (
        "The error is that of the rollout's last frame, on a fixed, uniformly drawn test set. Before any push, a "
        "learner from scratch predicts no motion. A drive matches random where its mean curve first reaches "
        "random's mean final error. Curves are flat there, so mind the interval, a bootstrap over the seeds. The "
        "control, touching, is told the shape, and draws at random among the pushes "
        "aimed to touch it."
    )
    absent = [name for name in ("random", "touching") if name not in drives]
    if absent:
        comparison += f" To add what is missing here, repeat the exploration with --drive {' '.join(absent)}."
    curves_text = "Lines are means over seeds, and bands run from the best seed to the worst. "
    if "random" in drives:
        curves_text += "The dotted line is random's final error."
    outcomes_text = "Shares of the pushes, over all seeds."
    if any(series.is_noisy for series in all_series):
        outcomes_text += " The black line is the share in the noisy quarter."
    sections = [
        Section("The drives", comparison, tables=exploration_tables(metrics)),
        Section(
            "Learning curves",
            curves_text,
            plots=[("exploration_curves", plots.learning_curves(all_series))],
        ),
        Section(
            "Outcomes over time",
            outcomes_text,
            plots=[("outcome_mix", plots.outcome_mix(all_series))],
        ),
    ]
    if of_one_shape := [series for series in all_series if plots.has_one_shape(series)]:
        text = (
            f"{plots.unfolding_of(of_one_shape[0]).caption} Each dot is where a commanded line first meets it, with "
            "all seeds together."
        )
        sections.insert(
            2, Section("Where it pushed", text, plots=[("touched_spots", plots.touched_spots(of_one_shape))])
        )
    with_regions = [series for series in all_series if series.drive == "progress"]
    for number, series in enumerate(with_regions):
        trial = series.trials[0]
        text = (
            f"The final tree of seed {trial['seed']}. Each leaf has its own LSTM expert; shown are its recent error, "
            "and how far that has fallen."
        )
        tree = plots.region_tree(trial["state"]["regions"])
        sections.append(Section(f"The regions of {series.label}", text, plots=[(f"region_tree_{number}", tree)]))
    return sections

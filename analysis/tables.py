"""A run's metrics as tables of text, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..datasets.folder import Metrics
from .schema import (
    CategoryMetrics,
    DriveMetrics,
    MapMetrics,
    MethodMetrics,
    OverSeeds,
    PredictorScores,
    ProbingPoint,
    ReliabilityMetrics,
    Summary,
)

HEADINGS = {
    "final_error_mm": "final corner error, mm",
    "final_position_mm": "final position error, mm",
    "final_angle_deg": "final angle error, °",
    "energy_mm": "energy score of the final pose, mm",
    "outcome_accuracy": "outcome accuracy, %",
    "mean_error_mm": "mean corner error, mm",
    "mean_position_mm": "mean position error, mm",
    "mean_angle_deg": "mean angle error, °",
    "sse": "SSE, the paper's scaling",
}
_TITLES = {"rollout": "Rollout: the whole push from its first frame", "next": "Next: each frame from those before"}
_MAX_DECIMALS = 8


class Table(NamedTuple):
    """One without a header and rows is a line of text."""

    title: str
    header: list[str]
    rows: list[list[str]]


def in_words(name: str) -> str:
    return name.replace("_", " ")


def with_spread(mean: float, spread: float | None) -> str:
    """'mean ± spread', with as many decimals as give the spread two digits."""
    if not spread or spread < 1e-9 * abs(mean):
        return f"{mean:.3g}"
    decimals = min(max(0, 1 - math.floor(math.log10(spread))), _MAX_DECIMALS)
    return f"{mean:.{decimals}f} ± {spread:.{decimals}f}"


def prediction_tables(metrics: Metrics) -> list[Table]:
    """Of a cross-validation or an evaluation: a table for each mode, and one of the model's certainty."""
    tables = [_scores_table(title, metrics[mode]) for mode, title in _TITLES.items() if metrics.get(mode) is not None]
    if "certainty" in metrics:
        tables.append(_certainty_table(metrics["certainty"]))
    return tables


def _scores_table(title: str, predictors: PredictorScores) -> Table:
    own = predictors["model"]
    seeds = len(next(iter(own.values())).get("by_seed", []))
    rows = []
    for metric, heading in HEADINGS.items():
        if metric in own:
            rows.append([heading, *(summary_cell(scores[metric], metric) for scores in predictors.values())])
            if seeds:
                rows[-1].append(f"{_scale_of(metric) * own[metric].get('seed_deviation', 0):.2g}")
    if not seeds:
        return Table(title, ["mean ± standard error", *map(in_words, predictors)], rows)
    due_to_training = f"the model's deviation over {seeds} seeds, due to the training"
    return Table(title, ["mean ± standard error, due to the data", *map(in_words, predictors), due_to_training], rows)


def summary_cell(summary: Summary, metric: str) -> str:
    return with_spread(_scale_of(metric) * summary["mean"], _scale_of(metric) * (summary["standard_error"] or 0))


def _scale_of(metric: str) -> float:
    return 100 if metric == "outcome_accuracy" else 1


def _certainty_table(certainty: ReliabilityMetrics) -> Table:
    coverage = certainty["coverage"]
    pushes = certainty["pushes"]
    inside = with_spread(100 * coverage, 100 * math.sqrt(coverage * (1 - coverage) / pushes))
    radii = [f"{certainty['mean_radius_mm']:.3g}", f"{certainty['constant_radius_mm']:.3g}"]
    rows = [
        [f"final poses inside the 90% radius, % of {pushes:,} pushes that touch", inside, ""],
        ["mean radius that covers as many, mm", *radii],
    ]
    if "brier" in certainty:
        scores = [f"{score:.3f}" for score in certainty["brier"].values()]
        rows.append(["Brier score of the outcomes' probabilities", *scores])
    rows.append(["pushes far outside its training", f"{certainty['unfamiliar']:,}", ""])
    return Table("Certainty", ["", "model", "the best constant"], rows)


def exploration_table(metrics: Metrics) -> Table:
    """A row for each drive of an exploration, or of a report on several."""
    drives: dict[str, DriveMetrics] = metrics["drives"]
    is_noisy = any("share_in_noise" in drive for drive in drives.values())
    header = ["drive", "seeds", "pushes", "error at first, mm", "at the end, mm"]
    header += ["pushes to match random", "95% interval", "by seed"]
    if is_noisy:
        header.append("in the noise, %")

    rows = []
    for label, drive in drives.items():
        errors = [_seeds_cell(drive["first_error_mm"]), _seeds_cell(drive["final_error_mm"])]
        row = [label, str(len(drive["seeds"])), str(drive["pushes"]), *errors, *_match_cells(drive)]
        if is_noisy:
            row.append(_seeds_cell(drive["share_in_noise"], scale=100) if "share_in_noise" in drive else "")
        rows.append(row)
    return Table("Means ± standard deviations over seeds", header, rows)


def exploration_tables(metrics: Metrics) -> list[Table]:
    """With the areas under the curves and their paired tests, which version 0.1 did not store."""
    drives: dict[str, DriveMetrics] = metrics["drives"]
    tables = [exploration_table(metrics)]
    rows = []
    for label, drive in drives.items():
        if "area_mm" in drive and "area_pushes" in drive:
            area = drive["area_mm"]
            intervals = [_interval_cell(values.get("interval")) for values in (area, drive["final_error_mm"])]
            rows.append([label, str(drive["area_pushes"]), f"{area['mean']:.2f}", *intervals])
    if rows:
        header = ["drive", "up to push", "area, mm", "95% interval", "that of the final error"]
        tables.append(Table("The area under each curve, as its mean height", header, rows))

    rows = []
    for pair in metrics.get("paired_areas", []):
        difference = pair["difference"]
        cells = [f"{difference['mean']:+.2f}", _interval_cell(difference["interval"]), f"{difference['p_value']:.2g}"]
        rows.append([pair["drive"], pair["against"], str(pair["seeds"]), *cells])
    if rows:
        header = ["drive", "less", "seeds", "area, mm", "95% interval", "p"]
        tables.append(Table("Differences, paired by seed and corrected for their number", header, rows))
    return tables


def _interval_cell(interval: Sequence[float] | None) -> str:
    return "too few seeds" if interval is None else f"{interval[0]:.2f} to {interval[1]:.2f}"


def _seeds_cell(values: OverSeeds, scale: float = 1) -> str:
    return with_spread(scale * values["mean"], scale * (values["deviation"] or 0))


def _match_cells(drive: DriveMetrics) -> list[str]:
    """The pushes to match random, their interval, and their range over the seeds."""
    match = drive.get("to_match_random")
    if not match:
        return ["", "", ""]
    budget = drive["pushes"]
    interval = match.get("interval")
    by_seed = sorted(match["by_seed"], key=lambda pushes: math.inf if pushes is None else pushes)
    return [
        _pushes_range([match["pushes"]], budget),
        _pushes_range(interval, budget) if interval else "too few seeds",
        _pushes_range([by_seed[0], by_seed[-1]], budget),
    ]


def _pushes_range(ends: Sequence[int | None], budget: int) -> str:
    texts = [f"over {budget}" if pushes is None else str(pushes) for pushes in ends]
    return " to ".join(dict.fromkeys(texts))  # equal ends are given once


def probing_tables(metrics: Metrics) -> list[Table]:
    """The error by the number of probes; and that of the physics that is read, where the truth is known."""
    curves: dict[str, list[ProbingPoint]] = metrics["curves"]
    errors = []
    physics = []
    for probes, difference in enumerate([None, *metrics["chosen_less_random"]]):
        points = [curve[probes] for curve in curves.values()]
        errors.append([str(probes), *(with_spread(own["error_mm"], own["standard_error"] or 0) for own in points)])
        if difference is None:
            errors[-1] += ["", ""]
        else:
            errors[-1] += [_interval_cell(difference["interval"]), f"{difference['p_value']:.2g}"]
        centres = [f"{own['centre_error_mm']:.1f}" for own in points if "centre_error_mm" in own]
        frictions = [f"{own['friction_error']:.3f}" for own in points if "friction_error" in own]
        if centres:
            physics.append([str(probes), *centres, *frictions])
    title = f"Final corner error ± standard error, mm. No motion scores {metrics['no_motion_mm']:.1f}"
    tables = [Table(title, ["probes", *curves, "chosen less random, 95% interval", "p"], errors)]
    if physics:
        header = ["probes", *(f"centre, {method}, mm" for method in curves), *(f"friction, {own}" for own in curves)]
        tables.append(Table("Mean error of the physics that is read from its belief", header, physics))
    return tables


def planning_table(metrics: Metrics) -> Table:
    """A row for each method of a plan."""
    methods: dict[str, MethodMetrics] = metrics["methods"]
    rows = []
    for name, method in methods.items():
        low, high = method["interval"]
        rows.append(
            [
                name,
                f"{method['successes']:,} of {method['trials']:,}",
                f"{low:.0%} to {high:.0%}",
                f"{method['mean_pushes']:.1f}",
                f"{method['longest_seconds']:.2f}",
            ]
        )
    return Table("Goals reached", ["method", "trials", "95% interval", "mean pushes", "longest planning, s"], rows)


def map_table(metrics: MapMetrics) -> Table:
    """How often the model agrees with the simulator, beside always naming the commonest outcome."""
    row = [f"{metrics['pushes']:,}", f"{metrics['agreement']:.1%}", f"{metrics['commonest_share']:.1%}"]
    return Table("Outcomes foreseen", ["pushes", "model", "always the commonest"], [row])


def category_tables(metrics: CategoryMetrics) -> list[Table]:
    """The pushes in each category and, where their outcomes are known, how well the two agree."""
    outcomes = metrics.get("outcomes", {})
    outcome_names = next(iter(outcomes.values()), {}).keys()
    rows = []
    for category, pushes in metrics["pushes"].items():
        rows.append([category, str(pushes), *map(str, outcomes.get(category, {}).values())])
    tables = [Table("Pushes by their last state", ["category", "pushes", *outcome_names], rows)]
    if "adjusted_mutual_information" in metrics:
        title = "Adjusted mutual information with the outcomes; chance is 0"
        scores = [f"{score:.3f}" for score in metrics["adjusted_mutual_information"].values()]
        tables.append(Table(title, ["machine", "k-means on the last states"], [scores]))
    return tables

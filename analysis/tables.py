"""A run's metrics as tables of text, for the terminal and the report alike."""

import math
from typing import Any, NamedTuple

_HEADINGS = {
    "final_error_mm": "final corner error, mm",
    "final_position_mm": "final position error, mm",
    "final_angle_deg": "final angle error, °",
    "outcome_accuracy": "outcome accuracy, %",
    "mean_error_mm": "mean corner error, mm",
    "mean_position_mm": "mean position error, mm",
    "mean_angle_deg": "mean angle error, °",
    "sse": "SSE, the paper's scaling",
}
_TITLES = {"rollout": "Rollout: the whole push from its first frame", "next": "Next: each frame from those before"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def in_words(name: str) -> str:
    return name.replace("_", " ")


def with_spread(mean: float, spread: float | None) -> str:
    """With as many decimals as give the spread two digits."""
    if not spread or spread < 1e-9 * abs(mean):
        return f"{mean:.3g}"
    decimals = min(max(0, 1 - math.floor(math.log10(spread))), 8)
    return f"{mean:.{decimals}f} ± {spread:.{decimals}f}"


def prediction_tables(metrics: dict[str, Any]) -> list[Table]:
    """A table for each mode: a row for each metric, and a column for the model and each trivial predictor."""
    tables = []
    for mode, title in _TITLES.items():
        if (predictors := metrics.get(mode)) is None:
            continue
        rows = [
            [heading, *(_cell(name, scores[name]) for scores in predictors.values())]
            for name, heading in _HEADINGS.items()
            if name in predictors["model"]
        ]
        tables.append(Table(title, ["mean ± standard error", *map(in_words, predictors)], rows))
    return [*tables, certainty_table(metrics["certainty"])] if "certainty" in metrics else tables


def exploration_table(metrics: dict[str, Any]) -> Table:
    noisy = any("share_in_noise" in own for own in metrics["drives"].values())
    header = ["drive", "seeds", "error at first, mm", "at the end, mm", "pushes to match random"]
    header += ["95% interval", "by seed"]
    rows = []
    for label, own in metrics["drives"].items():
        errors = (
            with_spread(own[name]["mean"], own[name]["deviation"]) for name in ("first_error_mm", "final_error_mm")
        )
        row = [label, str(len(own["seeds"])), *errors, "", "", ""]
        if match := own.get("to_match_random"):
            by_seed = sorted(match["by_seed"], key=lambda pushes: math.inf if pushes is None else pushes)
            ranges = [match["pushes"]], match.get("interval") or [], [by_seed[0], by_seed[-1]]
            row[-3:] = (_pushes_range(ends, own["pushes"]) for ends in ranges)
            row[-2] = row[-2] or "too few seeds"
        if noisy:
            share = own.get("share_in_noise")
            row.append(with_spread(100 * share["mean"], 100 * (share["deviation"] or 0)) if share else "")
        rows.append(row)
    return Table("Means ± standard deviations over seeds", header + ["in the noise, %"] * noisy, rows)


def _pushes_range(ends: list[int | None], budget: int) -> str:
    return " to ".join(dict.fromkeys(f"over {budget}" if pushes is None else str(pushes) for pushes in ends))


def certainty_table(own: dict[str, Any]) -> Table:
    coverage, pushes = own["coverage"], own["pushes"]
    inside = with_spread(100 * coverage, 100 * math.sqrt(coverage * (1 - coverage) / pushes))
    rows = [
        [f"final poses inside the 90% radius, % of {pushes:,} pushes that touch", inside, ""],
        ["mean radius that covers as many, mm", f"{own['mean_radius_mm']:.3g}", f"{own['constant_radius_mm']:.3g}"],
    ]
    if "brier" in own:
        rows.append(
            ["Brier score of the outcomes' probabilities", *(f"{score:.3f}" for score in own["brier"].values())]
        )
    rows.append(["pushes far outside its training", f"{own['unfamiliar']:,}", ""])
    return Table("Certainty", ["", "model", "the best constant"], rows)


def planning_table(metrics: dict[str, Any]) -> Table:
    rows = [
        [
            method,
            f"{own['successes']:,} of {own['trials']:,}",
            "{:.0%} to {:.0%}".format(*own["interval"]),
            f"{own['mean_pushes']:.1f}",
            f"{own['longest_seconds']:.2f}",
        ]
        for method, own in metrics["methods"].items()
    ]
    return Table("Goals reached", ["method", "trials", "95% interval", "mean pushes", "longest planning, s"], rows)


def map_table(own: dict[str, Any]) -> Table:
    row = [f"{own['pushes']:,}", f"{own['agreement']:.1%}", f"{own['commonest_share']:.1%}"]
    return Table("Outcomes foreseen", ["pushes", "model", "always the commonest"], [row])


def category_tables(own: dict[str, Any]) -> list[Table]:
    outcomes = own.get("outcomes", {})
    rows = [[name, *map(str, [count, *outcomes.get(name, {}).values()])] for name, count in own["pushes"].items()]
    tables = [Table("Pushes by their last state", ["category", "pushes", *next(iter(outcomes.values()), {})], rows)]
    if scores := own.get("adjusted_mutual_information"):
        title = "Adjusted mutual information with the outcomes; chance is 0"
        tables.append(Table(title, ["machine", "k-means on the last states"], [[f"{v:.3f}" for v in scores.values()]]))
    return tables


def _cell(name: str, summary: dict[str, Any]) -> str:
    unit, spread = 100 if name == "outcome_accuracy" else 1, summary["standard_error"]
    return with_spread(unit * summary["mean"], None if spread is None else unit * spread)

"""The results of the tool commands as tables of text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from ..tables import Table

GROUPS = {"A–D": "ABCD", "E–G": "EFG", "A–G": "ABCDEFG"}
IMAGINATION = {
    "TI-Infeasible": "imagined tools that pass the check, from a tool that does not",
    "snug": "those that pass, and are at most 1.15 times as long as the task's shortest applicable tool",
    "TI-Feasible": "imagined tools that pass the check, from a tool that does",
}
JUDGEMENT = {
    "TU": "tool utility, as average precision over the true tools",
    "TD": "toolkit decomposition, as the adjusted Rand index over all pixels",
    "TD-foreground": "the same over the tools' pixels",
    "TS": "tool selection, in feasible toolkits",
    "TI": "imagined tools that pass the check, from the model's own choice in any toolkit",
}
_SHARES = {*IMAGINATION, "TS", "TI"}
_SOURCES = {"toolkit": "from the toolkit", "imagination": "imagined", "search": "from a search", None: "none found"}


class ScoreRow(TypedDict):
    """A row of `table.csv`."""

    scenario: str
    method: str
    metric: str
    value: float  # per cent
    n: int


class PracticeScores(TypedDict):
    """How one method does on a practice's test tasks."""

    reaches: float  # per cent
    length_cm: float | None  # the mean of the tools that reach, if any does
    snug: NotRequired[float]  # per cent; only a scenario has it


class Mean(NamedTuple):
    """In per cent."""

    value: float
    standard_error: float | None  # known only for a share of independent trials

    def __str__(self) -> str:
        if self.standard_error is None:
            return f"{self.value:.1f}"
        return f"{self.value:.1f} ± {self.standard_error:.1f}"


def mean_over(rows: Sequence[ScoreRow]) -> Mean:
    """The mean of one method and metric, with each scenario weighing the same."""
    value = sum(row["value"] for row in rows) / len(rows)
    if rows[0]["metric"] not in _SHARES:
        return Mean(value, None)
    errors = [_error_of_share(row["value"], row["n"]) for row in rows]
    return Mean(value, math.hypot(*errors) / len(rows))


def _error_of_share(per_cent: float, trials: int) -> float:
    """With one success and one failure added, so that a few trials that all agree do not look certain."""
    share = (per_cent * trials + 100) / (trials + 2)
    return math.sqrt(share * (100 - share) / (trials + 2))


def evaluation_tables(metrics: Mapping[str, Any]) -> list[Table]:
    """Every table of `tools evaluate`, from its `metrics.json`."""
    return score_tables(metrics["table"], IMAGINATION | JUDGEMENT) + direction_tables(metrics["directions"])


def score_tables(rows: Sequence[ScoreRow], metrics: Mapping[str, str]) -> list[Table]:
    """A table for each of the `metrics`, which map names to meanings. Methods are rows, and scenarios columns."""
    scenarios = sorted({row["scenario"] for row in rows})
    groups = {label: group for label, group in GROUPS.items() if set(group) <= set(scenarios)}
    tables = []
    for metric, meaning in metrics.items():
        by_method: dict[str, dict[str, ScoreRow]] = {}
        for row in rows:
            if row["metric"] == metric:
                by_method.setdefault(row["method"], {})[row["scenario"]] = row
        lines = [[method, *_score_cells(scores, scenarios, groups)] for method, scores in by_method.items()]
        tables.append(Table(f"{metric}: {meaning}", ["% ± standard error", *scenarios, *groups, "n each"], lines))
    return tables


def _score_cells(by_scenario: dict[str, ScoreRow], scenarios: list[str], groups: dict[str, str]) -> list[str]:
    cells = [f"{by_scenario[name]['value']:.1f}" if name in by_scenario else "" for name in scenarios]
    for group in groups.values():
        is_complete = set(group) <= by_scenario.keys()
        cells.append(str(mean_over([by_scenario[name] for name in group])) if is_complete else "")
    fewest = min(row["n"] for row in by_scenario.values())
    most = max(row["n"] for row in by_scenario.values())
    cells.append(str(most) if fewest == most else f"{fewest}–{most}")
    return cells


def direction_tables(directions: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    """A table for each model, from its `study_directions` and the `Movement` in each scenario, under "moved"."""
    tables = []
    for model, study in directions.items():
        if "explained" not in study:
            tables.append(Table(f"{model} has no directions: it finds too few of the validation tools.", [], []))
            continue
        rows = []
        for name, explained in study["explained"].items():
            moves = [
                f"{moved[name]['mean']:+.1f} ± {moved[name]['deviation']:.1f}" for moved in study["moved"].values()
            ]
            rows.append([name, f"{explained:.2f}", f"{study['by_chance'][name]:.2f}", *moves])
        title = f"{model}: R² on {study['tools']:,} tools, and how far imagination moves, in cm ± standard deviation"
        tables.append(Table(title, ["direction", "R²", "shuffled", *study["moved"]], rows))
    return tables


def describe_source(result: Mapping[str, Any]) -> str:
    """Where the tool of a `result.json` came from. In format version 1, every tool was imagined."""
    return _SOURCES[result.get("found_by", "imagination")]


def imagined_table(results: Mapping[str, Mapping[str, Any]]) -> Table:
    """The check's verdicts, from each task's `result.json`.

    The model's beliefs are left out: it is as sure of a tool for a sealed box.
    """
    header = ["task", "tool", "length, cm", "the check"]
    arm_tried = any("reach" in result for result in results.values())
    if arm_tried:
        header.append("in the arm's hand")
    rows = []
    for task, result in results.items():
        row = [task, describe_source(result)]
        if result["longest_chord"] is None:
            row += ["", ""]
        else:
            row += [f"{100 * result['longest_chord']:.1f}", "passes" if result["passes_check"] else "fails"]
        if arm_tried:
            row.append(result.get("reach", {}).get("outcome", ""))
        rows.append(row)
    return Table("Tools", header, rows)


def practice_table(practice: Mapping[str, Any]) -> Table:
    """Each method's scores, from what a practice's `metrics.json` holds under "practice"."""
    tasks: int = practice["tasks"]
    methods: dict[str, PracticeScores] = practice["scores"]

    def with_error(per_cent: float) -> str:
        return str(Mean(per_cent, _error_of_share(per_cent, tasks)))

    header = ["± standard error", "reaches, %"]
    if "snug" in methods["after practice"]:
        header.append("snug, %")
    header.append("mean length of those that reach, cm")
    rows = []
    for method, scores in methods.items():
        row = [method, with_error(scores["reaches"])]
        if "snug" in scores:
            row.append(with_error(scores["snug"]))
        row.append("" if scores["length_cm"] is None else f"{scores['length_cm']:.1f}")
        rows.append(row)
    return Table(f"One shot at each of {tasks:,} tasks", header, rows)

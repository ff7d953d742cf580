"""The rows of `table.csv` as tables of text: one for each metric, with a column for each scenario."""

import math
from typing import Any, NamedTuple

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


class Mean(NamedTuple):
    value: float
    standard_error: float | None  # known only for a share of independent trials


def mean_over(rows: list[dict[str, Any]]) -> Mean:
    """Of one method and metric, with each scenario weighing the same."""
    is_share = rows[0]["metric"] in _SHARES
    error = math.hypot(*(_error_of_share(row["value"], row["n"]) for row in rows)) / len(rows) if is_share else None
    return Mean(sum(row["value"] for row in rows) / len(rows), error)


def _error_of_share(per_cent: float, trials: int) -> float:
    """With one success and one failure added, so that a few trials that all agree do not look certain."""
    share = (per_cent * trials + 100) / (trials + 2)
    return math.sqrt(share * (100 - share) / (trials + 2))


def score_tables(rows: list[dict[str, Any]], metrics: dict[str, str]) -> list[Table]:
    scenarios = sorted({row["scenario"] for row in rows})
    groups = {label: group for label, group in GROUPS.items() if set(group) <= set(scenarios)}
    tables = []
    for metric, meaning in metrics.items():
        methods: dict[str, dict[str, dict[str, Any]]] = {}
        for row in rows:
            if row["metric"] == metric:
                methods.setdefault(row["method"], {})[row["scenario"]] = row
        lines = []
        for method, own in methods.items():
            cells = [f"{own[scenario]['value']:.1f}" if scenario in own else "" for scenario in scenarios]
            means = [_mean([own[s] for s in group]) if set(group) <= own.keys() else "" for group in groups.values()]
            sizes = sorted(row["n"] for row in own.values())
            lines.append([method, *cells, *means, "–".join(map(str, dict.fromkeys((sizes[0], sizes[-1]))))])
        tables.append(Table(f"{metric}: {meaning}", ["% ± standard error", *scenarios, *groups, "n each"], lines))
    return tables


def direction_tables(directions: dict[str, dict[str, Any]]) -> list[Table]:
    tables = []
    for model, own in directions.items():
        if "explained" not in own:
            tables.append(Table(f"{model} has no directions: it finds too few of the validation tools.", [], []))
            continue
        rows = [
            [name, f"{fit:.2f}", f"{own['by_chance'][name]:.2f}"]
            + [f"{moved[name]['mean']:+.1f} ± {moved[name]['deviation']:.1f}" for moved in own["moved"].values()]
            for name, fit in own["explained"].items()
        ]
        title = f"{model}: R² on {own['tools']:,} tools, and how far imagination moves, in cm ± standard deviation"
        tables.append(Table(title, ["direction", "R²", "shuffled", *own["moved"]], rows))
    return tables


def evaluation_tables(metrics: dict[str, Any]) -> list[Table]:
    return score_tables(metrics["table"], IMAGINATION | JUDGEMENT) + direction_tables(metrics["directions"])


def describe_source(result: dict[str, Any]) -> str:
    """Where the tool of a `result.json` came from. In format version 1, every tool was imagined."""
    return _SOURCES[result.get("found_by", "imagination")]


def imagined_table(tools: dict[str, dict[str, Any]]) -> Table:
    """The check's verdicts. The model's beliefs are left out: it is as sure of a tool for a sealed box."""
    reached = any("reach" in own for own in tools.values())
    rows = []
    for stem, own in tools.items():
        row = [stem, describe_source(own), "", ""]
        if own["longest_chord"] is not None:
            row[2:] = [f"{100 * own['longest_chord']:.1f}", "passes" if own["passes_check"] else "fails"]
        rows.append(row + [own.get("reach", {}).get("outcome", "")] * reached)
    header = ["task", "tool", "length, cm", "the check"]
    return Table("Tools", header + ["in the arm's hand"] * reached, rows)


def _mean(rows: list[dict[str, Any]]) -> str:
    value, error = mean_over(rows)
    return f"{value:.1f}" if error is None else f"{value:.1f} ± {error:.1f}"


def practice_table(practice: dict[str, Any]) -> Table:
    def cell(name: str, value: float | None) -> str:
        if value is None or name == "length_cm":
            return "" if value is None else f"{value:.1f}"
        return f"{value:.1f} ± {_error_of_share(value, practice['tasks']):.1f}"

    headings = {"reaches": "reaches, %", "snug": "snug, %", "length_cm": "mean length of those that reach, cm"}
    names = [name for name in headings if name in practice["scores"]["after practice"]]
    rows = [[method, *(cell(name, own[name]) for name in names)] for method, own in practice["scores"].items()]
    return Table(
        f"One shot at each of {practice['tasks']:,} tasks",
        ["± standard error", *map(headings.__getitem__, names)],
        rows,
    )

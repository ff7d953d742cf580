"""Which tables each kind of run has."""

from collections.abc import Callable

from ..datasets.folder import Metrics
from .comparison.tables import comparison_table
from .tables import (
    Table,
    category_tables,
    exploration_tables,
    map_table,
    planning_table,
    prediction_tables,
    probing_tables,
)
from .tools.tables import evaluation_tables, imagined_table, practice_table


def run_tables(metrics: Metrics) -> list[Table]:
    """The summary and the tables of any run."""
    return [Table(metrics["summary"], [], []), *TABLES_OF[metrics["command"]](metrics)]


def _report_tables(metrics: Metrics) -> list[Table]:
    tables = exploration_tables(metrics) if "drives" in metrics else []
    if "comparison" in metrics:
        tables.append(comparison_table(metrics["comparison"]))
    for name, run_metrics in metrics.get("runs", {}).items():
        tables += [Table(f"{name}: {table.title}", table.header, table.rows) for table in run_tables(run_metrics)]
    return tables


def _sweep_tables(metrics: Metrics) -> list[Table]:
    return [Table("What each setting ran", [], metrics["descriptions"]), comparison_table(metrics["comparison"])]


TABLES_OF: dict[str, Callable[[Metrics], list[Table]]] = {
    "crossval": prediction_tables,
    "evaluate": prediction_tables,
    "sweep": _sweep_tables,
    "explore": exploration_tables,
    "categorise": lambda metrics: category_tables(metrics["categories"]),
    "map": lambda metrics: [map_table(metrics["map"])],
    "plan": lambda metrics: [planning_table(metrics)],
    "probe": probing_tables,
    "tools evaluate": evaluation_tables,
    "tools imagine": lambda metrics: [imagined_table(metrics["tools"])],
    "tools practise": lambda metrics: [practice_table(metrics["practice"])],
    "report": _report_tables,
}

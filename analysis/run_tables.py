"""Which tables a run's metrics make."""

from typing import Any

from .tables import Table, category_tables, exploration_table, map_table, planning_table, prediction_tables
from .tools.tables import evaluation_tables, imagined_table, practice_table


def run_tables(metrics: dict[str, Any]) -> list[Table]:
    """The summary and the tables of any run."""
    tables = [Table(metrics["summary"], [], [])]
    tables += [exploration_table(metrics)] if "drives" in metrics else []
    tables += prediction_tables(metrics) if "rollout" in metrics else []
    tables += category_tables(metrics["categories"]) if "categories" in metrics else []
    tables += [map_table(metrics["map"])] if "map" in metrics else []
    tables += [planning_table(metrics)] if "methods" in metrics else []
    tables += evaluation_tables(metrics) if "table" in metrics else []
    tables += [imagined_table(metrics["tools"])] if "tools" in metrics else []
    tables += [practice_table(metrics["practice"])] if "practice" in metrics else []
    for name, own in metrics.get("runs", {}).items():
        tables += [Table(f"{name}: {table.title}", table.header, table.rows) for table in run_tables(own)]
    return tables

"""What the commands print. Users' text is never read as markup."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import rich.table
from rich import box
from rich.console import Console

from ..analysis.run_tables import run_tables
from ..analysis.tables import Table


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leave a closed pipe to `main`, as `print` does. rich would exit with status 1."""
        raise BrokenPipeError


def say(text: str) -> None:
    print(text, flush=True)


def show(tables: Iterable[Table]) -> None:
    console = _Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    for title, header, rows in tables:
        console.print(title, style="bold", soft_wrap=True)
        if rows:
            table = rich.table.Table(box=box.SIMPLE_HEAD, show_header=bool(header), show_edge=False)
            for heading in header or [""] * len(rows[0]):
                table.add_column(heading, overflow="fold")
            for row in rows:
                table.add_row(*row)
            console.print(table)
        console.print()


def show_run(metrics: dict[str, Any], folder: Path) -> None:
    show(run_tables(metrics))
    say(f"Report: {folder / 'report.html'}")

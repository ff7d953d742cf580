"""Learning curves as `history.csv`."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...datasets.folder import write_atomically
from ...datasets.spreadsheets import as_text
from .checkpoints import Label
from .training import LossRecord

HISTORY = "history.csv"


def history_lines(curves: Mapping[Label, Sequence[LossRecord]]) -> list[str]:
    """The header, and a line for each point. The labels are alike in which fields they have."""
    first = next(iter(curves), Label(""))
    further = [field for field in Label._fields[1:] if getattr(first, field) is not None]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["network", *LossRecord._fields, *further])
    for label, curve in curves.items():
        place = [as_text(str(getattr(label, field))) for field in further]
        writer.writerows([label.network, *point, *place] for point in curve)
    return text.getvalue().splitlines(keepends=True)


def write_history(folder: Path, curves: Mapping[Label, Sequence[LossRecord]]) -> None:
    write_atomically(folder / HISTORY, "".join(history_lines(curves)))

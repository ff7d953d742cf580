"""`comparison.csv` and `comparison.tex`."""

import re
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.folder import write_atomically
from ...datasets.spreadsheets import as_text
from ..schema import ComparedSetting
from ..tables import Table
from .tables import comparison_table, final_error, value_in_words, varied_flags

_IN_LATEX = str.maketrans(
    {
        **{character: rf"\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[*"},  # which would belong to the \\ before them
        **dict.fromkeys("\n\r", " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "°": r"$^\circ$",
    }
)
_HEADING_WIDTH = 14  # characters in a line
_MINUS = re.compile(r"(?<![^ ])-(?=\d)")


def write_comparison(folder: Path, settings: list[ComparedSetting]) -> None:
    flags = varied_flags(settings)
    table = pd.DataFrame([_row(setting, flags) for setting in settings])
    write_atomically(folder / "comparison.csv", table.to_csv(index=False, lineterminator="\n"))
    write_atomically(folder / "comparison.tex", in_latex(comparison_table(settings)))


def in_latex(table: Table) -> str:
    """A tabular that needs no package."""
    header = [rf"\shortstack[r]{{{_stacked(heading)}}}" for heading in table.header]
    rows = []
    for name, *numbers in table.rows:
        rows.append([name.translate(_IN_LATEX), *(_MINUS.sub("$-$", cell.translate(_IN_LATEX)) for cell in numbers)])
    first, *others = (" & ".join(row) + r" \\" for row in [header, *rows])
    columns = "l" + "r" * (len(header) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _stacked(heading: str) -> str:
    return r" \\ ".join(line.translate(_IN_LATEX) for line in textwrap.wrap(heading, _HEADING_WIDTH))


def _row(setting: ComparedSetting, flags: list[str]) -> dict[str, Any]:
    error = final_error(setting) or {}
    difference = setting["difference"] or {}
    low, high = difference.get("interval", (None, None))
    row = {
        "setting": as_text(setting["name"]),
        **{flag: as_text(value_in_words(setting, flag)) for flag in flags},
        "status": "diverged" if setting["diverged"] else "ok",
        "seed_count": setting["seeds"],
        "final_error_mm": error.get("mean"),
        "standard_error": error.get("standard_error"),
        "seed_deviation": error.get("seed_deviation"),
        "difference_mm": difference.get("mean"),
        "difference_low_mm": low,
        "difference_high_mm": high,
        "p_value": difference.get("p_value"),
        "p_uncorrected": difference.get("p_uncorrected"),
    }
    for mode, by_metric in setting["scores"].items():
        row |= {"next_" * (mode == "next") + metric: summary["mean"] for metric, summary in by_metric.items()}
    return row

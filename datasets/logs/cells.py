"""A log's cells, from text to numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.errors import AffordlabError
from .dates import MOMENT, midnights_of
from .names import LABELS
from .rows import Rows

DAY = "day"  # a column beside the time, which stays 0 unless that is written as a date

_NO_MEASUREMENT = r"|[+-]?(?:nan|inf|infinity)|na|n/a|#n/a|nat|null|none|-"
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]+)?"
_MAY_BE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"


def looks_numeric(cell: str) -> bool:
    return len(cell) < 100 and bool(re.fullmatch(f"{_NUMBER}|{MOMENT}", cell.lower()))


class CellParser:
    """For one file, some rows at a time. A decimal comma is read where it can be nothing else."""

    def __init__(self, path: Path) -> None:
        self.days: list[str] = []  # the text of each DAY
        self._path, self._texts, self._places = path, dict[str, list[str]](), dict[str, dict[str, int]]()
        self._doubtful, self._has_point, self._has_decimal_comma, self._has_dates = "", False, False, None

    def parse(self, cells: dict[str, Any], lines: np.ndarray) -> Rows:
        """Each column is text, or else an array from an archive."""
        columns = {DAY: np.zeros(len(lines))}
        for name, own in cells.items():
            if name in LABELS:
                columns[name] = self._coded(name, own.astype(str).tolist() if isinstance(own, np.ndarray) else own)
            elif isinstance(own, np.ndarray):
                columns[name] = np.where(np.isfinite(own), own, np.nan)
            elif name != "time" or not self._is_dated(own):
                columns[name] = self._numbers(name, own, lines)
            else:
                columns[name], columns[DAY] = self._moments(own, lines)
        return Rows(tuple(columns), np.column_stack(list(columns.values())), lines, self._texts)

    def require_no_doubt(self) -> None:
        if self._doubtful and (self._has_point or not self._has_decimal_comma):
            raise AffordlabError(
                f"{self._doubtful}, whose comma may mark decimals or thousands. "
                "Save the file with decimal points and no thousands separators."
            )

    def _coded(self, name: str, cells: Sequence[str]) -> np.ndarray:
        places, texts = self._places.setdefault(name, {}), self._texts.setdefault(name, [])
        codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
        for text in (text for text in distinct if text not in places):
            places[text] = len(texts)
            texts.append(text)
        return np.array([np.nan if name == "episode" and not text else places[text] for text in distinct])[codes]

    def _numbers(self, name: str, cells: Sequence[str], lines: np.ndarray) -> np.ndarray:
        with suppress(pa.ArrowInvalid):  # plain numbers, as most are, take a fifth of the time
            values = pa.array(cells).cast(pa.float64()).to_numpy()
            self._has_point = self._has_point or "." in "".join(cells)
            return np.where(np.isfinite(values), values, np.nan)
        text = _measured(cells, lines)
        self._require_all(text.str.fullmatch(_NUMBER), name, cells, lines, "a number")
        commas = text[text.str.contains(",")]
        if len(commas):
            self._doubtful = (
                self._doubtful or f"{self._path}, line {commas.index[0]}, has '{commas.iloc[0]}' for {name}"
            )
        self._has_decimal_comma |= not commas.str.fullmatch(_MAY_BE_THOUSANDS).all()
        self._has_point |= text.str.contains(".", regex=False).any()
        return _floats(text).replace([np.inf, -np.inf], np.nan).reindex(lines).to_numpy()

    def _is_dated(self, cells: Sequence[str]) -> bool | None:
        if self._has_dates is None:
            self._has_dates = next((":" in cell for cell in cells if looks_numeric(cell)), None)
        return self._has_dates

    def _moments(self, cells: Sequence[str], lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The seconds since midnight, and which day it is."""
        parts, wanted = (
            _measured(cells, lines).str.extract(f"^{MOMENT}$"),
            "a date and time like 2024-03-01 14:05:09.25",
        )
        self._require_all(parts["hour"].notna(), "time", cells, lines, wanted)
        hour, half, days = parts["hour"].astype(int), parts["half"], parts["day"] + "|" + parts["zone"]
        hour = hour.where(half == "", hour % 12 + 12 * (half == "pm"))
        seconds = 3600 * hour + 60 * parts["minute"].astype(int) + _floats(parts["second"])
        codes = pd.Series(self._coded(DAY, days.tolist()), days.index)
        for day in self._texts[DAY][len(self.days) :]:
            try:
                midnights_of(day)
                self.days.append(day)
            except (ValueError, OverflowError):
                self._require_all(days != day, "time", cells, lines, wanted)
        return seconds.reindex(lines).to_numpy(), codes.reindex(lines).to_numpy()

    def _require_all(self, valid: Any, name: str, cells: Sequence[str], lines: np.ndarray, wanted: str) -> None:
        if not valid.all():
            line = valid.idxmin()
            raise AffordlabError(
                f"{self._path}, line {line}, has {cells[lines.searchsorted(line)][:40]!r} for {name}, where {wanted} "
                "belongs. Mend or empty the cell, or check --columns."
            )


def _measured(cells: Sequence[str], lines: np.ndarray) -> Any:
    text = pd.Series(cells, lines, dtype=str).str.lower().str.replace("−", "-").str.replace("\u202f", " ")
    return text[~text.str.fullmatch(_NO_MEASUREMENT)]


def _floats(text: Any) -> Any:
    return text.str.replace(",", ".").astype(float)

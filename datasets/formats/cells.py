"""A table's cells, from text to numbers."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from ...core.errors import AffordlabError
from .dates import MOMENT, DateReader

_NO_MEASUREMENT = r"|[+-]?(?:nan|inf|infinity)|na|n/a|#n/a|nat|null|none|-"
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]+)?"
_MAY_BE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"

_compute: Any = pyarrow.compute


def looks_numeric(cell: str) -> bool:
    return len(cell) < 100 and bool(re.fullmatch(f"{_NUMBER}|{MOMENT}", cell.lower().replace("−", "-")))


def is_dated(cells: Any) -> bool:
    if isinstance(cells, np.ndarray):
        return False
    return next((":" in cell for cell in cells.drop_null()[:100].to_pylist() if looks_numeric(cell.strip())), False)


class CellParser:
    """For one table, some rows at a time. A decimal comma is read where it can be nothing else."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._dates: dict[str, DateReader] = {}
        self._first_comma = ""
        self._has_point = False
        self._has_decimal_comma = False

    def numbers(self, name: str, cells: Any, lines: np.ndarray) -> np.ndarray:
        """(rows,), with NaN for no measurement."""
        values = cells.astype(float) if isinstance(cells, np.ndarray) else self._parsed(name, cells, lines)
        return np.where(np.isfinite(values), values, np.nan)

    def unix_times(self, name: str, cells: Any, lines: np.ndarray) -> np.ndarray:
        text = _measured(cells, lines)
        wanted = "a date and time like 2024-03-01 14:05:09.25"
        self._require_all(text.str.fullmatch(MOMENT), name, cells, lines, wanted)
        seconds = np.full(len(lines), np.nan)
        try:
            if len(text):
                seconds[lines.searchsorted(text.index)] = self._dates.setdefault(name, DateReader()).seconds(text)
        except ValueError as error:
            raise AffordlabError(f"{self._where} has a day that is none ({error}), where {wanted} belongs.") from error
        return seconds

    def require_no_doubt(self) -> None:
        if self._first_comma and (self._has_point or not self._has_decimal_comma):
            raise AffordlabError(
                f"{self._first_comma}, whose comma may mark decimals or thousands. "
                "Save the file with decimal points and no thousands separators."
            )

    def _parsed(self, name: str, cells: Any, lines: np.ndarray) -> np.ndarray:
        cells = cells.cast(pa.string())
        self._has_point = self._has_point or bool(_compute.any(_compute.match_substring(cells, ".")).as_py())
        with suppress(pa.ArrowInvalid):  # plain numbers, as most are, take a tenth of the time
            return _compute.ascii_trim_whitespace(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
        text = _measured(cells, lines)
        self._require_all(text.str.fullmatch(_NUMBER), name, cells, lines, "a number")
        commas = text[text.str.contains(",")]
        if len(commas) and not self._first_comma:
            self._first_comma = f"{self._where}, line {commas.index[0]}, has '{commas.iloc[0]}' for {name}"
        self._has_decimal_comma |= not commas.str.fullmatch(_MAY_BE_THOUSANDS).all()
        return text.str.replace(",", ".").astype(float).reindex(lines).to_numpy()

    def _require_all(self, valid: Any, name: str, cells: Any, lines: np.ndarray, wanted: str) -> None:
        if not valid.all():
            line = valid.idxmin()
            cell = cells[lines.searchsorted(line)].as_py()
            raise AffordlabError(
                f"{self._where}, line {line}, has {cell[:40]!r} for {name}, where {wanted} belongs. "
                "Mend or empty the cell, or check --columns."
            )


def _measured(cells: Any, lines: np.ndarray) -> Any:
    """A pandas Series in lower case, indexed by line."""
    text = cells.cast(pa.string()).fill_null("").to_pandas().set_axis(lines)
    text = text.str.replace("\u202f", " ").str.strip().str.strip('"').str.lower().str.replace("−", "-")
    return text[~text.str.fullmatch(_NO_MEASUREMENT)]


def number_in(cell: str) -> float | None:
    """Of a title's or a first row's cell."""
    return float(cell.replace(",", ".").replace("−", "-")) if looks_numeric(cell) and ":" not in cell else None

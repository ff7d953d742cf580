"""A log's cells, from text to numbers."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import AffordlabError
from .names import LABELS

_NO_MEASUREMENT = r"|[+-]?(?:nan|inf|infinity)|na|n/a|#n/a|null|none|-"
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]+)?"
_MAY_BE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[t ][0-9:.,+z -]+"


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(f"{_NUMBER}|{_DATE}", cell.lower()))


def parse_cells(blocks: Iterable[pd.DataFrame], path: Path, seconds_per_unit: float) -> pd.DataFrame:
    """Labels stay text and the rest become floats. A decimal comma is read where it can be nothing else."""
    parsed, doubtful, has_point, has_decimal_comma, first_date = [], None, False, False, None
    for block in blocks:
        table: Any = block.copy()
        for name in (name for name in table if name not in LABELS):
            text = table[name].str.lower().str.replace("−", "-")
            text = text.mask(text.str.fullmatch(_NO_MEASUREMENT)).dropna()
            if name == "time" and len(text) and re.fullmatch(_DATE, text.iloc[0]):
                dates = pd.to_datetime(
                    text.str.upper().str.replace(",", "."), format="ISO8601", utc=True, errors="coerce"
                )
                _require_all(dates.notna(), table[name], "a date like those before it", path)
                first_date = first_date or dates.iloc[0]
                table[name] = (dates - first_date).dt.total_seconds() / seconds_per_unit
                continue
            _require_all(text.str.fullmatch(_NUMBER), table[name], "a number", path)
            commas = text[text.str.contains(",")]
            if len(commas):
                doubtful = doubtful or f"{path}, line {commas.index[0]}, has '{commas.iloc[0]}' for {name}"
            has_decimal_comma |= not commas.str.fullmatch(_MAY_BE_THOUSANDS).all()
            has_point |= text.str.contains(".", regex=False).any()
            table[name] = text.str.replace(",", ".").astype(float).replace([np.inf, -np.inf], np.nan)
        parsed.append(table)
    if doubtful and (has_point or not has_decimal_comma):
        raise AffordlabError(
            f"{doubtful}, whose comma may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    return pd.concat(parsed)


def _require_all(valid: Any, text: Any, wanted: str, path: Path) -> None:
    if not valid.all():
        line = valid.idxmin()
        raise AffordlabError(
            f"{path}, line {line}, has {text[line][:40]!r} for {text.name}, where {wanted} belongs. "
            "Mend or empty the cell, or check --columns."
        )

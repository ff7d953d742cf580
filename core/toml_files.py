"""The short TOML files in which users describe things."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from .errors import AffordlabError

MOST_BYTES = 1_000_000
_LARGEST_NUMBER = 1e9
_UNITS = {"m": 1, "cm": 100, "mm": 1000}


def read_table(path: Path, example: str) -> dict[str, Any]:
    """The file's entries as they are written. `example` ends the error, and begins with "such as"."""
    if path.stat().st_size > MOST_BYTES:
        raise AffordlabError(f"{path} is over {MOST_BYTES:,} bytes, too large for what it describes.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise AffordlabError(f"{path} is not TOML in UTF-8 ({error}). Write lines {example}.") from error


def read_entries(
    path: Path,
    needed: tuple[str, ...],
    optional: tuple[str, ...],
    example: str,
    unsupported: dict[str, str] | None = None,
) -> tuple[dict[str, Any], int]:
    """The entries by their keys in lower case, and how many of the file's `unit` make a metre.

    Args:
        path: the file.
        needed: the keys that it must have.
        optional: those that it may have, besides `unit`.
        example: ends the errors, and begins with "such as".
        unsupported: the reason for refusing each key that files of a similar kind may have.
    """
    written = read_table(path, example)
    entries = {key.lower(): value for key, value in written.items()}
    optional = (*optional, "unit")
    for key, reason in (unsupported or {}).items():
        if key in entries:
            raise AffordlabError(f"{path} has {key}. {reason}")
    if len(entries) < len(written) or not set(needed) <= entries.keys() <= {*needed, *optional}:
        raise AffordlabError(
            f"{path} has the keys {list(written)}, but must have {' and '.join(needed)} and may have "
            f"{', '.join(optional)}, {example}."
        )
    unit = str(entries.get("unit", "m")).strip().lower()
    if unit not in _UNITS:
        raise AffordlabError(f"{path}: unit is {entries['unit']!r}, but must be m, cm or mm.")
    return entries, _UNITS[unit]


def number(value: Any, what: str, lowest: float, highest: float) -> float:
    """A number within limits, ends included. The error calls it `what`."""
    if type(value) not in (int, float) or not lowest <= value <= highest:
        raise AffordlabError(f"{what} is {value!r:.80}, but must be a number from {lowest:g} to {highest:g}.")
    return float(value)


def points(listed: Any, what: str, fewest: int, most: int, example: str) -> np.ndarray:
    """A list of [x, y] as an array (K, 2). The error calls it `what`."""
    if not isinstance(listed, list) or not fewest <= len(listed) <= most:
        count = most if fewest == most else f"{fewest} to {most}"
        raise AffordlabError(f"{what} must be a list of {count} points, {example}.")
    return np.array([numbers(point, "x, y", f"{what} point {n}") for n, point in enumerate(listed, start=1)])


def numbers(value: Any, names: str, what: str) -> np.ndarray:
    """A list as floats, one for each of the `names`, such as "x, y". The error calls it `what`."""
    fits = isinstance(value, list) and len(value) == len(names.split(","))
    if not (fits and all(type(number) in (int, float) and abs(number) < _LARGEST_NUMBER for number in value)):
        raise AffordlabError(f"{what} is {str(value)[:80]}, but must be the numbers [{names}].")
    return np.array(value, dtype=float)

"""A text log as a table of named columns, whatever its separator and whatever stands above it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ...core.errors import AffordlabError
from ..spreadsheets import from_text
from .archives import read_archive
from .cells import CellParser, looks_numeric
from .cleaning import Cleaner
from .config import UNITS, LogFormat
from .names import LABELS, REQUIRED, SKIP, checked, names_in_header, normalised, stated_unit, unit_kind
from .rows import RowFile

MOST_BYTES = 20_000_000_000
_LONGEST_LINE = 100_000
_LONGEST_PREAMBLE = 1000
_CELLS_AT_ONCE = 200_000
_SPACED_NUMBERS = re.compile(r"-?\d+(,\d+)?( +-?\d+(,\d+)?){2,}")
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")  # but not a spreadsheet's #DIV/0!

Row = tuple[int, list[str]]  # a line's number, and its cells
Block = tuple[dict[str, Any], np.ndarray]  # some rows of each column that is used, and their lines


def read_log(path: Path, log_format: LogFormat, file: RowFile) -> tuple[Cleaner, list[str]]:
    """The log in its own units, ready to be cleaned; and the names of its foreign columns."""
    if not path.is_file():
        cause = f"is not a file. Name the logs, such as {path / '*.csv'}" if path.exists() else "does not exist"
        raise AffordlabError(f"{path} {cause}.")
    if path.stat().st_size > MOST_BYTES:
        raise AffordlabError(f"{path} is larger than {MOST_BYTES // 10**9} GB. Split it into several logs.")
    parser = CellParser(path)
    with path.open(encoding="utf-8-sig", errors="backslashreplace") as text:
        try:
            ignored, blocks = (
                read_archive(path, log_format) if path.suffix.lower() == ".npz" else _read_text(text, log_format, path)
            )
            log = Cleaner(starmap(parser.parse, blocks), file, log_format, path)
        except csv.Error as error:
            raise AffordlabError(f"{path} is not a table ({error}). Save it as CSV.") from error
    parser.require_no_doubt()
    if parser.days:
        log.date(parser.days)
    return log, ignored


def _read_text(file: TextIO, log_format: LogFormat, path: Path) -> tuple[list[str], Iterator[Block]]:
    lines = _lines(file, path)
    opening = list(islice(lines, 2 * _LONGEST_PREAMBLE))
    rows = _rows(chain(opening, lines), _separator(opening))
    above = list(islice(rows, _LONGEST_PREAMBLE))
    names, ignored, start = _layout(above, log_format, path)
    _require_same_units(above[:start], names, log_format, path)
    return ignored, _blocks(chain(above[start:], rows), names, path)


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE + 1), ""), 1):
        if number <= 5 and "\0" in line:
            raise AffordlabError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
        if len(line) > _LONGEST_LINE:
            raise AffordlabError(f"{path}, line {number}, is over {_LONGEST_LINE:,} characters long. Save it as CSV.")
        yield line


def _separator(lines: list[str]) -> str:
    """The first that splits most lines. A comma comes late, since it may be a decimal one."""
    filled = [line.strip() for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    for separator in "\t;|,":
        widths = Counter(len(cells) >= len(REQUIRED) for cells in csv.reader(filled, delimiter=separator))
        if widths[True] > widths[False] and not (separator == "," and _SPACED_NUMBERS.fullmatch(filled[-1])):
            return separator
    return " " if filled else ","


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _layout(rows: list[Row], log_format: LogFormat, path: Path) -> tuple[list[str], list[str], int]:
    """The columns' names, those of the header that are foreign, and the index of the first row of data."""
    if not any(looks_numeric(cell) for _, cells in rows for cell in cells):
        raise AffordlabError(f"{path} holds no rows of numbers. Leave it out.")
    if log_format.columns:
        names, ignored, after = checked([normalised(name) for name in log_format.columns], "--columns"), [], 0
    else:
        headers = (i for i, (_, cells) in enumerate(rows) if len({*map(normalised, cells)} & {*REQUIRED}) > 1)
        if (header := next(headers, None)) is None:
            raise AffordlabError(
                f"{path} has no header that names {', '.join(REQUIRED)}. Say what each column means with --columns."
            )
        (line, cells), after = rows[header], header + 1
        cells = _without_empty_end(cells[1:] if cells[0] == "#" else cells)
        names = names_in_header(cells, f"{path}, line {line},")
        ignored = [cell for cell, name in zip(cells, names, strict=True) if cell and name == SKIP != normalised(cell)]
    for index, (_, cells) in enumerate(rows[after:], after):
        numeric = [looks_numeric(cell) for name, cell in zip(names, cells, strict=False) if name not in (SKIP, *LABELS)]
        # A title may hold a number or a date, and the first row of data a slip that must be reported.
        if not _COMMENT.match(cells[0]) and sum(numeric) > 1:
            return names, ignored, index
    raise AffordlabError(f"{path} holds no row with numbers for {', '.join(REQUIRED)}. Check its columns.")


def _require_same_units(preamble: list[Row], names: list[str], log_format: LogFormat, path: Path) -> None:
    for line, cells in (row for row in preamble[-2:] if sum(map(bool, row[1])) >= len(REQUIRED)):
        for name, cell in zip(names, cells, strict=False):
            kind, unit = unit_kind(name), stated_unit(cell)
            if kind and unit in UNITS[kind] and unit != log_format.unit(kind):
                raise AffordlabError(
                    f"{path}, line {line}, gives {name} in {unit}, but --{kind}-unit is {log_format.unit(kind)}. "
                    f"Pass --{kind}-unit {unit}."
                )


def _blocks(rows: Iterator[Row], names: list[str], path: Path) -> Iterator[Block]:
    """Some rows at a time, since text takes far more memory than numbers."""
    whole = _whole_rows(rows, len(names), path)
    while block := dict(islice(whole, _CELLS_AT_ONCE // len(names))):
        columns: dict[str, Any] = dict(zip(names, zip(*block.values(), strict=True), strict=True))
        if "group" in columns:
            columns["group"] = list(
                map({cell: from_text(cell) for cell in set(columns["group"])}.get, columns["group"])
            )
        yield {name: cells for name, cells in columns.items() if name not in (SKIP, "frame")}, np.array(list(block))


def _whole_rows(rows: Iterator[Row], width: int, path: Path) -> Iterator[Row]:
    data = (row for row in rows if not _COMMENT.match(row[1][0]))
    for count, (line, cells) in enumerate(data):
        if len(cells) == width:
            yield line, cells
        elif len(_without_empty_end(cells)) <= width < len(cells):
            yield line, cells[:width]
        elif count and len(cells) < width and next(data, None) is None:
            yield line, [""] * width  # the logger was stopped in the middle of its last line
        else:
            raise AffordlabError(
                f"{path}, line {line}, has {len(_without_empty_end(cells))} columns, but {width} are named. "
                "Mend the line, or name every column with --columns (skip for those unused)."
            )


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]

"""A text table, whatever its separator and whatever stands above it. Arrow splits the cells."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from ...core.errors import AffordlabError
from .cells import looks_numeric
from .table import PLAIN_TEXT, Block, Column, Table, require_size
from .units import is_unit, units_in

_LONGEST_LINE = 100_000
_LONGEST_MESH_LINE = 4_000_000  # in an export, whose episodes each start with the JSON of their shape and their scene
_MESH = '""mesh'
_OPENING_LINES = 2000
_FEWEST_OPENING_LINES = 30
_CHARACTERS_AT_ONCE = 4_000_000
_SPACED_NUMBERS = re.compile(r"-?\d+(,\d+)?( +-?\d+(,\d+)?){2,}")
_COMMENT = r'^\s*"?#'
_SPREADSHEET_ERROR = r'^\s*"?#(N/A|[A-Z/0]+[!?])'
_YAML = re.compile(r"\s*(- )?[\w-]+:(\s|$)|---")

_compute: Any = pyarrow.compute


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        is_comment = re.match(_COMMENT, self.cells[0]) and not re.match(_SPREADSHEET_ERROR, self.cells[0])
        return 0 if is_comment else sum(map(looks_numeric, self.cells))

    def is_unmeasured(self, width: int) -> bool:
        is_empty = all(cell.lower() in ("", "nan") for cell in self.cells[1:])
        return is_empty and self.numbers == 1 and len(self.cells) == width


class TextFile:
    """The file, or the `section` of it that has those lines' numbers. `opening` is its first filled rows."""

    def __init__(self, path: Path, section: range = range(1, sys.maxsize)) -> None:
        self.path = path
        self._section = section
        lines = []
        for some, _ in self._numbered_lines():
            lines += some[: _OPENING_LINES - len(lines)].to_pylist()
            if len(lines) >= _FEWEST_OPENING_LINES:
                break
        if sum(bool(_YAML.match(line)) for line in lines) > len(lines) / 2:
            raise AffordlabError(
                f"{path} is YAML, as rostopic echo writes without -p, and no table. Import the bag itself, or save "
                "the topic with rostopic echo -p."
            )
        self._separator = _separator_of(lines)
        rows = (Row(number, self._cells(line)) for number, line in enumerate(lines, section.start))
        self.opening = [row for row in rows if any(row.cells)]
        if not any(row.numbers > 1 for row in self.opening):
            raise AffordlabError(f"{path} holds no rows of numbers. Leave it out.")

    def first_data(self, after: int = 0) -> int:
        """The place in `opening` of the first row of data. A title may hold a number or two, and that row a slip."""
        usual = min(row.numbers for row in islice((row for row in self.opening[::-1] if row.numbers > 1), 20))
        places = range(after, len(self.opening))
        first = next((place for place in places if self.opening[place].numbers >= max(2, 0.6 * usual)), None)
        if first is None:
            raise AffordlabError(f"{self.path} holds no rows of numbers below its header. Leave it out.")
        return first

    def plain_table(self) -> Table:
        """With the names of the last header above the data, and the units of a row of them."""
        rows = self.opening[:100]
        named = (n for n, row in enumerate(rows) if sum("object" in cell.lower() for cell in row.cells) > 1)
        first = self.first_data(after=next((place for place in named if not rows[place].numbers), 0))
        data = self.opening[first].cells
        # A log may begin with rows that have a time and no measurement.
        while first and self.opening[first - 1].is_unmeasured(len(data)):
            first -= 1
        above = [self._as_header(row.cells) for row in self.opening[:first] if row.numbers < 2]
        above = [cells for cells in above if sum(map(bool, cells)) >= min(3, sum(map(bool, data)))]
        units = above.pop() if above and _are_units(above[-1]) else []
        # A comment may stand between the header and the data, or be all that stands above it.
        fitting = [cells for cells in above if len(_without_empty_end(data)) <= len(cells) <= len(data)]
        has_ours = [cells for cells in above if sum("object" in cell.lower() for cell in cells) > 1]
        header = (has_ours or fitting or [[]])[-1]
        # Every line may end in a separator, and a row's last measurements may be empty.
        width = len(header) or max(len(_without_empty_end(row.cells)) for row in self.opening[first : first + 50])
        names = header or [str(number) for number in range(1, width + 1)]
        columns = [Column(name, unit or None) for name, unit in zip(names, units + [""] * width, strict=False)]
        titles = (" ".join(row.cells) for row in self.opening[:first] if self._as_header(row.cells) != header)
        remarks = [match[1] for title in titles if (match := re.search(r"\bunits?\b(.*)", title, re.IGNORECASE))]
        return self.table(PLAIN_TEXT, columns, first, has_header=bool(header), units=units_in(" ".join(remarks)))

    def table(self, kind: str, columns: list[Column], first: int, is_ragged: bool = False, **facts: Any) -> Table:
        """Of the rows from `opening[first]` on. In a ragged one, a row may lack its last cells."""
        require_size(self.path, 0, len(columns))
        layout = _Layout(self.opening[first].line, len(columns), len(self.opening[first].cells), is_ragged)
        return Table(self.path, kind, columns, partial(self._blocks, layout), **facts)

    def lines_matching(self, pattern: str) -> list[int]:
        """Their numbers. The whole file is read."""
        found = []
        for lines, numbers in self._numbered_lines():
            found += numbers[np.asarray(_compute.match_substring_regex(lines, pattern))].tolist()
        return found

    def _lines(self) -> Iterator[Any]:
        with self.path.open(encoding="utf-8-sig", errors="backslashreplace") as file:
            while text := file.read(_CHARACTERS_AT_ONCE) + file.readline(_LONGEST_MESH_LINE + 1):
                lines = _compute.split_pattern(text.removesuffix("\n"), "\n").values
                for line in lines.filter(_compute.greater(_compute.utf8_length(lines), _LONGEST_LINE)).to_pylist():
                    limit = _LONGEST_MESH_LINE if _MESH in line else _LONGEST_LINE
                    if len(line) > limit:
                        raise AffordlabError(f"{self.path} has a line of over {limit:,} characters. Save it as CSV.")
                    csv.field_size_limit(max(csv.field_size_limit(), limit))
                yield lines

    def _numbered_lines(self) -> Iterator[tuple[Any, np.ndarray]]:
        """Those of its section, some at a time, with their numbers."""
        first = 1
        for lines in self._lines():
            start = max(self._section.start - first, 0)
            stop = min(self._section.stop - first, len(lines))
            if start < stop:
                yield lines[start:stop], first + np.arange(start, stop)
            first += len(lines)
            if first >= self._section.stop:
                return

    def _data_lines(self, first_line: int) -> Iterator[tuple[Any, np.ndarray]]:
        """Without comments and empty rows; and their numbers."""
        for lines, numbers in self._numbered_lines():
            is_blank = np.asarray(_compute.match_substring_regex(lines, rf'^[\s"{self._separator}]*$|{_COMMENT}'))
            if is_blank.any():
                is_blank = is_blank & ~np.asarray(_compute.match_substring_regex(lines, _SPREADSHEET_ERROR))
            if (is_data := ~is_blank & (numbers >= first_line)).any():
                yield lines.filter(is_data), numbers[is_data]

    def _blocks(self, layout: "_Layout", wanted: Sequence[int]) -> Iterator[Block]:
        parts = self._data_lines(layout.first_line)
        part = next(parts, None)
        while part is not None:
            (lines, numbers) = part
            part = next(parts, None)
            if self._separator == " ":
                lines = _compute.replace_substring_regex(_compute.utf8_trim_whitespace(lines), r"\s\s+|\t", " ")
            cells = self._split(lines, max(layout.columns, layout.cells), layout.columns, wanted)
            if cells is None:
                last = numbers[-1] if part is None else None
                even = [self._evened(*each, layout, last) for each in zip(lines.to_pylist(), numbers, strict=True)]
                cells = self._split(pa.array(even), layout.columns, layout.columns, wanted)
            if cells is None:
                raise AffordlabError(f"{self.path} is not a table from line {numbers[0]} on. Save it as CSV.")
            yield Block(cells, numbers)

    def _split(self, lines: Any, width: int, named: int, wanted: Sequence[int]) -> dict[int, Any] | None:
        """None unless every line has that many cells, and nothing in those beyond the named."""
        names = [str(index) for index in range(width)]
        text = _compute.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
        try:
            table = pyarrow.csv.read_csv(
                text,
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[index] for index in wanted] + names[named:],
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != len(lines) or any(table[name].null_count < len(table) for name in names[named:]):
            return None
        return {index: table[names[index]].combine_chunks() for index in wanted}

    def _evened(self, line: str, number: int, layout: "_Layout", last_line: int | None) -> str:
        cells = self._cells(line)
        if len(cells) < layout.columns and number == last_line != layout.first_line and not layout.is_ragged:
            cells = []  # the logger was stopped in the middle of it
        elif len(_without_empty_end(cells)) > layout.columns or (len(cells) < layout.columns and not layout.is_ragged):
            raise AffordlabError(
                f"{self.path}, line {number}, has {len(_without_empty_end(cells))} columns, but the table has "
                f"{layout.columns}. Mend the line."
            )
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._separator, quoting=csv.QUOTE_ALL, lineterminator="")
        writer.writerow((cells + [""] * layout.columns)[: layout.columns])
        return text.getvalue()

    def _cells(self, line: str) -> list[str]:
        line = " ".join(line.split()) if self._separator == " " else line
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))]

    def _as_header(self, cells: list[str]) -> list[str]:
        cells = _without_empty_end(cells[1:] if cells[0] == "#" else cells)
        # Spaces may also part a name from its unit.
        return re.split(r" (?![(\[])", " ".join(cells)) if self._separator == " " else cells


class _Layout(NamedTuple):
    first_line: int
    columns: int
    cells: int  # in the first row, which may end in separators
    is_ragged: bool


def _separator_of(lines: list[str]) -> str:
    """The first that splits most lines. A comma comes late, since it may be a decimal one."""
    filled = [line.strip(" ") for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    for separator in "\t;|,":
        splits = Counter(line.count(separator) >= 2 for line in filled)
        if splits[True] > splits[False] and not (separator == "," and _SPACED_NUMBERS.fullmatch(filled[-1])):
            return separator
    return " "


def _are_units(cells: list[str]) -> bool:
    """Times may be called sec and nanosec, but no unit is called x."""
    return 2 * sum(map(is_unit, cells)) >= sum(map(bool, cells)) and "x" not in map(str.lower, cells)


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((index for index, cell in enumerate(cells) if cell), default=-1) + 1]

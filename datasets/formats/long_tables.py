"""A table in which the rows of several bodies alternate, and a column says whose each row is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .headings import words_of
from .table import Block, Table

_NAMING = (
    "body",
    "name",
    "body_name",
    "rigid_body",
    "link",
    "link_name",
    "marker",
    "subject",
    "object",
    "id",
    "tag_id",
)
_MOST_BODIES = 100


def by_body(table: Table) -> list[Table]:
    """A table for each body, or else the table as it is."""
    for index, column in enumerate(table.columns):
        words = words_of(column.name)
        is_ros = words.endswith("child_frame_id")
        if column.quantity is None and (is_ros or words in _NAMING) and (block := next(table.read([index]), None)):
            names = _names(block, index)
            names = names[names != ""]
            bodies = list(dict.fromkeys(names.tolist()))
            # A name that labels whole episodes changes seldom, and one that numbers the rows never comes back.
            alternates = _alternate(names, len(bodies))
            if 1 < len(bodies) <= _MOST_BODIES and (is_ros or alternates):
                columns = [*table.columns[:index], column._replace(quantity=""), *table.columns[index + 1 :]]
                table = replace(table, columns=columns)
                return [replace(table, name=body, read=partial(_rows_of, table, index, body)) for body in bodies]
    return [table]


def _alternate(names: np.ndarray, bodies: int) -> bool:
    """Each body has many rows, and some row differs from both its neighbours, as none of two endpoints does."""
    is_alone = (names[1:-1] != names[:-2]) & (names[1:-1] != names[2:])
    return len(names) >= max(4 * bodies, 3) and is_alone.mean() > 0.05


def _names(block: Block, index: int) -> np.ndarray:
    cells = block.cells[index]
    values = pd.Series(cells if isinstance(cells, np.ndarray) else cells.to_pylist())
    return values.fillna("").astype(str).str.strip(" /").to_numpy(str)


def _rows_of(table: Table, index: int, body: str, wanted: Sequence[int]) -> Iterator[Block]:
    for block in table.read(sorted({*wanted, index})):
        rows = np.flatnonzero(_names(block, index) == body)
        if len(rows):
            yield Block({column: block.cells[column].take(rows) for column in wanted}, block.lines[rows])

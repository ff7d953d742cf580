"""What every format is read into: tables of named columns, with what the file states about them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import AffordlabError

MOST_BYTES = 20_000_000_000  # of a file, and of the numbers that it unpacks to
MOST_ROWS = 400_000_000
MOST_COLUMNS = 1000
CELLS_AT_ONCE = 500_000
PLAIN_TEXT = "a text table"


class Column(NamedTuple):
    """Where a format does not fix a column's `quantity`, that and its `body` are read from its name."""

    name: str
    unit: str | None = None  # as the file spells it
    body: str = ""
    quantity: str | None = None  # x, qx, rx, yaw, r01, joint_pos_0, time, frame and so on; or "" for none of ours
    is_minor: bool = False  # as a marker is beside a rigid body: it is taken unasked only where there is nothing else


class Block(NamedTuple):
    """Some rows of the columns that were asked for."""

    cells: dict[int, Any]  # by the column's index: a numpy array of numbers, or an Arrow array of text
    lines: np.ndarray  # (rows,), each row's line or number in the file, from 1


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that belong together: a text file, a topic, or the arrays of one clock."""

    path: Path
    kind: str  # the format, in words
    columns: list[Column]
    read: Callable[[Sequence[int]], Iterator[Block]]  # the columns with these indices, from the first row on
    name: str = ""  # the topic or array, where a file has several tables
    rate: float | None = None  # of its frame numbers, in Hz
    frame: str | None = None  # the frame of reference that its poses are in, where it names one
    units: tuple[str, ...] = ()  # that the file states for all its columns, such as cm and deg
    unread: tuple[str, ...] = ()  # what else the file holds, of which no column could be made
    is_usually_y_up: bool = False
    has_header: bool = True

    @property
    def where(self) -> str:
        return f"{self.path}, {self.name}" if self.name else str(self.path)


def require_size(path: Path, rows: int, columns: int) -> None:
    """Before anything is unpacked."""
    if columns > MOST_COLUMNS:
        raise AffordlabError(f"{path} has {columns:,} columns, over {MOST_COLUMNS:,}. Save only those needed.")
    if rows > MOST_ROWS or 8 * rows * columns > MOST_BYTES:
        raise AffordlabError(
            f"{path} unpacks to {rows:,} rows of {columns:,} columns, over {MOST_ROWS:,} rows or "
            f"{MOST_BYTES // 10**9} GB. Split it into several logs."
        )


def extra_module(module: str, extra: str, path: Path, kind: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise AffordlabError(
            f"{path} is {kind}, which needs the extra '{extra}'. Install it: pip install {module.partition('.')[0]}"
        ) from error

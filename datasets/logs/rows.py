"""A log's rows as numbers, and a place on disk for them, since a log need not fit in memory."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    """No measurement is NaN. A label's value is its place in `texts`."""

    names: tuple[str, ...]
    values: np.ndarray  # (rows, names)
    lines: np.ndarray  # (rows,), counted from 1
    texts: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self.names.index(name)]

    def take(self, which: np.ndarray | slice) -> "Rows":
        return replace(self, values=self.values[which], lines=self.lines[which])

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """(rows, names), with zeros for those that it lacks."""
        return np.column_stack([self[name] if name in self else np.zeros(len(self)) for name in names])

    def labels(self, name: str) -> list[str]:
        """Those that are not empty, once for each run of rows; or else one empty one."""
        runs = self[name][np.flatnonzero(np.diff(self[name], prepend=-1))]
        return [text for code in runs if (text := self.texts[name][int(code)])] or [""]


class RowFile:
    """The file has no name, so a kill leaves nothing behind."""

    def __enter__(self) -> Self:
        self._file, self._width = tempfile.TemporaryFile(), 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, values: np.ndarray) -> None:
        self._width = values.shape[1]
        self._file.write(values.tobytes())

    def read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), self._width))
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
        for first, run in zip(rows[starts].tolist(), np.split(values, starts[1:]), strict=True):
            self._file.seek(first * values[0].nbytes)
            self._file.readinto(run.data)
        return values

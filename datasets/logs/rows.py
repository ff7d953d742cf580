"""A stream's rows as numbers, and a place on disk for them, since a recording need not fit in memory."""

import tempfile
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    """Some measurements of one stream, in SI units."""

    values: np.ndarray  # (rows, 3 + measured + extras): the time, the line, the suspicion, and then the others
    measured: int  # how many columns were measured: 7 for a pose

    def __len__(self) -> int:
        return len(self.values)

    @property
    def time(self) -> np.ndarray:
        return self.values[:, 0]

    @property
    def lines(self) -> np.ndarray:
        """Where each row stands in its file, from 1."""
        return self.values[:, 1].astype(np.int64)

    @property
    def suspicion(self) -> np.ndarray:
        """The ways in which each row looks like a sentinel, as bits."""
        return self.values[:, 2]

    @property
    def measurements(self) -> np.ndarray:
        return self.values[:, 3 : 3 + self.measured]

    @property
    def extras(self) -> np.ndarray:
        return self.values[:, 3 + self.measured :]

    def take(self, which: np.ndarray | slice) -> "Rows":
        return Rows(self.values[which], self.measured)


class RowFile:
    """The file has no name, so a kill leaves nothing behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._width = 0

    def close(self) -> None:
        self._file.close()

    def add(self, values: np.ndarray) -> None:
        self._width = values.shape[1]
        self._file.write(values.tobytes())

    def read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), self._width))
        starts = [0, *(np.flatnonzero(rows[1:] - rows[:-1] != 1) + 1).tolist()] if len(rows) else []
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
            self._file.seek(int(rows[start]) * values[0].nbytes)
            self._file.readinto(values[start:end].data)
        return values

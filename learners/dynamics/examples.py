"""Training examples that wait on disk, so that a dataset need not fit in memory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

_MOST_IN_MEMORY = 64 * 2**20  # bytes


class ExampleFile:
    """Rows of several arrays. The file has no name, so a kill leaves nothing behind."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._shapes = None if folder is None else str(folder), list[tuple[int, ...]]()

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, dir=self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, arrays: Sequence[np.ndarray]) -> None:
        self._shapes = [array.shape[1:] for array in arrays]
        self._ends = np.cumsum([array[0].size for array in arrays])
        self._file.write(np.hstack([array.reshape(len(array), -1) for array in arrays], dtype=np.float32).tobytes())

    def read(self, rows: np.ndarray) -> list[np.ndarray]:
        # Not a memory map, whose pages would count against a cluster job's memory.
        flat = np.empty((len(rows), self._ends[-1]), dtype=np.float32)
        for row, into in zip(rows.tolist(), flat, strict=True):
            self._file.seek(row * into.nbytes)
            self._file.readinto(into.data)
        parts = np.split(flat, self._ends[:-1], axis=1)
        return [part.reshape(len(rows), *shape) for part, shape in zip(parts, self._shapes, strict=True)]

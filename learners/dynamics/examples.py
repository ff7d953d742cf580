"""Training examples that wait on disk, so that a dataset need not fit in memory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

_MOST_IN_MEMORY = 64 * 2**20  # bytes


class ExampleFile:
    """Rows of several arrays, flattened side by side as float32. The file has no name, so a kill leaves nothing."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder`, the file lies in the system's temporary one."""
        self._folder = None if folder is None else str(folder)
        self._row_shapes: list[tuple[int, ...]] = []

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, dir=self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, arrays: Sequence[np.ndarray]) -> None:
        """Append N rows. Each array is (N, ...), with the same further axes in every call. Add all before reading."""
        self._row_shapes = [array.shape[1:] for array in arrays]
        self._column_ends = np.cumsum([array[0].size for array in arrays])
        flat = np.hstack([array.reshape(len(array), -1) for array in arrays], dtype=np.float32)
        self._file.write(flat.tobytes())

    def read(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each array (B, ...) at the row numbers `rows` (B,)."""
        # Not a memory map, whose pages would count against a cluster job's memory.
        flat = np.empty((len(rows), self._column_ends[-1]), dtype=np.float32)
        for row, buffer in zip(rows.tolist(), flat, strict=True):
            self._file.seek(row * buffer.nbytes)
            self._file.readinto(buffer.data)
        parts = np.split(flat, self._column_ends[:-1], axis=1)
        return [part.reshape(len(rows), *shape) for part, shape in zip(parts, self._row_shapes, strict=True)]

"""Training examples, in memory or on disk. An example is a row of each of several arrays.

From one `add` to the next, the rows of an array may differ in length. A batch is padded with zeros to its longest.
"""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

_MOST_IN_MEMORY = 64 * 2**20  # bytes


class ExampleList:
    """For a few thousand."""

    def __init__(self) -> None:
        self._examples: list[Sequence[np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._examples)

    def add(self, arrays: Sequence[np.ndarray]) -> None:
        """Append N examples. Each array is (N, length, ...)."""
        self._examples += zip(*(array.astype(np.float32) for array in arrays), strict=True)

    def read(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each array (B, ...) at the row numbers `rows` (B,)."""
        return _as_batch([self._examples[row] for row in rows])


class ExampleFile:
    """So that a dataset need not fit in memory. The file has no name, so a kill leaves nothing."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder`, the file lies in the system's temporary one."""
        self._folder = None if folder is None else str(folder)
        self._places: list[tuple[int, list[tuple[int, ...]]]] = []  # each example's first byte, and its rows' shapes

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, dir=self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, arrays: Sequence[np.ndarray]) -> None:
        """As `ExampleList.add`. Add all before reading."""
        shapes = [array.shape[1:] for array in arrays]
        flat = np.hstack([array.reshape(len(array), math.prod(array.shape[1:])) for array in arrays], dtype=np.float32)
        first_byte = self._file.tell()
        self._places += [(first_byte + row * flat[0].nbytes, shapes) for row in range(len(flat))]
        self._file.write(flat.tobytes())

    def read(self, rows: np.ndarray) -> list[np.ndarray]:
        """As `ExampleList.read`."""
        # Not a memory map, whose pages would count against a cluster job's memory.
        examples = []
        for row in rows.tolist():
            first_byte, shapes = self._places[row]
            self._file.seek(first_byte)
            examples.append([np.ndarray(shape, np.float32, self._file.read(4 * math.prod(shape))) for shape in shapes])
        return _as_batch(examples)


def _as_batch(examples: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    batch = []
    for rows in zip(*examples, strict=True):
        array = np.zeros((len(rows), *max(row.shape for row in rows)), dtype=np.float32)
        for number, row in enumerate(rows):
            array[number, : len(row)] = row
        batch.append(array)
    return batch

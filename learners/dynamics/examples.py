"""Training examples, in memory or on disk. An example is a row of each of several arrays.

From one `add` to the next, the rows of an array may differ in length. A batch is padded with zeros to its longest.
"""

import math
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

_MOST_IN_MEMORY = 32 * 2**20  # bytes


class _Block(NamedTuple):
    """The examples of one `add`, each as one flat row."""

    shapes: list[tuple[int, ...]]  # of a row of each array
    rows: np.ndarray | int  # (N, width), or the place of their first byte in the file


class Examples:
    """With `may_spill`, all but the first few thousand wait in a file. It has no name, so a kill leaves nothing."""

    def __init__(self, may_spill: bool = False, folder: Path | None = None) -> None:
        """Without a `folder`, the file lies in the system's temporary one."""
        self._room = _MOST_IN_MEMORY if may_spill else math.inf
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._blocks: list[_Block] = []
        self._firsts = [0]  # the number of each block's first example, and then their count

    def __len__(self) -> int:
        return self._firsts[-1]

    def add(self, arrays: Sequence[np.ndarray]) -> None:
        """Append N examples. Each array is (N, length, ...). Add all that may spill before reading."""
        flat = np.hstack([array.reshape(len(array), math.prod(array.shape[1:])) for array in arrays], dtype=np.float32)
        self._room -= flat.nbytes
        self._blocks.append(
            _Block([array.shape[1:] for array in arrays], flat if self._room > 0 else self._spill(flat))
        )
        self._firsts.append(len(self) + len(flat))

    def _spill(self, flat: np.ndarray) -> int:
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        first_byte = self._file.tell()
        self._file.write(flat.tobytes())
        return first_byte

    def _pieces(self, rows: np.ndarray) -> list[tuple[np.ndarray, list[tuple[int, ...]], np.ndarray]]:
        """For each block that holds some of these `rows`: their places among them, its shapes, and their values."""
        block_of = np.searchsorted(self._firsts, rows, side="right") - 1
        pieces = []
        for number in np.unique(block_of).tolist():
            block = self._blocks[number]
            places = np.flatnonzero(block_of == number)
            pieces.append((places, block.shapes, self._read(block, rows[places] - self._firsts[number])))
        return pieces

    def _read(self, block: _Block, rows: np.ndarray) -> np.ndarray:
        if isinstance(block.rows, np.ndarray):
            return block.rows[rows]
        # Not a memory map, whose pages would count against a cluster job's memory.
        assert self._file is not None
        flat = np.empty((len(rows), sum(map(math.prod, block.shapes))), dtype=np.float32)
        for values, row in zip(flat, rows.tolist(), strict=True):
            self._file.seek(block.rows + row * values.nbytes)
            values[:] = np.frombuffer(self._file.read(values.nbytes), np.float32)
        return flat


def read_batch(sets: Sequence[Examples], rows: np.ndarray) -> list[np.ndarray]:
    """Each array (G × B, ...), at the row numbers `rows` (G, B) of G sets of examples."""
    pieces = []
    for number, (examples, own_rows) in enumerate(zip(sets, rows, strict=True)):
        pieces += [(number * len(own_rows) + places, *rest) for places, *rest in examples._pieces(own_rows)]
    largest = [max(shapes) for shapes in zip(*(shapes for _, shapes, _ in pieces), strict=True)]
    batch = [np.zeros((rows.size, *shape), dtype=np.float32) for shape in largest]
    for places, shapes, flat in pieces:
        first = 0
        for array, shape in zip(batch, shapes, strict=True):
            end = first + math.prod(shape)
            array[places, : shape[0]] = flat[:, first:end].reshape(len(places), *shape)
            first = end
    return batch

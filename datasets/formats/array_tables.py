"""Named arrays as tables: those that share a clock make one."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
import pyarrow as pa

from ...core.errors import AffordlabError
from .headings import body_name, heading_of, words_of
from .table import CELLS_AT_ONCE, Block, Column, Table, require_size
from .units import units_in

MOST_BYTES_AT_ONCE = 200_000_000
_WIDEST = 64  # numbers in a row of one array; more are a picture or a scan
_UNIX_TIME = 1e8
_FASTEST_CLOCK = 0.001  # seconds between rows; a first column that rises in smaller steps is a position
_RATES = ("rate", "fps", "frame_rate", "frequency", "hz", "sample_rate")
_ROTATION = {(row, column): f"r{row}{column}" for row in range(3) for column in range(3)}
_MATRICES: dict[tuple[int, ...], dict[tuple[int, int], str]] = {
    (3, 3): _ROTATION,
    (4, 4): _ROTATION | {(0, 3): "x", (1, 3): "y", (2, 3): "z"},
}


class Array(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    parts: Callable[[int], Iterator[np.ndarray]]  # along its first axis, so many at a time
    unit: str | None = None

    @staticmethod
    def of(name: str, values: Any, dtype: np.dtype | None = None, unit: str | None = None) -> "Array":
        """From anything that has a shape, and can be sliced."""
        return Array(name, values.shape, dtype or values.dtype, partial(slices, values, values.shape[0]), unit)


class _Source(NamedTuple):
    """Where a column's cells are."""

    array: Array
    item: int | tuple[int, int] | str | None  # the index along the array's last axes, or the field's name


def slices(values: Any, length: int, count: int) -> Iterator[np.ndarray]:
    return (np.asarray(values[first : first + count]) for first in range(0, length, count))


@contextmanager
def explaining(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, ZlibError, ValueError, EOFError, OSError, RuntimeError, LookupError) as error:
        raise AffordlabError(f"{path} is damaged or cut, and cannot be read as {kind} ({error}).") from error


def tables_of(path: Path, kind: str, arrays: list[Array], scalars: dict[str, Any]) -> list[Table]:
    """A clock is (rows,) or (episodes, frames). An array of its shape may have a vector or a matrix for each row.

    Args:
        path: the file.
        kind: its format, in words.
        arrays: all that it holds.
        scalars: its single values by name, which may state its units and its rate.
    """
    arrays = [_without_last_axis_of_one(array) for array in arrays if array.shape and all(array.shape)]
    arrays = [_episode_numbers(array, arrays) for array in arrays]
    clocks = [array for array in arrays if len(array.shape) <= 2 and heading_of(array.name).quantity == "time"]
    by_clock: dict[tuple[str, tuple[int, ...]], dict[str, Array]] = {}
    unread = []
    for array in arrays:
        own_clocks = _clocks_for(array, clocks)
        name, rows = _table_for(array, own_clocks, arrays, len(clocks))
        beyond = array.shape[len(rows) :]
        if beyond in _MATRICES or (len(beyond) <= 1 and math.prod(beyond) <= _WIDEST):
            by_clock.setdefault((name, rows), {}).update({own.name: own for own in (*own_clocks, array)})
        else:
            unread.append(f"{array.name} {array.shape}")
    by_clock = {key: held for key, held in by_clock.items() if any(array not in clocks for array in held.values())}
    if not by_clock:
        shapes = ", ".join(f"{array.name} {array.shape}" for array in arrays[:20])
        raise AffordlabError(
            f"{path} is {kind}, but holds no array with a row for each moment. Its arrays are: {shapes or 'none'}. "
            "Save the times as (rows,) or (episodes, frames), and each other array with those axes first."
        )
    stated = {words_of(name): value for name, value in scalars.items()}
    facts = {
        "units": units_in(" ".join(str(value) for name, value in stated.items() if "unit" in name)),
        "rate": next((float(stated[name]) for name in _RATES if isinstance(stated.get(name), int | float)), None),
        "unread": tuple(unread),
    }
    return [_table(path, kind, name, rows, list(held.values()), facts) for (name, rows), held in by_clock.items()]


def _without_last_axis_of_one(array: Array) -> Array:
    return array._replace(shape=array.shape[:-1]) if array.shape[1:] == (1,) else array


def _episode_numbers(array: Array, arrays: list[Array]) -> Array:
    """In place of `episode_ends`, each row's episode."""
    if not words_of(array.name).endswith("episode_ends") or len(array.shape) > 1 or array.dtype.kind not in "iu":
        return array
    ends = np.concatenate(list(array.parts(CELLS_AT_ONCE)))
    if not any(other.shape[0] == ends[-1] for other in arrays):
        return array
    return episodes_from_ends(ends)


def episodes_from_ends(ends: np.ndarray) -> Array:
    """`ends` (episodes,) are the rows after each episode's last."""
    rows = int(ends[-1])

    def parts(count: int) -> Iterator[np.ndarray]:
        return (ends.searchsorted(some, "right") for some in slices(range(rows), rows, count))

    return Array("episode", (rows,), np.dtype(int), parts)


def _clocks_for(array: Array, clocks: list[Array]) -> list[Array]:
    """Of those of its shape, that whose name begins most like its own. Several are for the user to choose from."""
    fitting = [clock for clock in clocks if all(a == b for a, b in zip(clock.shape, array.shape, strict=False))]
    if array in fitting:
        return [array]
    words = words_of(array.name).split("_")

    def likeness(clock: Array) -> tuple[int, bool]:
        pairs = zip(words_of(clock.name).split("_"), words, strict=False)
        shared = int(np.cumprod([ours == theirs for ours, theirs in pairs]).sum())
        return shared, not heading_of(clock.name).body

    best = max(map(likeness, fitting), default=None)
    return [clock for clock in fitting if likeness(clock) == best]


def _table_for(array: Array, own_clocks: list[Array], arrays: list[Array], clocks: int) -> tuple[str, tuple[int, ...]]:
    """Its name, and the shape of its rows."""
    if own_clocks:
        return own_clocks[0].name if clocks > 1 and len(own_clocks) == 1 else "", own_clocks[0].shape
    if _has_own_clock(array):
        return array.name, array.shape[:1]
    if clocks:
        return f"arrays of {array.shape[0]:,} rows", array.shape[:1]
    is_by_episode = len(array.shape) == 2 and sum(other.shape == array.shape for other in arrays) > 2
    return "", array.shape if is_by_episode else array.shape[:1]


def _has_own_clock(array: Array) -> bool:
    """As in the MIT push dataset, whose rows are the time, x, y and yaw; or with a position and a quaternion."""
    if len(array.shape) != 2 or array.shape[1] not in (4, 8) or array.shape[0] < 3 or array.dtype.kind != "f":
        return False
    time = next(array.parts(1000))[:, 0]
    steps = np.diff(time)
    is_even = (steps >= 0).all() and steps.std() < steps.mean()
    is_slow_enough = time[0] > _UNIX_TIME or steps.mean() >= 0.99 * _FASTEST_CLOCK
    return bool(is_even and is_slow_enough and heading_of(array.name).quantity is None)


def _table(
    path: Path, kind: str, name: str, rows: tuple[int, ...], arrays: list[Array], facts: dict[str, Any]
) -> Table:
    described = [each for array in arrays for each in _columns_of(array, len(rows), has_own_clock=name == array.name)]
    if len(rows) == 2 and not any(heading_of(column.name).words == "episode" for column, _ in described):
        described.append((Column("episode", quantity="episode"), _Source(Array.of("", np.arange(rows[0])), None)))
    require_size(path, math.prod(rows), len(described))
    read = partial(_blocks, path, kind, rows, [source for _, source in described])
    return Table(path, kind, [column for column, _ in described], read, name, **facts)


def _columns_of(array: Array, row_axes: int, has_own_clock: bool) -> Iterator[tuple[Column, _Source]]:
    beyond = array.shape[row_axes:]
    if beyond in _MATRICES:
        body = body_name(re.sub(r"((^|_)(rot|rotation|orientation|r|t|mat|matrix))+$", "", words_of(array.name)))
        for item, quantity in _MATRICES[beyond].items():
            yield Column(f"{array.name}{list(item)}", array.unit, body, quantity), _Source(array, item)
    elif beyond:
        for item in range(beyond[0]):
            is_clock = has_own_clock and item == 0
            column = Column(f"{array.name}[{item}]", None if is_clock else array.unit)
            yield column._replace(quantity="time" if is_clock else None), _Source(array, item)
    else:
        for field in array.dtype.names or [None]:
            dtype = array.dtype if field is None else array.dtype[field]
            name = array.name if field is None else f"{array.name}.{field}"
            yield Column(name, "s" if dtype.kind in "mM" else array.unit), _Source(array, field)


def _blocks(
    path: Path, kind: str, rows: tuple[int, ...], sources: list[_Source], wanted: Sequence[int]
) -> Iterator[Block]:
    arrays = {sources[index].array.name: sources[index].array for index in wanted}
    frames = math.prod(rows[1:])
    row_bytes = sum(max(own.dtype.itemsize, 8) * max(math.prod(own.shape[1:]), frames) for own in arrays.values())
    if row_bytes > MOST_BYTES_AT_ONCE:
        raise AffordlabError(f"{path} has rows or episodes of over {MOST_BYTES_AT_ONCE // 10**6} MB. Split it.")
    count = max(8 * CELLS_AT_ONCE // row_bytes, 1)
    before = 0
    with explaining(path, kind):
        for parts in zip(*(array.parts(count) for array in arrays.values()), strict=True):
            by_name = dict(zip(arrays, parts, strict=True))
            size = len(parts[0]) * frames
            cells = {}
            for index in wanted:
                values = _item_of(by_name[sources[index].array.name], sources[index].item)
                cells[index] = _as_cells(values.ravel(), size // values.size)
            yield Block(cells, before + 1 + np.arange(size))
            before += size


def _item_of(values: np.ndarray, item: int | tuple[int, int] | str | None) -> np.ndarray:
    if item is None:
        return values
    if isinstance(item, str):
        return values[item]
    return values[..., item[0], item[1]] if isinstance(item, tuple) else values[..., item]


def _as_cells(values: np.ndarray, repeats: int) -> Any:
    if values.dtype.kind in "USO":
        return pa.array(values.astype(str)).dictionary_encode().take(np.arange(len(values)).repeat(repeats))
    if values.dtype.kind in "mM":
        since = values - np.zeros((), values.dtype) if values.dtype.kind == "M" else values
        values = since / np.timedelta64(1, "s")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"an array of {values.dtype} holds neither numbers nor text")
    return values.repeat(repeats)

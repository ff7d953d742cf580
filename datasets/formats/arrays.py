"""NPZ, HDF5 and JSON: named arrays. Those that share a clock make a table."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...core.errors import AffordlabError
from .headings import heading_of
from .table import CELLS_AT_ONCE, Block, Column, Table, extra_module, require_size

MOST_UNPACKED = 8_000_000_000
MOST_JSON_BYTES = 100_000_000
_MOST_BYTES_AT_ONCE = 200_000_000
_WIDEST = 64  # numbers in a row of one array; more are a picture or a scan


class Array(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    parts: Callable[[int], Iterator[np.ndarray]]  # along its first axis, so many at a time
    unit: str | None = None


@contextmanager
def open_npz(path: Path) -> Iterator[list[Table]]:
    with _explaining(path, "NPZ"):
        archive = zipfile.ZipFile(path)
    with archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            what = "a spreadsheet" if "[Content_Types].xml" in archive.namelist() else "a ZIP archive of other files"
            raise AffordlabError(f"{path} is {what}, and no NPZ file. Save or unpack the log as CSV.")
        if sum(member.file_size for member in members) > MOST_UNPACKED:
            raise AffordlabError(f"{path} unpacks to over {MOST_UNPACKED // 10**9} GB. Split it, or use CSV.")
        with _explaining(path, "NPZ"):
            tables = _tables(path, "an NPZ file", [_in_archive(path, archive, member) for member in members])
        yield tables


@contextmanager
def open_hdf5(path: Path) -> Iterator[list[Table]]:
    h5py = extra_module("h5py", "hdf5", path, "an HDF5 file")
    arrays = []

    def note(name: str, item: Any) -> None:
        # Storage in other files would let a recording read what its user never named.
        if isinstance(item, h5py.Dataset) and item.shape and not (item.external or item.is_virtual):
            if math.prod(item.chunks or ()) * item.dtype.itemsize > _MOST_BYTES_AT_ONCE:
                raise AffordlabError(f"{path} has chunks of over {_MOST_BYTES_AT_ONCE // 10**6} MB. Save smaller ones.")
            unit = next((item.attrs[key] for key in ("unit", "units") if key in item.attrs), None)
            unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
            values = item.asstr(errors="replace") if h5py.check_string_dtype(item.dtype) else item
            dtype = item.dtype if values is item else np.dtype(str)
            parts = partial(_slices, values, len(item))
            arrays.append(Array(name, item.shape, dtype, parts, unit if isinstance(unit, str) else None))

    with _explaining(path, "HDF5"):
        file = h5py.File(path, "r", locking=False)
    with file:
        with _explaining(path, "HDF5"):
            file.visititems(note)
            tables = _tables(path, "an HDF5 file", arrays)
        yield tables


@contextmanager
def open_json(path: Path) -> Iterator[list[Table]]:
    if path.stat().st_size > MOST_JSON_BYTES:
        raise AffordlabError(f"{path} is JSON of over {MOST_JSON_BYTES // 10**6} MB. Save it as NPZ or CSV.")
    try:
        lists = {name: value for name, value in json.loads(path.read_bytes()).items() if isinstance(value, list)}
        arrays = {name: np.array(value) for name, value in lists.items()}
        arrays = {name: own.astype(float) if own.dtype == object else own for name, own in arrays.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise AffordlabError(
            f"{path} is JSON, but not one object of named arrays ({error}). Save it as CSV."
        ) from error
    named = [Array(name, own.shape, own.dtype, partial(_slices, own, len(own))) for name, own in arrays.items()]
    yield _tables(path, "a JSON file", named)


@contextmanager
def _explaining(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, LookupError) as error:
        raise AffordlabError(f"{path} is damaged or cut, and cannot be read as {kind} ({error}).") from error


def _slices(values: Any, length: int, count: int) -> Iterator[np.ndarray]:
    return (np.asarray(values[first : first + count]) for first in range(0, length, count))


def _in_archive(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """It is unpacked a part at a time, which numpy's own loader cannot do."""
    name = member.filename.removesuffix(".npy")
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_by_columns, dtype = read_header(file)
        start = file.tell()

    def parts(count: int) -> Iterator[np.ndarray]:
        if dtype.hasobject:
            raise AffordlabError(f"{path} has {name} as pickled objects, which could run code. Save numbers or text.")
        with archive.open(member) as file:
            file.seek(start)
            if is_by_columns:
                if member.file_size > _MOST_BYTES_AT_ONCE:
                    raise AffordlabError(f"{path} has {name} in Fortran order. Save it with numpy.ascontiguousarray.")
                yield from _slices(np.frombuffer(file.read(), dtype).reshape(shape, order="F"), shape[0], count)
                return
            for first in range(0, shape[0], count):
                own = (min(count, shape[0] - first), *shape[1:])
                yield np.frombuffer(file.read(math.prod(own) * dtype.itemsize), dtype).reshape(own)

    return Array(name, shape, dtype, parts)


def _tables(path: Path, kind: str, arrays: list[Array]) -> list[Table]:
    """A clock is (rows,) or (episodes, frames). An array of its shape may have one more axis, or lack the frames."""
    arrays = [array for array in arrays if array.shape and all(array.shape)]
    clocks = [array for array in arrays if len(array.shape) <= 2 and heading_of(array.name).quantity == "time"]
    by_clock: dict[tuple[str, tuple[int, ...]], list[Array]] = {}
    for array in arrays:
        fitting = [clock for clock in clocks if all(a == b for a, b in zip(clock.shape, array.shape, strict=False))]
        nearest = max(fitting, key=lambda clock: _shared_start(clock.name, array.name), default=None)
        if nearest is not None:
            key = nearest.name if len(clocks) > 1 else "", nearest.shape
        elif _has_own_clock(array):
            key = array.name, array.shape[:1]
        else:
            is_by_episode = len(array.shape) == 2 and sum(other.shape == array.shape for other in arrays) > 2
            key = "", array.shape if is_by_episode else array.shape[:1]
        beyond = array.shape[len(key[1]) :]
        if len(beyond) <= 1 and math.prod(beyond) <= _WIDEST:
            by_clock.setdefault(key, []).append(array)
    if not by_clock:
        raise AffordlabError(f"{path} is {kind}, but holds no array with a row for each moment.")
    return [_table(path, kind, name, rows, own) for (name, rows), own in by_clock.items()]


def _has_own_clock(array: Array) -> bool:
    """As in the MIT push dataset, whose rows are the time, x, y and yaw; or with a position and a quaternion."""
    if len(array.shape) != 2 or array.shape[1] not in (4, 8) or array.shape[0] < 3 or array.dtype.kind != "f":
        return False
    steps = np.diff(next(array.parts(1000))[:, 0])
    return bool((steps >= 0).all() and steps.std() < steps.mean() and heading_of(array.name).quantity is None)


def _table(path: Path, kind: str, name: str, rows: tuple[int, ...], arrays: list[Array]) -> Table:
    sources: list[tuple[Array, Any]] = []  # with the item or the field that makes the column
    columns = []
    for array in arrays:
        items = range(array.shape[-1]) if len(array.shape) > len(rows) else array.dtype.names or [None]
        for item in items:
            label = array.name + {int: f"[{item}]", str: f".{item}"}.get(type(item), "")
            dtype = array.dtype[item] if isinstance(item, str) else array.dtype
            is_clock = item == 0 and name == array.name
            unit = "s" if dtype.kind in "mM" else None if is_clock else array.unit
            columns.append(Column(label, unit, quantity="time" if is_clock else None))
            sources.append((array, item))
    if len(rows) == 2 and not any(heading_of(column.name).words == "episode" for column in columns):
        columns.append(Column("episode", quantity="episode"))
        sources.append((Array("", rows[:1], np.dtype(int), partial(_slices, range(rows[0]), rows[0])), None))
    require_size(path, math.prod(rows), len(columns))
    return Table(path, kind, columns, partial(_blocks, path, kind, rows, sources), name)


def _blocks(
    path: Path, kind: str, rows: tuple[int, ...], sources: list[tuple[Array, Any]], wanted: Sequence[int]
) -> Iterator[Block]:
    arrays = {sources[index][0].name: sources[index][0] for index in wanted}
    frames = math.prod(rows[1:])
    row_bytes = sum(max(own.dtype.itemsize, 8) * max(math.prod(own.shape[1:]), frames) for own in arrays.values())
    if row_bytes > _MOST_BYTES_AT_ONCE:
        raise AffordlabError(f"{path} has rows or episodes of over {_MOST_BYTES_AT_ONCE // 10**6} MB. Split it.")
    count = max(8 * CELLS_AT_ONCE // row_bytes, 1)
    before = 0
    with _explaining(path, kind):
        for parts in zip(*(array.parts(count) for array in arrays.values()), strict=True):
            by_name, size = dict(zip(arrays, parts, strict=True)), len(parts[0]) * frames
            cells = {}
            for index in wanted:
                array, item = sources[index]
                values = by_name[array.name]
                values = values if item is None else values[item] if isinstance(item, str) else values[..., item]
                cells[index] = _as_cells(values.ravel(), size // values.size)
            yield Block(cells, before + 1 + np.arange(size))
            before += size


def _as_cells(values: np.ndarray, repeats: int) -> Any:
    if values.dtype.kind in "USO":
        return pa.array(values.astype(str)).dictionary_encode().take(np.arange(len(values)).repeat(repeats))
    if values.dtype.kind in "mM":
        since = values - np.zeros((), values.dtype) if values.dtype.kind == "M" else values
        values = since / np.timedelta64(1, "s")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"an array of {values.dtype} holds neither numbers nor text")
    return values.repeat(repeats)


def _shared_start(name: str, other: str) -> int:
    return len(os.path.commonprefix([name, other]))  # noqa: RUF071 (letters count, as in tip_time and tip_x)

"""NPZ and JSON: named arrays."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import AffordlabError
from .array_tables import MOST_BYTES_AT_ONCE, Array, explaining, slices, tables_of
from .table import Table

MOST_UNPACKED = 8_000_000_000
MOST_JSON_BYTES = 100_000_000


@contextmanager
def open_npz(path: Path) -> Iterator[list[Table]]:
    with explaining(path, "NPZ"):
        archive = zipfile.ZipFile(path)
    with archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            what = "a spreadsheet" if "[Content_Types].xml" in archive.namelist() else "a ZIP archive of other files"
            raise AffordlabError(f"{path} is {what}, and no NPZ file. Save or unpack the log as CSV.")
        if sum(member.file_size for member in members) > MOST_UNPACKED:
            raise AffordlabError(f"{path} unpacks to over {MOST_UNPACKED // 10**9} GB. Split it, or use CSV.")
        with explaining(path, "NPZ"):
            arrays = [_in_archive(path, archive, member) for member in members]
            scalars = {array.name: next(array.parts(1)).item() for array in arrays if _is_scalar(array)}
            tables = tables_of(path, "an NPZ file", arrays, scalars)
        yield tables


@contextmanager
def open_json(path: Path) -> Iterator[list[Table]]:
    if path.stat().st_size > MOST_JSON_BYTES:
        raise AffordlabError(f"{path} is JSON of over {MOST_JSON_BYTES // 10**6} MB. Save it as NPZ or CSV.")
    try:
        content = dict(_flattened(json.loads(path.read_bytes())))
        arrays = {name: np.array(value) for name, value in content.items() if isinstance(value, list)}
        arrays = {name: own.astype(float) if own.dtype == object else own for name, own in arrays.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise AffordlabError(
            f"{path} is JSON, but not one object of named arrays ({error}). Save it as CSV."
        ) from error
    scalars = {name: value for name, value in content.items() if name not in arrays}
    yield tables_of(path, "a JSON file", [Array.of(name, values) for name, values in arrays.items()], scalars)


def _flattened(content: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _is_scalar(array: Array) -> bool:
    return not array.shape and array.dtype.kind in "iufU" and array.dtype.itemsize < 1000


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
            if not shape:
                yield np.frombuffer(file.read(dtype.itemsize), dtype)
                return
            if is_by_columns:
                if member.file_size > MOST_BYTES_AT_ONCE:
                    raise AffordlabError(f"{path} has {name} in Fortran order. Save it with numpy.ascontiguousarray.")
                yield from slices(np.frombuffer(file.read(), dtype).reshape(shape, order="F"), shape[0], count)
                return
            for first in range(0, shape[0], count):
                own = (min(count, shape[0] - first), *shape[1:])
                yield np.frombuffer(file.read(math.prod(own) * dtype.itemsize), dtype).reshape(own)

    return Array(name, shape, dtype, parts)

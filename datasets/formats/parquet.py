"""Parquet, in which a list becomes a column for each of its items, and a struct one for each field."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet as pq

from ...core.errors import AffordlabError
from .table import CELLS_AT_ONCE, MOST_BYTES, Block, Column, Table, require_size

_MOST_BYTES_AT_ONCE = 500_000_000  # of one column in one row group, unpacked

_compute: Any = pyarrow.compute


@contextmanager
def open_parquet(path: Path) -> Iterator[list[Table]]:
    with explaining(path):
        schema = pq.read_schema(path)
        file = pq.ParquetFile(path, read_dictionary=text_columns(schema), buffer_size=2**20, pre_buffer=False)
    with file:
        with explaining(path):
            usable = [field.name for field in schema if not _holds_bytes(field.type)]
            _require_size(path, file.metadata, usable)
            first = next(file.iter_batches(100, columns=usable, use_threads=False), None)
            if first is None:
                raise AffordlabError(f"{path} holds no rows of numbers. Leave it out.")
            leaves = [(top, *leaf) for top in usable for leaf in _leaves(top, first[top], ())]
        require_size(path, file.metadata.num_rows, len(leaves))
        columns = [Column(name, unit) for _, name, unit, _ in leaves]
        yield [Table(path, "a Parquet file", columns, partial(_blocks, path, file, leaves))]


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise AffordlabError(f"{path} is a damaged or cut Parquet file ({str(error).strip()}).") from error


def text_columns(schema: Any) -> list[str]:
    """They are read as dictionaries, since a long text that repeats would otherwise be written out for every row."""
    return [field.name for field in schema if _is_text(field.type)]


def _require_size(path: Path, metadata: Any, usable: list[str]) -> None:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    chunks = [chunk for chunk in chunks if chunk.path_in_schema.startswith(tuple(usable))]
    values = sum(chunk.num_values for chunk in chunks)
    require_size(path, metadata.num_rows, values // max(metadata.num_rows, 1))
    sizes = [chunk.total_uncompressed_size for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    if sum(sizes) > MOST_BYTES or max(sizes, default=0) > _MOST_BYTES_AT_ONCE:
        raise AffordlabError(f"{path} unpacks to too much text. Save only the columns needed.")


def _leaves(name: str, values: Any, way: tuple[str | int, ...]) -> Iterator[tuple[str, str | None, tuple[Any, ...]]]:
    """Each plain column's name, its unit, and the fields and items that lead to it."""
    if pa.types.is_struct(values.type):
        steps = {f"{name}.{field.name}": field.name for field in values.type}
    elif _is_list(values.type):
        longest = _compute.max(_compute.list_value_length(values)).as_py() or 0
        steps = {f"{name}[{item}]": item for item in range(longest)}
    else:
        yield name, "s" if pa.types.is_temporal(values.type) else None, way
        return
    for inner, step in steps.items():
        yield from _leaves(inner, _part(values, step), (*way, step))


def _blocks(path: Path, file: Any, leaves: list[Any], wanted: Sequence[int]) -> Iterator[Block]:
    tops = list(dict.fromkeys(leaves[index][0] for index in wanted))
    before = 0
    with explaining(path):
        for batch in file.iter_batches(max(CELLS_AT_ONCE // len(leaves), 1), columns=tops, use_threads=False):
            cells = {}
            for index in wanted:
                top, _, _, way = leaves[index]
                values = batch[top]
                for step in way:
                    values = _part(values, step)
                cells[index] = as_cells(values)
            yield Block(cells, before + 1 + np.arange(len(batch)))
            before += len(batch)


def _part(values: Any, step: str | int) -> Any:
    """A field or an item; null where a row's list is too short."""
    if isinstance(step, str):
        return _compute.struct_field(values, [values.type.get_field_index(step)])
    lengths = _compute.list_value_length(values).fill_null(0).to_numpy()
    return values.flatten().take(pa.array(np.cumsum(lengths) - lengths + step, mask=lengths <= step))


def as_cells(values: Any) -> Any:
    """An Arrow array as the cells of a Block."""
    if pa.types.is_dictionary(values.type) and not _is_text(values.type.value_type):
        values = values.dictionary_decode()
    if pa.types.is_temporal(values.type):
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(values.type, "unit", "s")]
        whole = values.view(pa.int64() if values.type.bit_width == 64 else pa.int32())
        return whole.to_numpy(zero_copy_only=False) / per_second
    if pa.types.is_dictionary(values.type) or _is_text(values.type):
        return values
    if pa.types.is_integer(values.type) and not values.null_count:
        return values.to_numpy()
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _is_text(kind: Any) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _holds_bytes(kind: Any) -> bool:
    """As a column of pictures does."""
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_map(kind):
        return True
    return any(_holds_bytes(kind.field(number).type) for number in range(kind.num_fields))

"""A LeRobot dataset: a folder whose Parquet files together are one table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import AffordlabError
from ..folder import read_json
from .parquet import as_cells, explaining, open_parquet, text_columns
from .table import Block, Column, Table, require_size

INFO = "meta/info.json"
# `export` keeps a dataset's own columns at full precision, since LeRobot's usual features are float32.
OWN_FEATURE = "affordlab"  # a vector of those that change from frame to frame
OWN_PREFIX = "affordlab/"  # of the others, in meta/episodes

_KIND = "a LeRobot dataset"


def is_lerobot_folder(path: Path) -> bool:
    return (path / INFO).is_file()


@contextmanager
def open_lerobot(path: Path) -> Iterator[list[Table]]:
    """One that `export` wrote has our columns. Any other has those of its Parquet files. Videos are not read."""
    info = read_json(path / INFO)
    files = _parquet_files(path / "data")
    rows = 0
    for file in files:
        with explaining(file):
            rows += pq.read_metadata(file).num_rows
    if rows != info.get("total_frames", rows):
        raise AffordlabError(
            f"{path / 'data'} holds {rows:,} frames, but {INFO} counts {info['total_frames']}. Restore the folder or, "
            "to import a part, name its Parquet files."
        )
    with open_parquet(files[0]) as (first,):
        columns = first.columns
    require_size(path, rows, len(columns))
    table = Table(path, _KIND, columns, partial(_blocks, files, columns))
    names = _own_names(info)
    yield [_with_own_columns(table, names) if names else table]


def _parquet_files(folder: Path) -> list[Path]:
    """In the order of their numbers, which may outgrow their three digits."""
    files = sorted(folder.glob("*/[!._]*.parquet"), key=lambda file: (len(str(file)), file))
    if not files:
        raise AffordlabError(f"{folder} holds no Parquet files, so this LeRobot dataset is not whole. Restore it.")
    return files


def _own_names(info: dict[str, Any]) -> list[str]:
    try:
        return list(map(str, info["features"][OWN_FEATURE]["names"]))
    except (LookupError, TypeError):
        return []


def _blocks(files: list[Path], columns: list[Column], wanted: Sequence[int]) -> Iterator[Block]:
    """Each file is open only while it is read, and rows are counted through."""
    before = 0
    for file in files:
        with open_parquet(file) as (table,):
            if table.columns != columns:
                raise AffordlabError(f"{file} and {files[0]} differ in their columns. Import the files apart.")
            for cells, lines in table.read(wanted):
                yield Block(cells, before + 1 + np.arange(len(lines)))
                before += len(lines)


def _with_own_columns(frames: Table, names: list[str]) -> Table:
    """The table that a CSV export would be."""
    place = {column.name: index for index, column in enumerate(frames.columns)}
    sources = ["episode_index", *(f"{OWN_FEATURE}[{item}]" for item in range(len(names)))]
    if absent := [source for source in sources if source not in place]:
        raise AffordlabError(f"{frames.path / 'data'} lacks {absent[0]}, which {INFO} lists. Restore the folder.")
    indices = [place[source] for source in sources]
    episodes = _own_episodes(frames.path)

    def blocks(wanted: Sequence[int]) -> Iterator[Block]:
        for cells, lines in frames.read(indices):
            numbers = cells[indices[0]]
            if not (numbers.dtype.kind in "iu" and numbers.min() >= 0 and numbers.max() < len(episodes[0][1])):
                raise AffordlabError(f"{frames.path} has episodes that meta/episodes does not list. Restore it.")
            own = [cells[index] for index in indices] + [values.take(numbers) for _, values in episodes[1:]]
            yield Block({index: own[index] for index in wanted}, lines)

    columns = ["episode", *names, *(name for name, _ in episodes[1:])]
    return Table(frames.path, _KIND, [Column(name) for name in columns], blocks)


def _own_episodes(path: Path) -> list[tuple[str, Any]]:
    """The episodes' numbers, and then each of our columns, as a name and a cell for each episode."""
    tables = []
    for file in _parquet_files(path / "meta" / "episodes"):
        with explaining(file):
            schema = pq.read_schema(file)
            names = ["episode_index", *(name for name in schema.names if name.startswith(OWN_PREFIX))]
            tables.append(pq.read_table(file, columns=names, read_dictionary=text_columns(schema)))
    with explaining(path / "meta" / "episodes"):
        table = pa.concat_tables(tables).unify_dictionaries()
        own = [(name.removeprefix(OWN_PREFIX), as_cells(table[name].combine_chunks())) for name in table.column_names]
    if not np.array_equal(own[0][1], np.arange(len(table))):
        raise AffordlabError(f"{path / 'meta' / 'episodes'} does not list the episodes in order from 0. Restore it.")
    return own

"""A push dataset as one CSV or NPZ file, which `import` reads back."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.episodes import COLUMNS
from ..core.errors import AffordlabError
from ..core.progress import with_progress
from .columns import count_joints, per_frame_names, to_table
from .fingerprints import checksums
from .folder import writing_new
from .push_dataset import SHARD_EPISODES, PushDataset
from .spreadsheets import as_text


def write_export(dataset: PushDataset, out: Path, format: Literal["csv", "npz"] | None) -> None:
    """Write the file `out`, in the format that its name ends in unless one is given."""
    ending = out.suffix.lower().lstrip(".")
    wanted = format or ending
    if out.is_dir():
        raise AffordlabError(f"{out} is a folder. Name a file, such as {out / 'pushes.csv'}.")
    if wanted not in _WRITERS:
        raise AffordlabError(f"{out} cannot be written as {wanted!r}. Give it the ending, or --format, csv or npz.")
    if ending in _WRITERS and ending != wanted:
        raise AffordlabError(f"{out} ends in .{ending}, but --format is {wanted}. Change one of them.")
    with writing_new(out) as file:
        _WRITERS[wanted](dataset, file)


def _tables(dataset: PushDataset) -> Iterator[pa.Table]:
    """A table for each shard, with two columns that only exports have: `checksum` and `collected_with`."""
    held = 0
    for shard in with_progress(dataset.shards(), math.ceil(len(dataset) / SHARD_EPISODES), "Exporting"):
        held += len(shard)
        table = to_table(shard)
        if "shape" in table.column_names:
            # A mesh's is long, so it stands on each episode's first row alone.
            is_first = np.arange(len(table)) % shard.frames == 0
            shapes = table["shape"].take(pa.array(np.arange(len(table)), mask=~is_first))
            for name, texts in (("polyflap", table["polyflap"]), ("shape", shapes)):
                table = table.set_column(table.column_names.index(name), name, texts.cast(pa.string()).fill_null(""))
        table = table.append_column("checksum", pa.array(np.repeat(checksums(shard), shard.frames)))
        if shard.origin is not None:
            # Likewise.
            cells = [""] * len(table)
            cells[:: shard.frames] = [shard.origin.to_json()] * len(shard)
            table = table.append_column("collected_with", pa.array(cells))
        yield table
    dataset.require_whole(held)


def _write_csv(dataset: PushDataset, file: BinaryIO) -> None:
    for number, table in enumerate(_tables(dataset)):
        if number == 0:
            file.write(",".join(table.column_names).encode() + b"\n")
        pyarrow.csv.write_csv(_without_formulas(table), file, pyarrow.csv.WriteOptions(include_header=False))


def _without_formulas(table: pa.Table) -> pa.Table:
    """With its text escaped, so that a spreadsheet does not run it."""
    text_columns = [column.names for column in COLUMNS if column.dtype is str]
    for index, name in enumerate(table.column_names):
        if any(name in names for names in text_columns):
            table = table.set_column(index, name, pa.array(map(as_text, table[name].to_pylist())))
    return table


def _write_npz(dataset: PushDataset, file: BinaryIO) -> None:
    """An array for each column: (N, F) if it is per frame, or else (N,)."""
    parts = defaultdict(list)
    for table in _tables(dataset):
        per_frame = per_frame_names(count_joints(table.column_names))
        for name in table.column_names:
            values = table[name].to_numpy().reshape(-1, dataset.manifest["frames"])
            if name not in per_frame:
                values = values[:, 0]
            parts[name].append(values.astype(str if values.dtype == object else values.dtype))
    # Each column's parts are freed as soon as they are joined.
    arrays = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    np.savez_compressed(file, allow_pickle=False, **arrays)


_WRITERS = {"csv": _write_csv, "npz": _write_npz}

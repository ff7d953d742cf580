"""A push dataset as one CSV or NPZ file, which `import` reads back."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import AffordlabError
from ..core.progress import with_progress
from .columns import COMMAND_COLUMNS, to_table
from .fingerprints import checksums
from .folder import writing_new
from .logs.names import LABELS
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
    if ending in _WRITERS.keys() - {wanted}:
        raise AffordlabError(f"{out} ends in .{ending}, but --format is {wanted}. Change one of them.")
    with writing_new(out) as file:
        _WRITERS[wanted](dataset, file)


def _tables(dataset: PushDataset) -> Iterator[pa.Table]:
    held = 0
    for shard in with_progress(dataset.shards(), -(-len(dataset) // SHARD_EPISODES), "Exporting"):
        held += len(shard)
        table = to_table(shard)
        table = table.append_column("checksum", pa.array(np.repeat(checksums(shard), shard.frames)))
        if shard.origin is not None:
            # It is long, so it stands on each episode's first row alone.
            cells = [shard.origin.to_json(), *[""] * (shard.frames - 1)] * len(shard)
            table = table.append_column("collected_with", pa.array(cells))
        yield table
    dataset.require_whole(held)


def _write_csv(dataset: PushDataset, file: BinaryIO) -> None:
    for number, table in enumerate(_tables(dataset)):
        groups = pa.array(map(as_text, table["group"].to_pylist()))
        table = table.set_column(table.column_names.index("group"), "group", groups)
        file.write(b"" if number else ",".join(table.column_names).encode() + b"\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_npz(dataset: PushDataset, file: BinaryIO) -> None:
    parts = defaultdict(list)
    for table in _tables(dataset):
        for name in table.column_names:
            values = table[name].to_numpy().reshape(-1, dataset.manifest["frames"])
            values = values[:, 0] if name in (*LABELS, *COMMAND_COLUMNS) else values
            parts[name].append(values.astype(str if values.dtype == object else values.dtype))
    np.savez_compressed(file, allow_pickle=False, **{name: np.concatenate(parts.pop(name)) for name in list(parts)})


_WRITERS = {"csv": _write_csv, "npz": _write_npz}

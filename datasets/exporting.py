"""A push dataset as one CSV or NPZ file, which `import` reads back."""

import math
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.episodes import COLUMNS, Episodes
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
        raise AffordlabError(f"{out} is a folder. Name a file, such as {out / 'pushes.csv'}, or pass --format lerobot.")
    if wanted not in _WRITERS:
        raise AffordlabError(
            f"{out} cannot be written as {wanted!r}. End it in .csv or .npz, or pass --format csv, npz or lerobot."
        )
    if ending in _WRITERS and ending != wanted:
        raise AffordlabError(f"{out} ends in .{ending}, but --format is {wanted}. Change one of them.")
    with writing_new(out) as file:
        _WRITERS[wanted](dataset, file)


def shards_to_export(dataset: PushDataset) -> Iterator[Episodes]:
    """With a progress bar. An unfinished dataset is refused at their end."""
    held = 0
    for shard in with_progress(dataset.shards(), math.ceil(len(dataset) / SHARD_EPISODES), "Exporting"):
        held += len(shard)
        yield shard
    dataset.require_whole(held)


def export_table(shard: Episodes) -> pa.Table:
    """A row for each frame, with two columns that only exports have: `checksum` and `collected_with`."""
    table = to_table(shard)
    # A mesh's JSON is long, so the shape and the scene stand on each episode's first row alone.
    is_first = np.arange(len(table)) % shard.frames == 0
    if "shape" in table.column_names:
        shapes = table["shape"].take(pa.array(np.arange(len(table)), mask=~is_first))
        for name, texts in (("polyflap", table["polyflap"]), ("shape", shapes)):
            table = table.set_column(table.column_names.index(name), name, texts.cast(pa.string()).fill_null(""))
    table = table.append_column("checksum", pa.array(np.repeat(checksums(shard), shard.frames)))
    if shard.origin is not None:
        scenes = pa.array(["", shard.origin.to_json()]).take(is_first.astype(int))
        table = table.append_column("collected_with", scenes)
    return table


def _write_csv(dataset: PushDataset, file: BinaryIO) -> None:
    for number, table in enumerate(map(export_table, shards_to_export(dataset))):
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
    for table in map(export_table, shards_to_export(dataset)):
        per_frame = per_frame_names(count_joints(table.column_names))
        for name in table.column_names:
            values = table[name].to_numpy().reshape(-1, dataset.manifest["frames"])
            if name not in per_frame:
                values = values[:, 0].copy()
            # Text that repeats is held once.
            parts[name].append(np.frompyfunc(sys.intern, 1, 1)(values) if values.dtype == object else values)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, own in parts.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(own, member)


def _write_array(parts: list[np.ndarray], file: IO[bytes]) -> None:
    """As NPY, a part at a time. Whole, text would take four bytes a letter of its longest cell in every row."""
    dtype = parts[0].dtype
    if dtype.hasobject:
        dtype = np.dtype((str, max(1, *(len(text) for part in parts for text in part))))
    shape = (sum(map(len, parts)), *parts[0].shape[1:])
    np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    for part in parts:
        file.write(part.astype(dtype).tobytes())


_WRITERS = {"csv": _write_csv, "npz": _write_npz}

"""`predictions.parquet`, written and read a few episodes at a time."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..core.episodes import Prediction
from ..datasets.columns import OBJECT_COLUMNS, PROBABILITY_COLUMNS, frame_index
from ..datasets.folder import writing_whole
from ..datasets.shards import damaged, parquet_options

PREDICTIONS = "predictions.parquet"
_EPISODES_AT_ONCE = 2000


class PredictionWriter:
    """Rollouts come first, since they have all the columns. A file appears whole or not at all."""

    def __init__(self, sink: Path | BinaryIO) -> None:
        self._sink = sink
        self._writer: pq.ParquetWriter | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._file = self._open.enter_context(writing_whole(self._sink)) if isinstance(self._sink, Path) else self._sink
        return self

    def __exit__(self, *error: Any) -> None:
        self._open.__exit__(*error)

    def add(self, mode: str, predicted: Prediction, fold: int) -> None:
        """A row for each frame."""
        rows = len(predicted) * predicted.frames
        columns = {
            **frame_index(predicted.ids, predicted.frames),
            "fold": np.full(rows, fold),
            "mode": pa.repeat(mode, rows),
            **dict(zip(OBJECT_COLUMNS, np.concatenate(predicted.pose).T, strict=True)),
        }
        if predicted.radius is not None:
            columns["radius"] = predicted.radius.ravel()
        if predicted.probability is not None:
            probabilities = predicted.probability.repeat(predicted.frames, axis=0)
            columns |= dict(zip(PROBABILITY_COLUMNS, probabilities.T, strict=True))
        self.write(pa.table(columns))

    def write(self, table: pa.Table) -> None:
        if self._writer is None:
            self._schema = table.schema
            writer = pq.ParquetWriter(self._file, table.schema, **parquet_options(table.schema))
            self._writer = self._open.enter_context(writer)
        self._writer.write_table(pa.concat_tables([self._schema.empty_table(), table], promote_options="default"))


def merge_predictions(parts: Sequence[Path], modes: Sequence[str], ids: np.ndarray, out: Path) -> None:
    """Join the files, mode by mode and in the order of the episodes' numbers `ids` (N,)."""
    ids = np.sort(ids)
    with PredictionWriter(out) as writer:
        for mode in modes:
            for first in range(0, len(ids), _EPISODES_AT_ONCE):
                some = ids[first : first + _EPISODES_AT_ONCE]
                table = pa.concat_tables([_read(part, mode, some[0], some[-1]) for part in parts])
                writer.write(table.sort_by("episode"))


def predicted_poses(path: Path, episode: int) -> np.ndarray:
    """(F, 7), of one episode's rollout."""
    table = _read(path, "rollout", episode, episode)
    return np.column_stack([table[column].to_numpy() for column in OBJECT_COLUMNS])


def _read(path: Path, mode: str, first: int, last: int) -> pa.Table:
    wanted = (pc.field("mode") == mode) & (pc.field("episode") >= int(first)) & (pc.field("episode") <= int(last))
    try:
        return pq.read_table(path, filters=wanted, use_threads=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError) as error:
        raise damaged(path, str(error).strip()) from error

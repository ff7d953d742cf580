"""What `plan` and `probe` keep of each trial as it ends, so that they resume."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.episodes import Episodes
from ...datasets.columns import from_table, to_table
from ...datasets.folder import read_json, write_json
from ...datasets.shards import read_shard, shard_path, write_shard


class TrialFiles:
    """Each trial's pushes and its rows of results. Asking for fewer trials than the folder holds drops none."""

    def __init__(self, run: Path, trials: int) -> None:
        folder = run / "parts"
        trials = max([trials, *(int(path.stem) + 1 for path in folder.glob("[0-9]*.json"))])
        self._shards = [shard_path(folder, trial) for trial in range(trials)]

    def __len__(self) -> int:
        return len(self._shards)

    def missing(self) -> list[int]:
        return [trial for trial, shard in enumerate(self._shards) if not (shard.exists() and _rows_of(shard).exists())]

    def keep(self, trial: int, rows: Sequence[Mapping[str, Any]], pushes: Episodes) -> None:
        write_shard(self._shards[trial], to_table(pushes))
        write_json(_rows_of(self._shards[trial]), {"rows": rows})

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([row for shard in self._shards for row in read_json(_rows_of(shard))["rows"]])

    def pushes(self, frames: int) -> Iterator[Episodes]:
        """Those of each trial in turn."""
        return (from_table(read_shard(shard), frames) for shard in self._shards)


def _rows_of(shard: Path) -> Path:
    return shard.with_suffix(".json")

"""A push dataset in the making, whose size and identity are known only at its end."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.episodes import Episodes
from .columns import to_table
from .fingerprints import episode_fingerprints, fingerprint_of_all
from .folder import PUSH_DATASET, claim, describe, write_atomically
from .push_dataset import SHARD_EPISODES, UNITS, PushDataset
from .shards import shard_bytes, shard_path


class Draft:
    """Its shards wait in a file without a name, so an error or a kill leaves nothing behind."""

    def __enter__(self) -> Self:
        self._file, self._sizes, self._waiting = tempfile.TemporaryFile(), list[int](), list[Episodes]()
        self._fingerprints, self._groups, self._frames = list[int](), list[str](), 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, episode: Episodes) -> None:
        """It gets the next number."""
        self._waiting.append(replace(episode, ids=np.array([len(self)])))
        self._fingerprints.append(int(episode_fingerprints(episode)[0]))
        self._groups.append(str(episode.group[0]))
        self._frames = episode.frames
        if len(self._waiting) == SHARD_EPISODES:
            self._flush()

    def fingerprint(self) -> str:
        return fingerprint_of_all(np.array(self._fingerprints), np.array(self._groups))

    def publish(self, out: Path, config: dict[str, Any], **facts: Any) -> PushDataset:
        self._flush()
        self._file.seek(0)
        with claim(out, PUSH_DATASET, config):
            describe(out, PUSH_DATASET, config, episodes=len(self), frames=self._frames, units=UNITS, **facts)
            for index, size in enumerate(self._sizes):
                content, path = self._file.read(size), shard_path(out / "frames", index)
                if not path.exists() or path.read_bytes() != content:
                    write_atomically(path, content)
        return PushDataset(out)

    def _flush(self) -> None:
        if self._waiting:
            self._sizes.append(self._file.write(shard_bytes(to_table(Episodes.concatenate(self._waiting)))))
            self._waiting.clear()

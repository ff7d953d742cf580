"""A push dataset in the making, whose copies, groups and identity are known only at its end."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..core.episodes import Episodes
from ..core.origin import Origin, SceneSettings
from .columns import from_table, to_table
from .copies import originals, samples_of
from .fingerprints import episode_fingerprints, fingerprint_of_all
from .groups import SAME_OBJECT, grouped
from .push_dataset import SHARD_EPISODES, UNITS, PushDataset
from .repeats import Pushes, first_of_each


class Contents(NamedTuple):
    """What a settled draft's manifest is to say."""

    fingerprint: str  # of the episodes and their groups
    scene: SceneSettings  # the settings that they were collected with, if any
    facts: dict[str, Any]  # the manifest's other entries


class Draft:
    """Its episodes wait in a file without a name, so an error or a kill leaves nothing behind."""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        self._sizes: list[int] = []  # in bytes, of each batch in the file
        self._waiting: list[Episodes] = []  # for the next batch
        self._groups: list[str] = []
        # An entry for each batch:
        self._fingerprints: list[np.ndarray] = []
        self._samples: list[np.ndarray] = []
        self._pushes: list[Pushes] = []
        self.frames = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._groups)

    @property
    def groups(self) -> np.ndarray:
        """(N,), as they were added."""
        return np.array(self._groups)

    @property
    def pushes(self) -> Pushes:
        """What was done in each episode so far."""
        self._flush()
        return Pushes.concatenate(self._pushes)

    def add(self, episodes: Episodes) -> None:
        """Append episodes, which must have the columns and frames of those before."""
        self._waiting.append(episodes)
        self._groups += episodes.group.tolist()
        self.frames = episodes.frames
        if sum(map(len, self._waiting)) >= SHARD_EPISODES:
            self._flush()

    def originals(self) -> np.ndarray:
        """For each episode (N,), the first that it is a copy of, or else itself."""
        self._flush()
        return originals(np.concatenate(self._samples))

    def settle(
        self, kept: np.ndarray, groups: np.ndarray, named: np.ndarray, origin: Origin | None, **facts: Any
    ) -> Contents:
        """Choose the episodes to write, and group their repeats.

        Args:
            kept: (N,), for each episode that was added, whether it stays.
            groups: (N,), its group.
            named: (N,), whether that is a name to keep. Other episodes join the repeats of their push.
            origin: the arm and the scene of them all, where that is known.
            facts: what else the manifest is to hold.
        """
        self._kept = kept
        first_of_push = first_of_each(self.pushes)
        # A copy may be all that ties two groups together, so it is left out only afterwards.
        rows = np.arange(len(self))
        together = grouped(groups, named, first_of_push, rows)[kept]
        _, first, group_of = np.unique(together, return_index=True, return_inverse=True)
        has_name = np.isin(together, groups[named])
        is_of_object = np.isin(together, together[np.char.startswith(self.groups[kept], SAME_OBJECT)])
        numbered = np.char.add(np.where(is_of_object, SAME_OBJECT, ""), first[group_of].astype(str))
        self._final_groups = np.where(has_name, together, numbered)
        facts = {"episodes": len(self._final_groups), "frames": self.frames, "units": UNITS, **facts}
        if origin is not None:
            facts.update(origin.facts)
        return Contents(
            fingerprint=fingerprint_of_all(np.concatenate(self._fingerprints)[kept], self._final_groups),
            scene={} if origin is None else origin.scene,
            facts=facts,
        )

    def write_into(self, folder: Path) -> PushDataset:
        """Write the episodes that were settled on, into a folder that has its manifest."""
        dataset = PushDataset(folder)
        dataset.write_all(self._kept_episodes())
        return dataset

    def _kept_episodes(self) -> Iterator[Episodes]:
        self._file.seek(0)
        read = 0
        written = 0
        for size in self._sizes:
            added = from_table(pa.ipc.open_stream(self._file.read(size)).read_all(), self.frames)
            kept = added[self._kept[read : read + len(added)]]
            yield replace(kept, group=self._final_groups[written : written + len(kept)])
            read += len(added)
            written += len(kept)

    def _flush(self) -> None:
        if not self._waiting:
            return
        episodes = Episodes.concatenate(self._waiting)
        self._waiting.clear()
        self._fingerprints.append(episode_fingerprints(episodes))
        self._samples.append(samples_of(episodes))
        self._pushes.append(Pushes.of(episodes))
        table = to_table(episodes)
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            stream.write_table(table)
        self._sizes.append(self._file.write(content.getvalue()))

"""A push dataset on disk: `manifest.json` and `frames/*.parquet`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arguments import checked, converted
from ..core.episodes import COLUMNS, Episodes
from ..core.errors import AffordlabError
from ..core.origin import Origin
from .columns import from_table, to_table
from .folder import PUSH_DATASET, read_description
from .shards import damaged, read_own_shard, shard_path, stamped, write_shard

SHARD_EPISODES = 50
UNITS = {quantity: symbol for column in COLUMNS for quantity, symbol in column.units.items()}  # for the manifest


class PushDataset:
    """The folder that `collect` or `import` wrote. Shard i holds the episodes from 50 i on."""

    def __init__(self, path: "str | Path | PushDataset") -> None:
        self.path = path.path if isinstance(path, PushDataset) else Path(converted("The dataset", path, str | Path))
        self.manifest = read_description(self.path, PUSH_DATASET)
        if not all(isinstance(self.manifest.get(name), int) for name in ("episodes", "frames")):
            raise AffordlabError(f"{self.path / PUSH_DATASET.file} is damaged: it lacks 'episodes' or 'frames'.")

    def __len__(self) -> int:
        return self.manifest["episodes"]

    @property
    def origin(self) -> Origin | None:
        """The arm and the scene that it was collected with, where those are known."""
        return Origin.within(self.manifest["config"], self.manifest)

    def load(self) -> Episodes:
        """Every episode, in memory."""
        shards = list(self.shards())
        self.require_whole(sum(map(len, shards)))
        return Episodes.concatenate(shards)

    def require_whole(self, held: int) -> None:
        """Refuse an unfinished dataset, in whose shards `held` episodes were found."""
        if not held or held != len(self):
            raise AffordlabError(
                f"{self.path} holds {held:,} of its {len(self):,} episodes. "
                f"Repeat the {self.manifest['config']['command']} command that wrote it, to finish it."
            )

    @checked
    def episode(self, number: int) -> Episodes:
        """One episode, for which only its own shard is read."""
        path = shard_path(self.path / "frames", number // SHARD_EPISODES)
        shard = self._read(path) if path.exists() else None
        if shard is None or number not in shard.ids:
            raise AffordlabError(f"{self.path} has no episode {number}; its numbers run from 0 to {len(self) - 1}.")
        return shard[shard.ids == number]

    def shards(self) -> Iterator[Episodes]:
        """The episodes written so far, a shard at a time."""
        return map(self._read, self._files())

    def episodes(self, numbers: np.ndarray) -> Iterator[Episodes]:
        """Those with these rising numbers, a shard at a time."""
        indices, firsts = np.unique(numbers // SHARD_EPISODES, return_index=True)
        for index, own in zip(indices, np.split(numbers, firsts[1:]), strict=False):
            shard = self._read(shard_path(self.path / "frames", index))
            yield shard if len(own) == len(shard) else shard[own % SHARD_EPISODES]

    def missing(self) -> list[range]:
        """The episodes of each shard that is absent or short."""
        held = {range(shard.ids[0], shard.ids[-1] + 1) for shard in self.shards()}
        firsts = range(0, len(self), SHARD_EPISODES)
        wanted = [range(first, min(first + SHARD_EPISODES, len(self))) for first in firsts]
        return [ids for ids in wanted if ids not in held]

    def require_extendable(self) -> None:
        """Refuse to add to what version 0.1 simulated, whose frames differ a little from this version's."""
        if self.manifest["format_version"] == 1 and "robot" not in self.manifest["config"]:
            raise AffordlabError(
                f"{self.path} was simulated by version 0.1, whose frames differ a little from this version's, so it "
                "cannot be extended. It still opens. Collect into a new folder with another --seed, and merge the two."
            )

    def write(self, shard: Episodes) -> None:
        """Write one shard, whose place the number of its first episode decides."""
        self.require_extendable()
        path = shard_path(self.path / "frames", shard.ids[0] // SHARD_EPISODES)
        write_shard(path, stamped(to_table(shard), self.manifest))

    def write_all(self, parts: Iterable[Episodes]) -> None:
        """Number the episodes through, and write them a shard at a time."""
        waiting: list[Episodes] = []
        written = 0
        for part in parts:
            waiting.append(part)
            while written < len(self) and sum(map(len, waiting)) >= min(SHARD_EPISODES, len(self) - written):
                ready = Episodes.concatenate([episodes for episodes in waiting if len(episodes)])
                shard = ready[:SHARD_EPISODES]
                self.write(replace(shard, ids=written + np.arange(len(shard))))
                written += len(shard)
                waiting = [ready[SHARD_EPISODES:]]

    def _files(self) -> list[Path]:
        return sorted((self.path / "frames").glob("[!._]*.parquet"))

    def _read(self, path: Path) -> Episodes:
        try:
            shard = from_table(read_own_shard(path, self.manifest), self.manifest["frames"])
            index = shard.ids[0] // SHARD_EPISODES
        except (ValueError, LookupError) as error:
            raise damaged(path, str(error)) from error
        expected_ids = index * SHARD_EPISODES + np.arange(len(shard))
        if path != shard_path(path.parent, index) or (shard.ids != expected_ids).any():
            raise damaged(path, "it holds other episodes than its name says")
        return replace(shard, origin=self.origin)

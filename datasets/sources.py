"""Episodes to learn from, a chunk at a time: from memory, or streamed from a dataset."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..core.episodes import Episodes
from .fingerprints import episode_fingerprints
from .push_dataset import PushDataset

_SHARDS_IN_A_CHUNK = 5


class Stream:
    """A whole dataset, of which only each episode's group, fingerprint and command stay in memory."""

    def __init__(self, dataset: PushDataset) -> None:
        self._dataset = dataset
        parts = [(chunk.group, episode_fingerprints(chunk), chunk.command) for chunk in self.chunks()]
        dataset.require_whole(sum(len(group) for group, *_ in parts))
        groups, fingerprints, commands = zip(*parts, strict=True)
        self.group, self.fingerprints = np.concatenate(groups), np.concatenate(fingerprints)
        self.command = None if commands[0] is None else np.concatenate(commands)

    def __len__(self) -> int:
        return len(self.group)

    def chunks(self) -> Iterator[Episodes]:
        shards = self._dataset.shards()
        while some := list(islice(shards, _SHARDS_IN_A_CHUNK)):
            yield Episodes.concatenate(some)


Source = Episodes | Stream


def fingerprints_of(source: Source) -> np.ndarray:
    return source.fingerprints if isinstance(source, Stream) else episode_fingerprints(source)


def with_flags(source: Source, flags: np.ndarray) -> Iterator[tuple[Episodes, np.ndarray]]:
    """Each chunk, with its part of an array that has a row for each episode."""
    first = 0
    for chunk in source.chunks():
        yield chunk, flags[first : (first := first + len(chunk))]


def sample(source: Source, most: int, among: np.ndarray | None = None) -> Episodes:
    """In memory and in order, all the episodes or `most` at random; `among` may mark those to draw from."""
    among = np.ones(len(source), dtype=bool) if among is None else among
    chosen = np.zeros_like(among)
    chosen[np.random.default_rng(0).permutation(np.flatnonzero(among))[:most]] = True
    return Episodes.concatenate([chunk[own] for chunk, own in with_flags(source, chosen)])

"""Episodes to learn from, a chunk at a time: from memory, or streamed from a dataset."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..core.episodes import Episodes
from ..core.validation import checked_episodes
from .fingerprints import episode_fingerprints, fingerprint_of_all
from .groups import are_named, grouped, with_repeats_grouped
from .push_dataset import PushDataset
from .repeats import Pushes, first_of_each

_SHARDS_IN_A_CHUNK = 5


class Stream:
    """A whole dataset, of which only each episode's group, fingerprint and push stay in memory."""

    def __init__(self, dataset: PushDataset) -> None:
        self._dataset = dataset
        groups = []
        fingerprints = []
        pushes = []
        for chunk in self.chunks():
            groups.append(chunk.group)
            fingerprints.append(episode_fingerprints(chunk))
            pushes.append(Pushes.of(chunk))
        dataset.require_whole(sum(map(len, groups)))
        self.ids = np.arange(len(dataset))
        self.origin = dataset.origin
        self.fingerprints = np.concatenate(fingerprints)
        self.pushes = Pushes.concatenate(pushes)
        stored = np.concatenate(groups)
        self.group = grouped(stored, are_named(stored, self.pushes), first_of_each(self.pushes), self.ids)

    def __len__(self) -> int:
        return len(self.group)

    def chunks(self) -> Iterator[Episodes]:
        """The episodes in order, a few shards at a time, in the groups that they were stored with."""
        shards = self._dataset.shards()
        while batch := list(islice(shards, _SHARDS_IN_A_CHUNK)):
            yield Episodes.concatenate(batch)


Source = Episodes | Stream
Data = str | Path | PushDataset | Episodes  # as users give it


def open_source(data: Data) -> Source:
    """Episodes in memory as they are, or a dataset as a Stream. The repeats of each push share a group."""
    return load_episodes(data) if isinstance(data, Episodes) else Stream(PushDataset(data))


def load_episodes(data: Data) -> Episodes:
    """As `open_source`, but always in memory."""
    episodes = checked_episodes(data) if isinstance(data, Episodes) else PushDataset(data).load()
    return with_repeats_grouped(episodes)


def name_of(data: Data) -> str:
    """What a report calls the data."""
    return "the given episodes" if isinstance(data, Episodes) else PushDataset(data).path.resolve().name


def settings_of(data: Data) -> dict[str, Any]:
    """How the data came about, for the record."""
    if isinstance(data, Episodes):
        return {} if data.origin is None else data.origin.scene
    return PushDataset(data).manifest["config"]


def fingerprints_of(source: Source) -> np.ndarray:
    """A hash (N,) of each episode's measurements, as int64."""
    return source.fingerprints if isinstance(source, Stream) else episode_fingerprints(source)


def identity_of(source: Source) -> str:
    """A fingerprint of all the episodes. A log's shapes are given apart from its rows, so they count as well."""
    identity = fingerprint_of_all(fingerprints_of(source), source.group)
    if pushes_of(source).is_commanded.all() or next(source.chunks()).shapes is None:
        return identity
    digest = hashlib.sha256()
    for chunk in source.chunks():
        assert chunk.shapes is not None
        digest.update(chunk.shapes.gather(lambda shape: shape.centre_of_mass + shape.traits).round(9).tobytes())
        digest.update(repr([np.mean(chunk.ball_radius), np.asarray(chunk.object).tolist()]).encode())
    return f"{identity} with shapes ({digest.hexdigest()[:16]})"


def pushes_of(source: Source) -> Pushes:
    """What was done in each episode."""
    return source.pushes if isinstance(source, Stream) else Pushes.of(source)


def chunks_with_rows(source: Source, flags: np.ndarray) -> Iterator[tuple[Episodes, np.ndarray]]:
    """Each chunk, with its part of an array that has a row for each episode."""
    first = 0
    for chunk in source.chunks():
        yield chunk, flags[first : first + len(chunk)]
        first += len(chunk)


def sample(source: Source, most: int, among: np.ndarray | None = None) -> Episodes:
    """In memory and in order, all the episodes or `most` at random; `among` may mark those to draw from."""
    among = np.ones(len(source), dtype=bool) if among is None else among
    chosen = np.zeros_like(among)
    chosen[np.random.default_rng(0).permutation(np.flatnonzero(among))[:most]] = True
    return Episodes.concatenate([chunk[mask] for chunk, mask in chunks_with_rows(source, chosen)])

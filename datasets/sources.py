"""Episodes to learn from, a chunk at a time: from memory, or streamed from a dataset."""

import copy
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.episodes import Episodes
from ..core.validation import checked_episodes
from .fingerprints import episode_fingerprints, fingerprint_of_all
from .groups import are_named, grouped, with_repeats_grouped
from .push_dataset import PushDataset
from .repeats import Pushes, first_of_each

_CHUNK = 250  # episodes, at least
_MOST_HELD = 2000  # episodes; a dataset of more is streamed


class Stream:
    """A dataset or a part of one, of which only each episode's number, group, fingerprint and push stay in memory."""

    def __init__(self, dataset: PushDataset) -> None:
        self._dataset = dataset
        groups = []
        fingerprints = []
        pushes = []
        for chunk in _in_chunks(dataset.shards()):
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

    def __getitem__(self, mask: np.ndarray) -> "Stream":
        """The episodes that a mask (N,) marks."""
        part = copy.copy(self)
        for name in ("ids", "fingerprints", "pushes", "group"):
            setattr(part, name, getattr(self, name)[mask])
        return part

    def chunks(self) -> Iterator[Episodes]:
        """The episodes in order, a few hundred at a time. Only the shards that hold any are read."""
        first = 0
        for chunk in _in_chunks(self._dataset.episodes(self.ids)):
            yield replace(chunk, group=self.group[first : first + len(chunk)])
            first += len(chunk)


def _in_chunks(shards: Iterator[Episodes]) -> Iterator[Episodes]:
    waiting = []
    for shard in shards:
        waiting.append(shard)
        if sum(map(len, waiting)) >= _CHUNK:
            yield Episodes.concatenate(waiting)
            waiting = []
    if waiting:
        yield Episodes.concatenate(waiting)


Source = Episodes | Stream
Data = str | Path | PushDataset | Episodes  # as users give it


def open_source(data: Data) -> Source:
    """Episodes in memory, or a large dataset as a Stream. The repeats of each push share a group."""
    if isinstance(data, Episodes) or len(PushDataset(data)) <= _MOST_HELD:
        return load_episodes(data)
    return Stream(PushDataset(data))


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
        shapes = chunk.shapes.gather(lambda shape: shape.centre_of_mass + shape.traits).round(9).tolist()
        radii = np.broadcast_to(chunk.ball_radius, len(chunk)).tolist()
        names = np.broadcast_to(np.asarray(chunk.object), len(chunk)).tolist()
        digest.update("".join(map(repr, zip(shapes, radii, names, strict=True))).encode())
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
    return Episodes.concatenate(list(source[chosen].chunks()))

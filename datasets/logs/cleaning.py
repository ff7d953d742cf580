"""Cutting a recording into pushes, without the rows that are not to be believed. Each stream is judged by itself."""

from collections.abc import Iterator

import numpy as np

from ...core.errors import AffordlabError
from . import faults
from .clocks import in_order
from .rows import Rows
from .sentinels import SENTINEL, has_sentinel_values, rests_at_origin, sentinels
from .streams import Recording, Stream

Push = dict[str, Rows]  # by stream

FEWEST_ROWS = 20  # of a push, unless it is logged slowly
LONGEST_HOLE = 2.0  # seconds; a longer one may well lie between two pushes
_FEWEST_SLOW_ROWS = 8
_SHORTEST_SLOW = 0.69  # seconds
_MARGIN = 0.5  # seconds of another stream beyond either end of the object's, to interpolate from
_RULES = (
    ("glitch: a leap away and back", faults.spikes),
    ("glitch: a leap away and back", faults.detours),
    ("stale: cut off from its push by a jump", faults.stale_ends),
    ("stale: repeated while the object moved on", faults.frozen),
)


class Cleaner:
    def __init__(self, recording: Recording) -> None:
        self._format = recording.format
        self._gap = recording.format.split_gap or np.inf
        self._object = recording.streams["object"]
        self.episodes = list(self._object.episodes(self._object.keys).values())
        self._others = [_Follower(own, self._object) for own in recording.streams.values() if own is not self._object]

    def as_written(self, episode: np.ndarray) -> Push:
        return {"object": self._object.read(episode)} | {o.stream.name: o.all_of(episode[0]) for o in self._others}

    def pieces(self, episode: np.ndarray) -> list[np.ndarray]:
        """The numbers of its rows, between the gaps."""
        episode = in_order(self._object, episode)
        time = (
            self._object.time
            if len(episode) == len(self._object) and _is_sorted(episode)
            else self._object.time[episode]
        )
        return [episode[part] for part in _parts(time, np.inf if self._format.endpoints else self._gap)]

    def pushes(self, piece: np.ndarray) -> Iterator[Push]:
        """Each kind of drop can open a hole that is long enough to split at."""
        rows = self._object.read(piece)
        if self._format.endpoints:
            yield from self._endpoints(rows, piece[0])
            return
        kept = []
        for measured in self._split(_without(self._object, rows, sentinels(rows), SENTINEL)):
            kept += filter(self._is_a_push, self._split(_believable(self._object, measured)))
        if not kept:
            return
        beside = {other.stream.name: self._beside(other, rows, piece[0]) for other in self._others}
        absent = [name for name, own in beside.items() if not len(own)]
        for believed in kept:
            if absent:
                self._object.drop(believed.lines, f"in a push throughout which the {absent[0]} has no measurement")
            else:
                yield {"object": believed} | beside

    def parted_at_holes(self, push: Push) -> Iterator[Push]:
        """For a long push that is to be cut anyway, so that no episode is made of a hole."""
        for part in _parts(push["object"].time, LONGEST_HOLE):
            rows = push["object"].take(part)
            if self._is_a_push(rows):
                yield push | {"object": rows}

    def _is_a_push(self, rows: Rows) -> bool:
        """Too few rows are dropped."""
        is_slow = len(rows) >= _FEWEST_SLOW_ROWS and np.ptp(rows.time) >= _SHORTEST_SLOW
        if len(rows) >= FEWEST_ROWS or is_slow:
            return True
        self._object.drop(rows.lines, f"in a piece of fewer than {FEWEST_ROWS} rows")
        return False

    def _beside(self, other: "_Follower", rows: Rows, first_row: int) -> Rows:
        """The other stream's rows during the object's `rows`."""
        margin = min(self._gap / 2, _MARGIN)
        own = other.between(first_row, rows.time[0] - margin, rows.time[-1] + margin)
        if other.stream.name != "tip" or not len(own):
            return own
        is_dropout = np.full(len(own), True) if rests_at_origin(own) and not rests_at_origin(rows) else sentinels(own)
        return _believable(other.stream, _without(other.stream, own, is_dropout, SENTINEL))

    def _endpoints(self, rows: Rows, first_row: int) -> Iterator[Push]:
        if len(rows) > 2:
            raise AffordlabError(
                f"{self._object.table.where}, line {rows.lines[0]}, starts an episode of {len(rows):,} rows, but with "
                "--endpoints each has two, before and after. Tell them apart with an episode column."
            )
        push = {"object": rows} | {o.stream.name: o.between(first_row, *rows.time[[0, -1]]) for o in self._others}
        if any(len(own) < 2 or has_sentinel_values(own) for own in push.values()):
            self._object.drop(rows.lines, "no measurement before, or none after")
        else:
            yield push

    def _split(self, rows: Rows) -> list[Rows]:
        return [rows.take(part) for part in _parts(rows.time, self._gap)]


class _Follower:
    """Another stream's rows, for an episode of the object's. Where it has no episodes of its own, the times decide."""

    def __init__(self, stream: Stream, leader: Stream) -> None:
        self.stream = stream
        self._leader = leader
        self._keys = [key for key in stream.keys if key in leader.keys]
        self._episodes = stream.episodes(self._keys)
        self._key: tuple[int, ...] | None = None

    def all_of(self, leaders_row: int) -> Rows:
        return self.stream.read(self._episodes.get(self._leader.key_of(leaders_row, self._keys), np.empty(0, int)))

    def between(self, leaders_row: int, start: float, end: float) -> Rows:
        if (key := self._leader.key_of(leaders_row, self._keys)) != self._key:
            self._key = key
            self._rows = self._episodes[key] = in_order(self.stream, self._episodes.get(key, np.empty(0, int)))
            is_all = len(self._rows) == len(self.stream) and _is_sorted(self._rows)
            self._time = self.stream.time if is_all else self.stream.time[self._rows]
        return self.stream.read(self._rows[self._time.searchsorted(start) : self._time.searchsorted(end, "right")])


def _is_sorted(numbers: np.ndarray) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


def _believable(stream: Stream, rows: Rows) -> Rows:
    if len(rows) < _FEWEST_SLOW_ROWS or not faults.has_abrupt_change(rows.measurements):
        return rows
    track = faults.track_of(rows.measurements)
    for _ in range(2):  # one fault can hide another beside it
        before = len(rows)
        for why, rule in _RULES:
            if len(rows) >= _FEWEST_SLOW_ROWS:
                marked = rule(rows.time, track)
                rows = _without(stream, rows, marked, why)
                track = track[~marked]
        if len(rows) == before:
            break
    return rows


def _without(stream: Stream, rows: Rows, marked: np.ndarray, why: str) -> Rows:
    if not marked.any():
        return rows
    stream.drop(rows.lines[marked], why)
    return rows.take(~marked)


def _parts(time: np.ndarray, gap: float) -> list[slice]:
    # A Unix time is rounded to a quarter of a microsecond, which must not decide a gap of exactly the limit.
    starts = [0, *(np.flatnonzero(time[1:] - time[:-1] > gap + 5e-7) + 1).tolist()]
    return list(map(slice, starts, [*starts[1:], len(time)])) if len(time) else []

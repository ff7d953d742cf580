"""Cutting a log into pushes, without the rows that are not to be believed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import AffordlabError
from ...core.pose import rotation_of
from . import faults
from .cells import DAY
from .config import LogFormat
from .dates import since_first_day
from .measurements import in_si_units, object_pose, tip_pose
from .names import LABELS, QUATERNION
from .rows import RowFile, Rows

FEWEST_ROWS, MOST_ROWS = 20, 500_000  # of a push
_MOST_REPEATS = 0.7  # of the times; a logger that outruns its tracker repeats fewer
_NINES = [10**digits - 10**-decimals for digits in range(2, 7) for decimals in range(4)]
_SENTINEL = "no measurement: a sentinel such as 0, 0, 0"
_RULES = (
    ("glitch: a leap away and back", faults.spikes),
    ("glitch: a leap away and back", faults.detours),
    ("stale: cut off from its push by a jump", faults.stale_ends),
    ("stale: repeated while the object moved on", faults.frozen),
)


class Drop(NamedTuple):
    why: str
    lines: np.ndarray


class Cleaner:
    """Of one log's measured rows only the time, the line and the episode stay in memory. The rest waits in `file`."""

    def __init__(self, blocks: Iterable[Rows], file: RowFile, log_format: LogFormat, path: Path) -> None:
        self.drops, self.rows_read = list[Drop](), 0
        self._file, self._format, self._path = file, log_format, path
        self._groups: dict[float, float] = {}  # the last of each episode
        kept, measured, last_episode = [], set[str](), -1
        for block in blocks:
            numbers = [name for name in block.names if name not in (*LABELS, DAY)]
            measured.update(name for name in numbers if not np.isnan(block[name]).all())
            self.rows_read, self._like = self.rows_read + len(block), block
            if "group" in block:
                self._fill_groups(block)
            rows = self._without(block, np.isnan(block.values).any(axis=1), "no measurement: empty or NaN")
            episodes = np.r_[last_episode, rows.columns(["episode"])[:, 0]]
            rows = self._without(rows, _cannot_be_true(rows, numbers, np.diff(episodes) != 0), _SENTINEL)
            last_episode = episodes[-1]
            file.add(rows.values)
            kept.append([rows["time"].copy(), rows.lines, *rows.columns(["episode", "group", DAY]).T.astype(np.int32)])
        if not kept:
            raise AffordlabError(f"{path} holds no rows of numbers. Leave it out.")
        if empty := [name for name in self.names if name not in (*measured, *LABELS)]:
            raise AffordlabError(
                f"{path} has no value for {', '.join(empty)}. Give --columns, with skip in that place."
            )
        self._time, self._lines, self._episode, self._group, self._day = map(np.concatenate, zip(*kept, strict=True))

    @property
    def names(self) -> list[str]:
        return sorted(set(self._like.names) - {DAY})

    def date(self, days: list[str]) -> None:
        """Its times so far were times of day."""
        self._time = since_first_day(self._time, self._day, days) / self._format.to_si("time")

    def episodes(self) -> list[np.ndarray]:
        """The numbers of each episode's rows, in the order of their appearance. Each group may count its own."""
        order = np.lexsort([self._group, self._episode])
        ends = np.flatnonzero(np.diff(self._episode[order]) | np.diff(self._group[order])) + 1
        return sorted(np.split(order, ends), key=lambda rows: rows[0]) if len(order) else []

    def read(self, numbers: np.ndarray) -> Rows:
        if len(numbers) > MOST_ROWS:
            raise AffordlabError(
                f"{self._path}, line {self._lines[numbers[0]]}, starts a push of over {MOST_ROWS:,} rows. "
                "Tell its pushes apart with --split-gap, or an episode column."
            )
        rows = replace(self._like, values=self._file.read(numbers), lines=self._lines[numbers])
        rows["time"][:] = self._time[numbers]
        return rows

    def pushes(self, episode: np.ndarray) -> Iterator[Rows]:
        """In SI units. Each kind of drop can open a hole that is long enough to split at."""
        steps, gap = np.diff(self._time[episode], prepend=-np.inf), self._format.split_gap or np.inf
        if len(backwards := np.flatnonzero(steps < 0)):
            raise AffordlabError(
                f"Time runs backwards in {self._path}, line {self._lines[episode[backwards[0]]]}, by "
                f"{-steps[backwards[0]]:.6g}. Sort the rows or, if a new push starts there, add an episode column."
            )
        if len(episode) >= FEWEST_ROWS and (steps == 0).mean() > _MOST_REPEATS:
            raise AffordlabError(
                f"From {self._path}, line {self._lines[episode[0]]}, {(steps == 0).mean():.0%} of the rows have the "
                "time of the row before. Save the times with more decimals."
            )
        self._drop(self._lines[episode[steps == 0]], "same time as the row before")
        episode, logged_gap = episode[steps > 0], gap / self._format.to_si("time")
        for piece in (self.read(episode[part]) for part in _parts(self._time[episode], logged_gap)):
            piece = self._without(piece, _sentinels(piece, self._format), _SENTINEL)
            for part in _parts(piece["time"], logged_gap):
                believed = self._believable(in_si_units(piece.take(part), self._format))
                for rows in map(believed.take, _parts(believed["time"], gap)):
                    if len(rows) >= FEWEST_ROWS:
                        yield rows
                    else:
                        self._drop(rows.lines, f"in a piece of fewer than {FEWEST_ROWS} rows")

    def _fill_groups(self, block: Rows) -> None:
        """A group may be written on its episode's first row alone."""
        if "" in block.texts["group"]:
            blank, episodes = block.texts["group"].index(""), block.columns(["episode"])[:, 0]
            for row, (episode, group) in enumerate(zip(episodes.tolist(), block["group"].tolist(), strict=True)):
                block["group"][row] = self._groups.get(episode, blank) if group == blank else group
                self._groups[episode] = block["group"][row]
        else:
            self._groups.update(zip(block.columns(["episode"])[:, 0].tolist(), block["group"].tolist(), strict=True))

    def _believable(self, rows: Rows) -> Rows:
        tracks = list(_tracks(rows).values())
        if len(rows) < FEWEST_ROWS or all(faults.is_smooth(rows["time"], track) for track in tracks):
            return rows
        for _ in range(2):  # one fault can hide another beside it
            before = len(rows)
            for why, rule in _RULES:
                if len(rows) >= FEWEST_ROWS:
                    marked = np.any([rule(rows["time"], track) for track in tracks], axis=0)
                    rows, tracks = self._without(rows, marked, why), [track[~marked] for track in tracks]
            if len(rows) == before:
                break
        return rows

    def _without(self, rows: Rows, marked: Any, why: str) -> Rows:
        self._drop(rows.lines[marked], why)
        return rows.take(~marked)

    def _drop(self, lines: np.ndarray, why: str) -> None:
        if len(lines):
            self.drops.append(Drop(why, lines))


def _cannot_be_true(rows: Rows, numbers: list[str], is_first: np.ndarray) -> np.ndarray:
    """Rows with an absurd value or a quaternion of no unit length, and those filled with one value.

    An episode may begin with all at zero.
    """
    values = rows.columns(numbers)
    filled = (values == values[:, :1]).all(axis=1) & ~(is_first & (values[:, 0] == 0))
    marked = filled | (np.abs(np.delete(values, numbers.index("time"), axis=1)) > 1e8).any(axis=1)
    if QUATERNION[0] in rows:
        marked |= np.abs(np.linalg.norm(rows.columns(QUATERNION).clip(-9, 9), axis=1) - 1) > 0.1
    return marked


def _sentinels(raw: Rows, log_format: LogFormat) -> np.ndarray:
    marked = np.zeros(len(raw), dtype=bool)
    for body in ["object", "tip"][: 1 + ("tip_x" in raw)]:
        values = raw.columns([f"{body}_{name}" for name in ("x", "y", "z", "yaw")])
        x, y, nines = values[:, 0], values[:, 1], np.isin(np.abs(values), _NINES)
        # A column that never changes is a setting, such as a height of 99.9 mm or a pusher parked at 100, 100.
        suspect = nines[:, ~nines.all(axis=0)].any(axis=1) | ((x == y) & (nines[:, 0] | (x == 0) | (np.abs(x) == 1)))
        if np.ptp(x) or np.ptp(y):
            suspect |= (x == y) & (x == np.round(x)) & (np.abs(x) >= 100)
        if suspect.any():
            marked |= faults.sentinels(_tracks(in_si_units(raw, log_format))[body], suspect)
    return marked


def _tracks(rows: Rows) -> dict[str, np.ndarray]:
    poses = {"object": object_pose(rows)} | ({"tip": tip_pose(rows)} if "tip_x" in rows else {})
    scale = faults.RADIUS / np.sqrt(2)
    return {body: np.hstack([p[:, :3], scale * rotation_of(p).reshape(-1, 9)]) for body, p in poses.items()}


def _parts(time: np.ndarray, gap: float) -> list[slice]:
    # A Unix time is rounded to a quarter of a microsecond, which must not decide a gap of exactly the limit.
    starts = [0, *(np.flatnonzero(np.diff(time) > gap + 5e-7) + 1).tolist()]
    return list(map(slice, starts, [*starts[1:], len(time)])) if len(time) else []

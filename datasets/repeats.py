"""The same push: one notion for folds, for calibration, for what a model has seen, and for merging.

Two episodes repeat one push if the object starts alike, and they have the same command or, where either has none,
the pusher takes the same path. How it turns out is never compared. A piece of a push repeats the whole.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ..core.episodes import Episodes
from ..core.pose import rotation_of
from .neighbours import clusters, joined, noise_radius
from .paths import WAYPOINTS, has_pusher, jitter_of, length_of, stretch_beside, waypoints_of

# The tolerances: the most by which repeats differ. The noise that a dataset shows may be a share of that.
_START = 0.015  # metres, of the object, which may be laid out by hand
_START_TURN = 0.3  # radians, likewise
_PUSHER = 0.006  # metres
_PUSHER_PER_METRE = 0.07  # of its way, for an error in its heading
_SHAPE = 0.02  # in each of a shape's traits
_SHARES = (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05)
_BY_CHANCE = 0.02  # of distinct pushes may be taken for repeats, where the noise does not show
_JITTERS = 6  # by so many deviations of the tracker's noise, two recordings of one path may differ
# A command has no noise, but is saved with so many decimals.
_ROUNDINGS = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9)
# Without a pusher there is only the outcome to compare, so only the closest count.
_WITHOUT_PUSHER = 1 / _SHARES[-1]
_SHORTEST_PATH = 0.002  # metres
_SHORTEST_PIECE = 0.015  # metres
_LONGEST_PIECE = 0.95  # of the whole path
_PIECE_TOLERANCE = 0.5  # of the tolerances
_CANDIDATES = 32  # waypoints near the middle of a piece
_BEYOND_REACH = 3  # in tolerances, which keeps other commands or paths out of any neighbourhood
_AT_ONCE = 2000  # pieces, to bound the memory
_WAYPOINT_STRIDE = 3  # paths are compared at every third waypoint


@dataclass(frozen=True, eq=False)
class Pushes:
    """What was done in N episodes, without how they turned out. What is unknown is NaN."""

    command: np.ndarray  # (N, 6)
    start: np.ndarray  # (N, 7), the object's pose
    shape: np.ndarray  # (N, 3), the shape's traits
    # Those without a command, in their order:
    waypoints: np.ndarray  # (M, WAYPOINTS, 10)
    strictness: np.ndarray  # (M,), by which their differences are magnified
    jitter: np.ndarray  # (M,), in metres

    @classmethod
    def of(cls, episodes: Episodes) -> Self:
        """The pushes that were made in these episodes."""
        shape = np.full((len(episodes), 3), np.nan)
        if episodes.shapes is not None:
            shape = episodes.shapes.gather(lambda shape: shape.traits)
        start = episodes.pose[:, 0].astype(float)
        if episodes.command is not None:
            return replace(cls.of_commands(episodes.command.astype(float)), start=start, shape=shape)
        waypoints = np.concatenate([waypoints_of(chunk).astype("f4") for chunk in episodes.chunks()])
        strictness = np.full(len(episodes), 1.0 if has_pusher(episodes) else _WITHOUT_PUSHER)
        no_command = np.full((len(episodes), 6), np.nan)
        return cls(no_command, start, shape, waypoints, strictness, jitter_of(episodes))

    @classmethod
    def of_commands(cls, commands: np.ndarray) -> Self:
        """Commands (N, 6), at any object, anywhere."""
        return cls(
            command=commands,
            start=np.full((len(commands), 7), np.nan),
            shape=np.full((len(commands), 3), np.nan),
            waypoints=np.empty((0, WAYPOINTS, 10), "f4"),
            strictness=np.empty(0),
            jitter=np.empty(0),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        arrays = {}
        for field in fields(cls):
            arrays[field.name] = np.concatenate([getattr(part, field.name) for part in parts])
        return cls(**arrays)

    def __len__(self) -> int:
        return len(self.command)

    def __getitem__(self, marked: np.ndarray) -> Self:
        """Those that booleans (N,) mark."""
        logged = marked[~self.is_commanded]
        return type(self)(
            command=self.command[marked],
            start=self.start[marked],
            shape=self.shape[marked],
            waypoints=self.waypoints[logged],
            strictness=self.strictness[logged],
            jitter=self.jitter[logged],
        )

    @property
    def is_commanded(self) -> np.ndarray:
        """(N,), whether each has a command."""
        return ~np.isnan(self.command[:, 0])

    @property
    def known_shape(self) -> np.ndarray:
        """(N, 3); zero for all unless all know theirs."""
        return np.zeros_like(self.shape) if np.isnan(self.shape).any() else self.shape

    @property
    def has_start(self) -> np.ndarray:
        """(N,), whether the object's start is known."""
        return ~np.isnan(self.start[:, 0])


def first_of_each(pushes: Pushes) -> np.ndarray:
    """For each episode (N,) of one dataset, the index of the first that made the same push."""
    if pushes.is_commanded.all():
        return _by_layout(_numbered_commands(pushes.command), pushes)
    return _by_path(pushes)


def are_among(new: Pushes, known: Pushes) -> np.ndarray:
    """For each episode (N,) of one dataset, whether it repeats a known push."""

    def among(first_of: Callable[[Pushes], np.ndarray], others: Pushes) -> np.ndarray:
        if not len(others):
            return np.zeros(len(new), dtype=bool)
        return first_of(Pushes.concatenate([others, new]))[len(others) :] < len(others)

    first_by_path = partial(_by_path, new=len(new))
    if not new.is_commanded.all():
        return among(first_by_path, known[known.has_start])
    by_path = among(first_by_path, known[~known.is_commanded])
    by_command_and_start = among(first_of_each, known[known.is_commanded & known.has_start])
    by_command = among(lambda both: _numbered_commands(both.command), known[~known.has_start])
    return by_path | by_command_and_start | by_command


def _by_path(pushes: Pushes, new: int = 0) -> np.ndarray:
    """For each push (N,), the first with the same path and start.

    The last `new` pushes may show their noise where, among all, they would not stand out.
    """
    first = np.arange(len(pushes))
    paths = _Paths.of(pushes)
    if not len(paths.rows):
        return first
    first_new = int(np.searchsorted(paths.rows, len(pushes) - new)) % len(paths.rows)
    radius = max(noise_radius(paths.keys, _SHARES, _BY_CHANCE, row) for row in {0, first_new})
    tracker_noise = _JITTERS * np.median(pushes.jitter) / _PUSHER
    radius = float(np.clip(tracker_noise, radius, 1))
    first[paths.rows] = paths.rows[clusters(paths.keys, radius)]
    return joined(_by_layout(first, pushes), paths.rows[paths.pieces(radius)])


def _by_layout(first_alike: np.ndarray, pushes: Pushes) -> np.ndarray:
    """For each push (N,), the first whose object starts alike, among those that share its `first_alike` (N,)."""
    first = np.arange(len(pushes))
    rows = np.flatnonzero(np.bincount(first_alike)[first_alike] > 1)
    if len(rows):
        layouts = _layout_keys(pushes.start[rows], pushes.known_shape[rows])
        keys = np.column_stack([_BEYOND_REACH * first_alike[rows], layouts])
        first[rows] = rows[clusters(keys, noise_radius(keys, _SHARES, _BY_CHANCE))]
    return first


def _numbered_commands(commands: np.ndarray) -> np.ndarray:
    """For each of the commands (N, 6), the index of the first that differs from it by rounding alone."""
    distinct, first, which = np.unique(commands, axis=0, return_index=True, return_inverse=True)
    heading = distinct[:, 3]
    keys = np.column_stack([distinct[:, :3], np.cos(heading), np.sin(heading), distinct[:, 4:]])
    alike = clusters(keys, noise_radius(keys, _ROUNDINGS))
    return joined(first[which], np.column_stack([first, first[alike]]))


def _layout_keys(start: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Which object lies where, in units of the tolerances."""
    axes = rotation_of(start)[..., :2].reshape(-1, 6)
    return np.column_stack([start[:, :3] / _START, axes / _START_TURN, shape / _SHAPE])


@dataclass(frozen=True, eq=False)
class _Paths:
    """The pushes in which the pusher goes anywhere."""

    rows: np.ndarray  # (K,), among all the pushes
    waypoints: np.ndarray  # (K, WAYPOINTS, 10)
    strictness: np.ndarray  # (K,)
    shape: np.ndarray  # (K, 3)
    keys: np.ndarray  # (K, D)

    @classmethod
    def of(cls, pushes: Pushes) -> Self:
        commanded = pushes.is_commanded
        waypoints = np.empty((len(pushes), WAYPOINTS, 10), "f4")
        waypoints[~commanded] = pushes.waypoints
        waypoints[commanded] = _planned_waypoints(pushes.command[commanded], pushes.start[commanded])
        strictness = np.ones(len(pushes))
        strictness[~commanded] = pushes.strictness
        shortest = np.where(strictness > 1, _SHORTEST_PIECE, _SHORTEST_PATH)
        rows = np.flatnonzero(length_of(waypoints) > shortest)
        keys = _path_keys(waypoints[rows], strictness[rows])
        return cls(rows, waypoints[rows], strictness[rows], pushes.known_shape[rows], keys)

    def pieces(self, radius: float) -> np.ndarray:
        """Pairs (P, 2) of a path and a longer one that it runs along, as when a dropout has cut a push."""
        lengths = length_of(self.waypoints)
        may_be_piece = (lengths > _SHORTEST_PIECE) & (lengths < _LONGEST_PIECE * lengths.max())
        parts = np.flatnonzero(may_be_piece & (self.strictness == 1))
        if not len(parts):
            return np.empty((0, 2), dtype=int)
        # The positions of pusher and object lead to a few candidates.
        tree = KDTree(self.waypoints[..., :6].reshape(-1, 6), balanced_tree=False)
        farthest = _START + np.percentile(lengths, 99) / WAYPOINTS / 2
        found = []
        for batch in np.array_split(parts, math.ceil(len(parts) / _AT_ONCE)):
            places = self.waypoints[batch][:, [WAYPOINTS // 2] * 2, :6]
            places[:, 1, 3:] = self.waypoints[batch, 0, 3:6]  # along a command's line, the object stays where it began
            _, nearest = tree.query(places, _CANDIDATES, p=np.inf, distance_upper_bound=farthest)
            pairs = np.column_stack([batch.repeat(2 * _CANDIDATES), np.ravel(nearest) // WAYPOINTS])
            pairs = pairs[pairs[:, 1] < len(lengths)]  # the tree marks a missing neighbour by an index past its end
            is_shorter = lengths[pairs[:, 0]] < _LONGEST_PIECE * lengths[pairs[:, 1]]
            found.append(self._running_along(np.unique(pairs[is_shorter], axis=0), radius))
        return np.concatenate(found)

    def _running_along(self, pairs: np.ndarray, radius: float) -> np.ndarray:
        """Those pairs (P, 2) whose first path follows a stretch of the second, with the object lying alike."""
        part, whole = pairs.T
        stretches = stretch_beside(self.waypoints[whole], self.waypoints[part])
        keys = _path_keys(stretches, self.strictness[whole])
        is_along = np.abs(keys - self.keys[part]).max(axis=1) <= min(radius, _PIECE_TOLERANCE)
        pairs = pairs[is_along]
        part, whole = pairs.T
        whole_layouts = _layout_keys(stretches[is_along, 0, 3:], self.shape[whole])
        part_layouts = _layout_keys(self.waypoints[part, 0, 3:], self.shape[part])
        return pairs[np.abs(whole_layouts - part_layouts).max(axis=1) <= _PIECE_TOLERANCE]


def _planned_waypoints(commands: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(N, WAYPOINTS, 10) along the lines of commands (N, 6), with the object held at `start` (N, 7)."""
    heading = np.column_stack([np.cos(commands[:, 3]), np.sin(commands[:, 3]), np.zeros(len(commands))])
    strokes = commands[:, 4:5] * heading
    line = commands[:, None, :3] + np.linspace(0, 1, WAYPOINTS)[:, None] * strokes[:, None]
    return np.dstack([line, start[:, None].repeat(WAYPOINTS, axis=1)])


def _path_keys(waypoints: np.ndarray, strictness: np.ndarray) -> np.ndarray:
    """The pusher's start and its way from there, in units of the tolerances."""
    path = waypoints[..., :3].astype(float)
    length = length_of(path)[:, None]
    tolerance = _PUSHER + _PUSHER_PER_METRE * length * np.linspace(0, 1, WAYPOINTS)
    way = (path - path[:, :1]) / tolerance[..., None]
    way = way[:, _WAYPOINT_STRIDE::_WAYPOINT_STRIDE].reshape(len(path), 3 * (WAYPOINTS // _WAYPOINT_STRIDE))
    size = np.log(tolerance[:, -1]) / _PUSHER_PER_METRE
    return strictness[:, None] * np.column_stack([path[:, 0] / _PUSHER, way, size])

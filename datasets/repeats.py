"""The same push: one notion for folds, for calibration, for what a model has seen, and for merging.

Two episodes repeat one push if the object starts alike, and they have the same command or, where either has none,
the pusher takes the same path. How it turns out is never compared. A piece of a push repeats the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ..core.episodes import Episodes
from ..core.pose import rotation_of
from .neighbours import clusters, has_neighbour, joined, noise_radius
from .paths import WAYPOINTS, has_pusher, length_of, stretch_beside, waypoints_of

# The most by which repeats differ, in metres and radians. The noise that a dataset shows may be a share of that.
_START, _START_TURN = 0.015, 0.3  # of the object, which may be laid out by hand
_PUSHER, _PUSHER_PER_METRE = 0.006, 0.07  # the second is for an error in its heading
_SHAPE = 0.02  # in the logarithms of a polyflap's radius and mass, and in its angle
_SHARES = (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05)
# A command has no noise, but is saved with so many decimals.
_ROUNDINGS = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9)
# Without a pusher there is only the outcome to compare, so only the closest count.
_WITHOUT_PUSHER = 1 / _SHARES[-1]
_SHORTEST_PATH, _SHORTEST_PIECE = 0.002, 0.015  # metres
_WHOLES_TRIED = 16
_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Pushes:
    """What was done in N episodes, without how they turned out. What is unknown is NaN."""

    command: np.ndarray  # (N, 6)
    start: np.ndarray  # (N, 7), the object's pose
    shape: np.ndarray  # (N, 3)
    # Those without a command, in their order:
    waypoints: np.ndarray  # (M, WAYPOINTS, 10)
    strictness: np.ndarray  # (M,), by which their differences are magnified

    @classmethod
    def of(cls, episodes: Episodes) -> Self:
        shape = np.full((len(episodes), 3), np.nan)
        if episodes.shapes is not None:
            shape = episodes.shapes.gather(lambda own: np.array([np.log(own.radius), np.log(own.mass), own.angle]))
        start = episodes.pose[:, 0].astype(float)
        if episodes.command is not None:
            return cls(episodes.command.astype(float), start, shape, np.empty((0, WAYPOINTS, 10), "f4"), np.empty(0))
        waypoints = np.concatenate([waypoints_of(chunk).astype("f4") for chunk in episodes.chunks()])
        strictness = np.full(len(episodes), 1.0 if has_pusher(episodes) else _WITHOUT_PUSHER)
        return cls(np.full((len(episodes), 6), np.nan), start, shape, waypoints, strictness)

    @classmethod
    def of_commands(cls, commands: np.ndarray) -> Self:
        """With any object, anywhere."""
        start, shape = (np.full((len(commands), width), np.nan) for width in (7, 3))
        return cls(commands, start, shape, np.empty((0, WAYPOINTS, 10), "f4"), np.empty(0))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.command)

    def __getitem__(self, marked: np.ndarray) -> Self:
        """Those that booleans (N,) mark."""
        logged = marked[~self.is_commanded]
        per_push = self.command[marked], self.start[marked], self.shape[marked]
        return type(self)(*per_push, self.waypoints[logged], self.strictness[logged])

    @property
    def is_commanded(self) -> np.ndarray:
        return ~np.isnan(self.command[:, 0])

    @property
    def has_start(self) -> np.ndarray:
        return ~np.isnan(self.start[:, 0])


def first_of_each(pushes: Pushes) -> np.ndarray:
    """For each episode (N,) of one dataset, the index of the first that made the same push."""
    first = np.arange(len(pushes))
    if pushes.is_commanded.all():
        commands = _numbered_commands(pushes.command)
        rows = np.flatnonzero(np.bincount(commands)[commands] > 1)
        if len(rows):
            keys = np.column_stack([commands, _layout_keys(pushes.start, pushes.shape)])[rows]
            first[rows] = rows[clusters(keys, noise_radius(keys, None, _SHARES))]
        return first
    paths = _Paths.of(pushes, with_shape=True)
    if len(paths.rows):
        radius = noise_radius(paths.keys, None, _SHARES)
        first[paths.rows] = paths.rows[joined(clusters(paths.keys, radius), paths.pieces_of(paths, radius))]
    return first


def are_among(new: Pushes, known: Pushes) -> np.ndarray:
    """For each episode (N,) of one dataset, whether it repeats a known push."""
    if not new.is_commanded.all():
        return _same_path(new, known[known.has_start])
    by_path = _same_path(new, known[~known.is_commanded])
    return by_path | _same_command(new, known[known.is_commanded])


def _same_command(new: Pushes, known: Pushes) -> np.ndarray:
    numbers = _numbered_commands(np.concatenate([known.command, new.command]))
    known_numbers, new_numbers = np.split(numbers, [len(known)])
    same = np.isin(new_numbers, known_numbers[~known.has_start])
    known_rows = known.has_start & np.isin(known_numbers, new_numbers)
    if known_rows.any():
        with_shape = _have_shapes(new, known[known_rows])
        known_layouts = _layout_keys(known.start[known_rows], with_shape * known.shape[known_rows])
        known_keys = np.column_stack([known_numbers[known_rows], known_layouts])
        new_keys = np.column_stack([new_numbers, _layout_keys(new.start, with_shape * new.shape)])
        same |= has_neighbour(known_keys, new_keys, noise_radius(known_keys, new_keys, _SHARES))
    return same


def _same_path(new: Pushes, known: Pushes) -> np.ndarray:
    same = np.zeros(len(new), dtype=bool)
    if not len(known):
        return same
    new_paths, known_paths = (_Paths.of(each, _have_shapes(new, known)) for each in (new, known))
    if len(new_paths.rows) and len(known_paths.rows):
        radius = noise_radius(known_paths.keys, new_paths.keys, _SHARES)
        same[new_paths.rows] = has_neighbour(known_paths.keys, new_paths.keys, radius)
        same[new_paths.rows[new_paths.pieces_of(known_paths, radius)[:, 0]]] = True
        same[new_paths.rows[known_paths.pieces_of(new_paths, radius)[:, 1]]] = True
    return same


def _have_shapes(*all_pushes: Pushes) -> bool:
    return not any(np.isnan(pushes.shape).any() for pushes in all_pushes)


def _numbered_commands(commands: np.ndarray) -> np.ndarray:
    """One number for all that differ by rounding alone. Other numbers lie beyond any tolerance."""
    distinct, which = np.unique(commands, axis=0, return_inverse=True)
    heading = distinct[:, 3]
    keys = np.column_stack([distinct[:, :3], np.cos(heading), np.sin(heading), distinct[:, 4:]])
    return 3 * clusters(keys, noise_radius(keys, None, _ROUNDINGS))[which]


def _layout_keys(start: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Which object lies where, in units of the tolerances."""
    axes = rotation_of(start)[..., :2].reshape(-1, 6)
    return np.column_stack([start[:, :3] / _START, axes / _START_TURN, np.nan_to_num(shape) / _SHAPE])


@dataclass(frozen=True, eq=False)
class _Paths:
    """The pushes in which the pusher goes anywhere."""

    rows: np.ndarray  # (K,), among all the pushes
    waypoints: np.ndarray  # (K, WAYPOINTS, 10)
    strictness: np.ndarray  # (K,)
    shape: np.ndarray  # (K, 3)
    keys: np.ndarray  # (K, D)

    @classmethod
    def of(cls, pushes: Pushes, with_shape: bool) -> Self:
        commanded = pushes.is_commanded
        waypoints = np.empty((len(pushes), WAYPOINTS, 10), "f4")
        waypoints[~commanded] = pushes.waypoints
        waypoints[commanded] = _planned_waypoints(pushes.command[commanded], pushes.start[commanded])
        strictness = np.ones(len(pushes))
        strictness[~commanded] = pushes.strictness
        rows = np.flatnonzero(length_of(waypoints) > _SHORTEST_PATH)
        kept = waypoints[rows], strictness[rows], with_shape * pushes.shape[rows]
        return cls(rows, *kept, _path_keys(*kept))

    def pieces_of(self, wholes: Self, radius: float) -> np.ndarray:
        """Pairs (P, 2) of one of these and a longer path that it runs along, as when a dropout has cut a push."""
        lengths, whole_lengths = length_of(self.waypoints), length_of(wholes.waypoints)
        parts = np.flatnonzero((lengths > _SHORTEST_PIECE) & (lengths < 0.95 * whole_lengths.max()))
        if not len(parts):
            return np.empty((0, 2), dtype=int)
        # The positions of pusher and object lead to a few candidates.
        tree = KDTree(wholes.waypoints[..., :6].reshape(-1, 6))
        found = []
        for some in np.array_split(parts, -(-len(parts) // _AT_ONCE)):
            nearest = np.asarray(tree.query(self.waypoints[some, WAYPOINTS // 2, :6], 2 * _WHOLES_TRIED)[1])
            pairs = np.column_stack([some.repeat(nearest.shape[1]), nearest.ravel() // WAYPOINTS])
            pairs = np.unique(pairs[pairs[:, 1] < len(whole_lengths)], axis=0)
            part, whole = pairs[lengths[pairs[:, 0]] < 0.95 * whole_lengths[pairs[:, 1]]].T
            stretches = stretch_beside(wholes.waypoints[whole], self.waypoints[part])
            keys = _path_keys(stretches, wholes.strictness[whole], wholes.shape[whole])
            runs_along = np.abs(keys - self.keys[part]).max(axis=1) <= min(radius, 0.5)
            found.append(np.column_stack([part, whole])[runs_along])
        return np.concatenate(found)


def _planned_waypoints(commands: np.ndarray, start: np.ndarray) -> np.ndarray:
    heading = np.column_stack([np.cos(commands[:, 3]), np.sin(commands[:, 3]), np.zeros(len(commands))])
    line = commands[:, None, :3] + np.linspace(0, 1, WAYPOINTS)[:, None] * (commands[:, 4:5] * heading)[:, None]
    return np.dstack([line, start[:, None].repeat(WAYPOINTS, axis=1)])


def _path_keys(waypoints: np.ndarray, strictness: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The pusher's start, its way from there, and the object's start, in units of the tolerances."""
    path = waypoints[..., :3].astype(float)
    length = length_of(path)[:, None]
    tolerance = _PUSHER + _PUSHER_PER_METRE * length * np.linspace(0, 1, WAYPOINTS)
    way = ((path - path[:, :1]) / tolerance[..., None])[:, 3::3].reshape(len(path), 3 * (WAYPOINTS // 3))
    size = np.log(tolerance[:, -1]) / _PUSHER_PER_METRE
    layout = _layout_keys(waypoints[:, 0, 3:].astype(float), shape)
    return strictness[:, None] * np.column_stack([path[:, 0] / _PUSHER, way, size, layout])

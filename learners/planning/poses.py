"""The push that best begins the way to a pose.

A push does the same wherever the polyflap lies, so one batch of rollouts also tells what later pushes can do.
A move is a change of x, y and yaw.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ...core.episodes import Prediction
from ...core.goals import NEAR_ENOUGH
from ...core.outcome import OUTCOMES, TILT_LEAN, lean, topple, vertical_of
from ...core.polyflap import Polyflap
from ...core.pose import rotation_of, wrapped
from ..dynamics.model import Model

_UNITS = np.array([NEAR_ENOUGH[0], NEAR_ENOUGH[0], NEAR_ENOUGH[1]])
# Costs are in these units too.
_PER_PUSH, _PER_LAST_RADIUS, _PER_RADIUS, _PER_FLIP = 0.6, 50.0, 25.0, 20.0
_FIRST_MOVES, _MIDDLE_MOVES = 300, 60
_KEPT, _VARIANTS = 8, 5
_SHORTEST = 0.02


def towards_pose(
    model: Model,
    polyflap: Polyflap,
    pose: np.ndarray,
    candidates: np.ndarray,
    goal: np.ndarray,
    pushes_left: int,
    vary: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Prediction:
    """Rollouts, best first. The candidates are long pushes; `vary` gives commands near others."""
    long = model.predict_pushes(candidates, pose, polyflap)
    assert long.shapes is not None and long.radius is not None
    # Stopping a push early leaves the polyflap about where the longer one carries it past.
    travel = np.linalg.norm(long.pusher_path() - candidates[:, None, :3], axis=-1)
    upright = np.maximum.accumulate(lean(vertical_of(long.pose), vertical_of(pose)), axis=1) < TILT_LEAN
    moves = moves_between(pose, long.pose)
    fresh = np.diff(
        np.linalg.norm(np.diff(moves / _UNITS, axis=1, prepend=0), axis=-1).cumsum(axis=1) // 0.3, prepend=0
    )
    rows, frames = np.nonzero(upright & (fresh > 0) & (travel >= _SHORTEST))
    if lean(vertical_of(pose), vertical_of(goal)) > TILT_LEAN or not len(rows):
        return long[lean(topple(long.shapes, long.pose[:, -1]), vertical_of(goal)).round(1).argsort(kind="stable")]

    outlook = _Outlook(moves[rows, frames], long.radius[rows, frames], moves_between(pose, goal), pushes_left - 1, rng)
    direct = np.linalg.norm((outlook.moves - outlook.wanted) / _UNITS, axis=1).argsort()[: _FIRST_MOVES // 4]
    tried = np.union1d(direct, rng.permutation(len(rows))[:_FIRST_MOVES])
    best = tried[outlook.cost(outlook.moves[tried], outlook.radii[tried]).argsort()]
    commands = candidates[rows[best]]
    commands[:, 4] = travel[rows[best], frames[best]]

    commands = np.vstack([commands[: 2 * _KEPT], vary(commands[:_KEPT].repeat(_VARIANTS, axis=0))])
    exact = model.predict_pushes(commands, pose, polyflap)
    assert exact.radius is not None and exact.probability is not None
    leaning = np.maximum(lean(vertical_of(exact.pose[:, -1]), vertical_of(pose)) - TILT_LEAN / 2, 0)
    risk = _PER_FLIP * (exact.probability[:, OUTCOMES.index("flip")] + leaning)
    return exact[(outlook.cost(moves_between(pose, exact.pose[:, -1]), exact.radius[:, -1]) + risk).argsort()]


class _Outlook:
    """How far the goal still is after a move, allowing for up to two more."""

    def __init__(
        self, moves: np.ndarray, radii: np.ndarray, wanted: np.ndarray, later: int, rng: np.random.Generator
    ) -> None:
        self.moves, self.radii, self.wanted, self._later = moves, radii, wanted, later
        self._last = KDTree(np.column_stack([moves / _UNITS, _PER_LAST_RADIUS * radii]))
        self._middle = rng.permutation(np.flatnonzero(radii <= np.median(radii)))[:_MIDDLE_MOVES]

    def cost(self, moves: np.ndarray, radii: np.ndarray) -> np.ndarray:
        left = _remaining(self.wanted, moves)
        costs = [np.hypot(np.linalg.norm(left / _UNITS, axis=-1), _PER_LAST_RADIUS * radii)]
        if self._later >= 1:
            costs.append(_PER_RADIUS * radii + self._after_one(left))
        if self._later >= 2:
            then = self._after_one(_remaining(left[:, None], self.moves[self._middle]))
            costs.append(_PER_RADIUS * radii + _PER_PUSH + (then + _PER_RADIUS * self.radii[self._middle]).min(axis=1))
        return np.min(costs, axis=0)

    def _after_one(self, wanted: np.ndarray) -> np.ndarray:
        return _PER_PUSH + self._last.query(np.concatenate([wanted / _UNITS, 0 * wanted[..., :1]], axis=-1))[0]


def moves_between(start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    turn = rotation_of(ends) @ rotation_of(start).T
    yaw = np.arctan2(turn[..., 1, 0] - turn[..., 0, 1], turn[..., 0, 0] + turn[..., 1, 1])
    return np.concatenate([(ends - start)[..., :2], yaw[..., None]], axis=-1)


def _remaining(wanted: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The move that is still wanted after another, in axes that have turned with the polyflap."""
    x, y, yaw = np.moveaxis(wanted - moves, -1, 0)
    cos, sin = np.cos(moves[..., 2]), np.sin(moves[..., 2])
    return np.stack([cos * x + sin * y, cos * y - sin * x, wrapped(yaw)], axis=-1)

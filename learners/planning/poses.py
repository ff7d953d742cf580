"""The push that best begins the way to a pose.

A push does the same wherever the object lies, so one batch of rollouts also tells what later pushes can do.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...core.episodes import Prediction
from ...core.goals import NEAR_ENOUGH
from ...core.outcome import OUTCOMES, TILT_LEAN, lean, lean_of, topple, vertical_of
from ...core.pushing.state import SceneState
from ..dynamics.model import Model
from .moves import moves_between, remaining_move

# Moves are compared, and costs are counted, in units of the goal's tolerance.
_TOLERANCES = np.array([NEAR_ENOUGH[0], NEAR_ENOUGH[0], NEAR_ENOUGH[1]])
_PUSH_COST = 0.6  # for each later push
_LAST_RADIUS_COST = 50.0  # per metre of the last push's uncertainty radius
_RADIUS_COST = 25.0  # the same for an earlier push, whose error a later one can mend
_WIDEST_RADIUS = 0.04  # m; any wider is no worse
_FLIP_COST = 20.0  # per unit of a flip's probability, and per radian of lean

_MOVE_SPACING = 0.3  # tolerances, between the moves that are taken from one rollout
_MIN_LENGTH = 0.02  # m, of a push
_RANDOM_FIRST_MOVES = 300
_DIRECT_FIRST_MOVES = 75  # those that end nearest the goal
_MIDDLE_MOVES = 60  # tried as the second of three pushes
_FINALISTS = 16  # rolled out again at their true length
_VARIED_FINALISTS = 8
_VARIANTS = 5  # of each of those


class _Moves(NamedTuple):
    """What M pushes are predicted to do."""

    commands: np.ndarray  # (M, 6)
    moves: np.ndarray  # (M, 3)
    radii: np.ndarray  # (M,), the uncertainty in metres


def towards_pose(
    model: Model,
    state: SceneState,
    candidates: np.ndarray,
    goal: np.ndarray,
    pushes_left: int,
    vary: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Prediction:
    """The rollouts of the pushes that best begin the way to a goal, best first.

    Args:
        model: one that predicts commands.
        state: the object as it lies.
        candidates: commands (N, 6) of long pushes, which may be cut short.
        goal: (7,), where it should lie.
        pushes_left: with this one.
        vary: gives a command near each of some commands (K, 6).
        rng: for the moves that are tried.
    """
    shape = state.shape
    pose = state.pose
    long_pushes = model.predict_from(state, candidates)
    known = _moves_along(long_pushes, candidates, state)
    must_topple = lean(vertical_of(pose), vertical_of(goal)) > TILT_LEAN
    if must_topple or not len(known.moves):
        return _by_resting_side(long_pushes, goal)

    wanted = moves_between(shape, pose, goal)
    lookahead = _Lookahead(known, wanted, pushes_left - 1, rng)
    direct = np.linalg.norm((known.moves - wanted) / _TOLERANCES, axis=1).argsort()[:_DIRECT_FIRST_MOVES]
    tried = np.union1d(direct, rng.permutation(len(known.moves))[:_RANDOM_FIRST_MOVES])
    best = known.commands[tried[lookahead.cost(known.moves[tried], known.radii[tried]).argsort()]]

    variants = vary(best[:_VARIED_FINALISTS].repeat(_VARIANTS, axis=0))
    finalists = model.predict_from(state, np.vstack([best[:_FINALISTS], variants]))
    final_poses = finalists.pose[:, -1]
    excess_lean = np.maximum(lean(vertical_of(final_poses), vertical_of(pose)) - TILT_LEAN / 2, 0)
    flips = 0 if finalists.probability is None else finalists.probability[:, OUTCOMES.index("flip")]
    risk = _FLIP_COST * (flips + excess_lean)
    cost = lookahead.cost(moves_between(shape, pose, final_poses), _radii(finalists)[:, -1])
    return finalists[(cost + risk).argsort()]


def _moves_along(long_pushes: Prediction, candidates: np.ndarray, state: SceneState) -> _Moves:
    """The candidates cut short, at frames where the object has moved on and has not yet tilted.

    Stopping a push early leaves the object about where the longer one carries it past.
    """
    travel = np.linalg.norm(long_pushes.pusher_path() - candidates[:, None, :3], axis=-1)
    largest_lean = np.maximum.accumulate(lean(vertical_of(long_pushes.pose), vertical_of(state.pose)), axis=1)
    moves = moves_between(state.shape, state.pose, long_pushes.pose)
    path_length = np.linalg.norm(np.diff(moves / _TOLERANCES, axis=1, prepend=0), axis=-1).cumsum(axis=1)
    has_moved_on = np.diff(path_length // _MOVE_SPACING, prepend=0) > 0

    rows, frames = np.nonzero((largest_lean < TILT_LEAN) & has_moved_on & (travel >= _MIN_LENGTH))
    commands = candidates[rows]
    commands[:, 4] = travel[rows, frames]
    return _Moves(commands, moves[rows, frames], _radii(long_pushes)[rows, frames])


def _radii(predicted: Prediction) -> np.ndarray:
    """(N, F). Where a model gives none, or only wide ones, they are all alike and the rollouts decide."""
    if predicted.radius is None:
        return np.zeros(predicted.time.shape)
    return np.minimum(predicted.radius, _WIDEST_RADIUS)


def _by_resting_side(pushes: Prediction, goal: np.ndarray) -> Prediction:
    """Those first after which the object comes to rest the same way up as at the goal."""
    assert pushes.shapes is not None
    at_rest = topple(pushes.shapes, pushes.pose[:, -1])
    lean_from_goal = lean_of(pushes.shapes, at_rest[:, None], vertical_of(goal))[:, 0]
    return pushes[lean_from_goal.round(1).argsort(kind="stable")]


class _Lookahead:
    """The cost that is left after a move, when up to two of the `known` moves may follow on the way to `wanted`."""

    def __init__(self, known: _Moves, wanted: np.ndarray, later_pushes: int, rng: np.random.Generator) -> None:
        self._wanted = wanted
        self._later_pushes = later_pushes
        # With the uncertainty as a fourth axis, the distance to a last move is its cost.
        self._last_moves = KDTree(np.column_stack([known.moves / _TOLERANCES, _LAST_RADIUS_COST * known.radii]))
        surer_half = np.flatnonzero(known.radii <= np.median(known.radii))
        middle = rng.permutation(surer_half)[:_MIDDLE_MOVES]
        self._middle_moves = known.moves[middle]
        self._middle_radii = known.radii[middle]

    def cost(self, moves: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """The least cost (K,) of a plan that begins with each of the moves (K, 3), of uncertainty `radii` (K,)."""
        after_first = remaining_move(self._wanted, moves)
        costs = [np.hypot(np.linalg.norm(after_first / _TOLERANCES, axis=-1), _LAST_RADIUS_COST * radii)]
        if self._later_pushes >= 1:
            costs.append(_RADIUS_COST * radii + self._last_push_cost(after_first))
        if self._later_pushes >= 2:
            after_middle = remaining_move(after_first[:, None], self._middle_moves)
            by_middle_move = self._last_push_cost(after_middle) + _RADIUS_COST * self._middle_radii
            costs.append(_RADIUS_COST * radii + _PUSH_COST + by_middle_move.min(axis=1))
        return np.min(costs, axis=0)

    def _last_push_cost(self, wanted: np.ndarray) -> np.ndarray:
        no_uncertainty = np.zeros_like(wanted[..., :1])
        distances, _ = self._last_moves.query(np.concatenate([wanted / _TOLERANCES, no_uncertainty], axis=-1))
        return _PUSH_COST + np.asarray(distances)

"""Finding postures from nothing."""

from contextlib import suppress

import numpy as np

from ..core.errors import UnreachableError
from .arm import Arm
from .line_following import solve

_GUESSES = 24
_SPREADS = 0.1, 0.5  # of the first and the last guess about the joints' middles, as shares of their ranges
_DISTINCT = 0.5  # radians by which some joint of two postures must differ
_SAMPLED_POSTURES = 1000
_FULL_TURN = 2 * np.pi - 0.01  # radians, less what a URDF's rounding of π may take
_LEAST_LEAN = 0.1  # of the reach
_WIDE_TURN = 1.5 * np.pi  # radians, with which the first joint serves a scene at its side as well


def postures_at(arm: Arm, tip: np.ndarray) -> list[np.ndarray]:
    """Distinct joint angles that point the arm's end straight down at `tip` (3,), the farthest from the limits first.

    The last joint counts neither for that order nor for being distinct, since it may only roll the finger.
    """
    middle = (arm.lower + arm.upper) / 2
    span = np.minimum(arm.upper - arm.lower, 2 * np.pi)
    directions = np.random.default_rng(0).uniform(-1, 1, (_GUESSES, len(span)))
    spreads = np.linspace(*_SPREADS, _GUESSES)[:, None] * directions
    found = []
    for guess in middle + span * spreads:
        with suppress(UnreachableError):
            posture = solve(arm, tip, guess)
            is_above_table = arm.frames(posture)[:, 2, 3].min() >= 0
            if is_above_table:
                found.append(posture)
    found.sort(key=lambda posture: np.abs((posture - middle) / span)[:-1].sum())
    distinct = []
    for index, posture in enumerate(found):
        if all(np.abs(posture - better)[:-1].max() > _DISTINCT for better in found[:index]):
            distinct.append(posture)
    return distinct


def forward_of(arm: Arm) -> np.ndarray:
    """The way (x, y) that it faces: along the axis of its base to which its tip leans over all postures.

    Without a lean that is the base's x. An arm that turns right round faces the world's x.
    """
    span = arm.upper[0] - arm.lower[0]
    if span >= _FULL_TURN:
        return np.array([1.0, 0.0])
    heading = np.arctan2(arm.base_x[1], arm.base_x[0]) if abs(arm.base_x[2]) < 0.5 else 0.0
    base_axes = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])

    postures = np.random.default_rng(0).uniform(arm.lower, arm.upper, (_SAMPLED_POSTURES, len(arm.lower)))
    postures[:, 0] = (arm.lower[0] + arm.upper[0]) / 2
    frames = arm.frames_along(postures)
    lean = frames[:, -1, :2, 3].mean(axis=0) - arm.origins[0, :2, 3]
    # The arm bends at right angles to its shoulder's axis. A lean along that axis is only the shoulder's offset.
    shoulder = frames[0, 1, :2, :3] @ arm.axes[1]
    lean = base_axes @ (lean - (lean @ shoulder) * shoulder)
    if np.abs(lean).max() >= _LEAST_LEAN * arm.reach:
        axis = np.abs(lean).argmax()
        return np.sign(lean[axis]) * base_axes[axis]
    return base_axes[0 if span >= _WIDE_TURN else np.abs(base_axes @ shoulder).argmin()]

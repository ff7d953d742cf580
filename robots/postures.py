"""Finding postures from nothing."""

from contextlib import suppress

import numpy as np

from ..core.errors import UnreachableError
from .arm import Arm
from .line_following import solve

_GUESSES = 24


def postures_at(arm: Arm, tip: np.ndarray) -> list[np.ndarray]:
    """Different joint angles that point the arm's end straight down at `tip`, the farthest from the limits first."""
    middle, span, found = (arm.lower + arm.upper) / 2, np.minimum(arm.upper - arm.lower, 2 * np.pi), []
    spreads = np.linspace(0.1, 0.5, _GUESSES)[:, None] * np.random.default_rng(0).uniform(-1, 1, (_GUESSES, len(span)))
    for guess in middle + span * spreads:
        with suppress(UnreachableError):
            posture = solve(arm, tip, guess)
            if arm.frames(posture)[:, 2, 3].min() >= 0:
                found.append(posture)
    found.sort(key=lambda posture: np.abs((posture - middle) / span)[:-1].sum())
    # The last joint may only roll the finger.
    return [a for index, a in enumerate(found) if all(np.abs(a - b)[:-1].max() > 0.5 for b in found[:index])]


def forward_of(arm: Arm) -> np.ndarray:
    """The way (x, y) that it faces: along the axis to which its tip leans over all postures, or else +x."""
    angles = np.random.default_rng(0).uniform(arm.lower, arm.upper, (1000, len(arm.lower)))
    angles[:, 0] = (arm.lower[0] + arm.upper[0]) / 2
    lean = np.mean([arm.frames(each)[-1, :2, 3] for each in angles], axis=0) - arm.origins[0, :2, 3]
    if arm.upper[0] - arm.lower[0] >= 2 * np.pi - 0.01 or np.abs(lean).max() < 0.1 * arm.reach:
        return np.array([1.0, 0.0])
    return np.sign(lean) * (np.arange(2) == np.abs(lean).argmax()) + 0.0

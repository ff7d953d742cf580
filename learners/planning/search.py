"""The model's best pushes for a goal of either kind."""

from functools import partial

import numpy as np

from ...core.episodes import Prediction
from ...core.goals import Goal
from ...core.pushing.actions import Strokes, vary_commands
from ...core.pushing.state import SceneState
from ..dynamics.model import Model
from .outcomes import towards_outcome
from .poses import towards_pose

_LOW_PUSH_EXPONENT = 6  # of a uniform draw, which gives a candidate's height


def search_pushes(
    model: Model,
    state: SceneState,
    strokes: Strokes,
    candidates: np.ndarray,
    *,
    goal: Goal,
    goal_pose: np.ndarray,
    pushes_left: int,
    rng: np.random.Generator,
) -> Prediction:
    """The predictions of the pushes that it would make, best first.

    Args:
        model: one that predicts commands.
        state: the object as it lies.
        strokes: the lengths and durations that the arm can push.
        candidates: random commands (N, 6) to begin with.
        goal: an outcome, or "pose".
        goal_pose: (7,), for that goal.
        pushes_left: with this one.
        rng: for the search.
    """
    candidates = candidates.copy()
    if goal in ("flip", "pose"):
        candidates[:, 4] = strokes.lengths[1]  # few short pushes flip, and a long one shows what shorter ones do
    if goal != "pose":
        return towards_outcome(model, state, candidates, goal)
    # Low pushes seldom tip it, so most candidates are low.
    ring = state.ring
    lowest, highest = ring.heights
    candidates[:, 2] = lowest + (highest - lowest) * rng.random(len(candidates)) ** _LOW_PUSH_EXPONENT
    vary = partial(vary_commands, ring=ring, strokes=strokes, rng=rng)
    return towards_pose(model, state, candidates, goal_pose, pushes_left, vary, rng)

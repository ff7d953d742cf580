"""The push that is likeliest to have an outcome."""

import numpy as np

from ...core.episodes import Prediction
from ...core.outcome import OUTCOMES
from ...core.polyflap import Polyflap
from ..dynamics.model import Model

_FINALISTS = 8
# Each finalist is tried a little aside, higher and lower: in x, y, z and heading.
_NUDGES = np.pad(np.vstack([sign * np.diag([0.006, 0.006, 0.006, 0.07]) for sign in (-1, 1)]), ((0, 0), (0, 2)))


def towards_outcome(
    model: Model, polyflap: Polyflap, pose: np.ndarray, candidates: np.ndarray, outcome: str
) -> Prediction:
    """The rollouts of the candidate commands, best first.

    The best of many predictions is often a lucky error, so the winner is the one whose neighbours work too.
    """

    def merit(predicted: Prediction) -> np.ndarray:
        # The rollout counts too, since probabilities say little after few pushes, or on unfamiliar shapes.
        return np.asarray(predicted.probability)[:, OUTCOMES.index(outcome)] + (predicted.outcome == outcome) / 2

    predicted = model.predict_pushes(candidates, pose, polyflap)
    order = np.argsort(-merit(predicted), kind="stable")
    finalists = order[:_FINALISTS]
    nudged = model.predict_pushes((candidates[finalists, None] + _NUDGES).reshape(-1, 6), pose, polyflap)
    around = merit(nudged).reshape(len(finalists), -1).mean(axis=1) + merit(predicted)[finalists] / 2
    return predicted[np.r_[finalists[np.argsort(-around, kind="stable")], order[_FINALISTS:]]]

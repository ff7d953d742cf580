"""The push that is likeliest to have an outcome."""

import numpy as np

from ...core.episodes import Prediction
from ...core.outcome import OUTCOMES
from ...core.pushing.state import SceneState
from ..dynamics.contact import first_contact
from ..dynamics.model import Model

_FINALISTS = 8
# Each finalist is tried again with its x, y and z (m) and its heading (rad) changed, one at a time and both ways.
_NUDGE_SIZES = np.diag([0.006, 0.006, 0.006, 0.07, 0, 0])[:4]
_NUDGES = np.vstack([-_NUDGE_SIZES, _NUDGE_SIZES])
_ROLLOUT_BONUS = 0.5  # added to the probability, where the rollout itself has the outcome
_FIRM_TOUCH = 0.002  # m, by which the finger's line passes into the object
_FINALIST_WEIGHT = 0.5  # of a finalist's score, beside the mean score of its neighbours


def towards_outcome(model: Model, state: SceneState, candidates: np.ndarray, outcome: str) -> Prediction:
    """The rollouts of the candidates, best first.

    The best of many predictions is often a lucky error, so the winner is the one whose neighbours work too.

    Args:
        model: one that predicts commands.
        state: the object as it lies.
        candidates: commands (N, 6).
        outcome: one of OUTCOMES.
    """
    predicted = model.predict_from(state, candidates)
    scores = _scores(predicted, outcome)
    order = np.argsort(-scores, kind="stable")
    finalists = order[:_FINALISTS]

    neighbours = (candidates[finalists, None] + _NUDGES).reshape(-1, 6)
    neighbour_scores = _scores(model.predict_from(state, neighbours), outcome).reshape(len(finalists), -1)
    robust_scores = neighbour_scores.mean(axis=1) + _FINALIST_WEIGHT * scores[finalists]
    order[:_FINALISTS] = finalists[np.argsort(-robust_scores, kind="stable")]
    return predicted[order]


def _scores(predicted: Prediction, outcome: str) -> np.ndarray:
    probability = 0 if predicted.probability is None else predicted.probability[:, OUTCOMES.index(outcome)]
    # The rollout counts too, since probabilities say little after few pushes, or out of distribution.
    scores = probability + _ROLLOUT_BONUS * (predicted.outcome == outcome)
    if outcome == "slide":  # a graze is sure not to tip it, but a little noise makes it a miss
        scores = scores * (first_contact(predicted).least_clearance < -_FIRM_TOUCH)
    return scores

"""What a rollout shows of its own reliability. `certainty.py` reads these features.

In the shapes, N counts the episodes, F their frames, and M the ensemble's predictions: each member's of the push
and of its mirror image.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ....core.episodes import Episodes
from ....core.objects.batches import pose_error
from ....core.outcome import FLIP_LEAN, SLIDE_DISTANCE, TILT_LEAN, one_hot
from ..motion import Body
from .rollout import MemberPrediction

LENGTH_FLOOR = 0.0002  # metres, added to a length before its logarithm is taken
_TYPICAL_LENGTH = 0.005  # metres
_GRAZE_WIDTH = 0.003  # metres; a line that misses or enters the object by less only grazes it
_RATIO_FLOOR = 0.03  # added to a ratio before its logarithm is taken
_VOTE_SHARPNESS = 4
_RISK_FRAME_STRIDE = 10


class UncertaintyFeatures(NamedTuple):
    """The inputs of the three models of uncertainty. Without a shape, the last two have no columns."""

    for_radius: np.ndarray  # (N, F, 5): three log lengths, whether the finger has come near, and whether it grazes
    for_outcome: np.ndarray  # (N, 21), of which the first four are the predicted outcome, one-hot
    for_risk: np.ndarray  # (N, R), where R grows with M and F

    @staticmethod
    def of(predicted: Episodes, members: list[MemberPrediction]) -> "UncertaintyFeatures":
        """The features of the ensemble's rollouts `predicted`, which are the median of the M `members`."""
        motions = np.array([member.motion for member in members])  # (M, N, F, 6)
        disagreement = np.linalg.norm(motions - np.median(motions, axis=0), axis=-1)  # (M, N, F)
        predicted_errors = np.array([member.predicted_error for member in members])  # (M, N, F)
        distance_moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])

        lengths = np.dstack([disagreement.mean(axis=0), predicted_errors.mean(axis=0), distance_moved])
        log_lengths = np.log((lengths + LENGTH_FLOOR) / _TYPICAL_LENGTH)  # (N, F, 3)
        has_come_near = members[0].step_of_frame >= 0
        grazes = np.exp(-np.square(members[0].clearance / _GRAZE_WIDTH))
        for_radius = np.dstack([log_lengths, has_come_near, grazes[:, None] * has_come_near])
        if predicted.outcome is None:
            no_columns = np.empty((len(predicted), 0))
            return UncertaintyFeatures(for_radius, no_columns, no_columns)

        object_radius = Body.of(predicted.shapes).radius
        predicted_outcome = one_hot(predicted.outcome)
        # The mean of the log disagreement and the log predicted error, at the last frame.
        final_uncertainty = log_lengths[:, -1, :2].mean(axis=1, keepdims=True)
        margins = _outcome_margins(motions, object_radius)
        for_outcome = np.column_stack(
            [
                predicted_outcome,
                predicted_outcome * final_uncertainty,
                expit(_VOTE_SHARPNESS * margins).mean(axis=0),  # the share of the members past each threshold
                margins.mean(axis=0) / 2,
                for_radius[:, -1],
            ]
        )
        for_risk = np.column_stack(
            [
                for_outcome,
                _sorted_final_logs(disagreement),
                _sorted_final_logs(predicted_errors),
                object_radius[:, 0],
                predicted.pusher_path()[:, 0, 2],  # the push's height
                predicted.pusher_travel()[:, -1],  # and its length
                log_lengths[:, ::_RISK_FRAME_STRIDE].reshape(len(predicted), -1),
                np.abs(np.median(motions[:, :, -1], axis=0)),  # the final motion
            ]
        )
        return UncertaintyFeatures(for_radius, for_outcome, for_risk)


def _outcome_margins(motions: np.ndarray, object_radius: np.ndarray) -> np.ndarray:
    """(M, N, 4): log(value / threshold) for the thresholds that part the outcomes, so positive past a threshold."""
    lean = _lean(motions[..., 3:] / object_radius)
    largest_lean = lean.max(axis=-1)
    final_distance = np.linalg.norm(motions[:, :, -1], axis=-1)
    ratios = [
        lean[..., -1] / FLIP_LEAN,
        largest_lean / FLIP_LEAN,
        largest_lean / TILT_LEAN,
        final_distance / SLIDE_DISTANCE,
    ]
    return np.log(np.dstack(ratios) + _RATIO_FLOOR)


def _lean(turn: np.ndarray) -> np.ndarray:
    """The angle by which rotation vectors θ (..., 3) tip the vertical, in radians.

    sin(lean / 2) = sin(|θ| / 2) |θ_xy| / |θ|, which is written with sinc so that it also holds at θ = 0.
    """
    half_angle = np.linalg.norm(turn, axis=-1) / 2
    sine = np.linalg.norm(turn[..., :2], axis=-1) / 2 * np.abs(np.sinc(half_angle / np.pi))
    return 2 * np.arcsin(np.minimum(sine, 1))


def _sorted_final_logs(lengths: np.ndarray) -> np.ndarray:
    """(N, M) from lengths (M, N, F). They are sorted, since the members' order means nothing."""
    return np.log(np.sort(lengths[..., -1].T) + LENGTH_FLOOR)

"""How far predictions lie from the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.episodes import Episodes, Prediction
from ..core.objects.batches import pose_error, separation
from ..core.outcome import OUTCOMES, predicted_outcomes
from ..datasets.features import POSE_FEATURES, SSE_LENGTH, Normaliser, frame_features, sse_units
from .schema import Summary


def error_mm(truth: Episodes, predicted: Episodes) -> np.ndarray:
    """The error (N, F) in millimetres: of the corners or, where the shape is unknown, of the position."""
    return 1000 * pose_error(truth.shapes, truth.pose, predicted.pose)


def energy_mm(truth: Episodes, predicted: Episodes) -> np.ndarray:
    """The energy score (N,) of the final pose: E d(X, y) − ½ E d(X, X′), for independent samples X and X′.

    It is least for the true distribution. Without samples, it is the final error.
    """
    samples = predicted.samples if isinstance(predicted, Prediction) else None
    finals = predicted.pose[:, -1:] if samples is None else samples[:, :, -1]
    count = finals.shape[1]
    from_truth = pose_error(truth.shapes, truth.pose[:, -1:], finals).mean(axis=1)
    first, second = np.triu_indices(count, 1)
    apart = pose_error(truth.shapes, finals[:, first], finals[:, second]).mean(axis=1) if count > 1 else 0
    return 1000 * (from_truth - apart / 2)


def score_episodes(truth: Episodes, predicted: Episodes, mode: str, normaliser: Normaliser) -> dict[str, np.ndarray]:
    """The values (N,) of each metric. Frame 0 is given, so it is not scored.

    Args:
        truth: N episodes.
        predicted: the same ones. Joints are scored if they are predicted.
        mode: "rollout", which is scored on its last frame too, or "next".
        normaliser: of the frames' features in the training data, which gives the MSE its units.
    """
    errors = {}
    if truth.shapes is not None:
        errors["error_mm"] = error_mm(truth, predicted)
    distance, angle = separation(truth.shapes, truth.pose, predicted.pose)
    errors["position_mm"] = 1000 * distance
    errors["angle_deg"] = np.degrees(angle)

    scores = {}
    if mode == "rollout":
        scores |= {f"final_{name}": values[:, -1] for name, values in errors.items()}
        scores["energy_mm"] = energy_mm(truth, predicted)
        if truth.shapes is not None and truth.outcome is not None:
            is_right = predicted_outcomes(truth.shapes, predicted.pose) == truth.outcome
            scores["outcome_accuracy"] = is_right.astype(float)
    if truth.are_endpoints:
        return scores
    scores |= {f"mean_{name}": values[:, 1:].mean(axis=1) for name, values in errors.items()}

    if truth.shapes is not None:
        predicted = replace(predicted, pose=truth.shapes.spun_towards(predicted.pose, truth.pose))
    predicted_features = frame_features(predicted, "all")
    count = predicted_features.shape[-1]
    residuals = predicted_features - frame_features(truth, "all")[..., :count]
    standardised = residuals / normaliser.deviation[:count]
    scores["mse"] = np.square(standardised[:, 1:]).mean(axis=(1, 2))

    # The paper's SSE is ½ Σ e², over the frames and over errors that are scaled by their ranges.
    position_errors = errors["position_mm"] / (1000 * SSE_LENGTH)
    angle_errors = errors["angle_deg"] / 180
    joint_errors = residuals[..., POSE_FEATURES:] / sse_units(truth, "all")[POSE_FEATURES:count]
    scaled = np.dstack([position_errors, angle_errors, joint_errors])
    scores["sse"] = np.square(scaled[:, 1:]).sum(axis=(1, 2)) / 2
    return scores


def has_outcomes(episodes: Episodes) -> bool:
    """Whether predictions of these episodes can be scored on their outcomes."""
    return episodes.outcome is not None and episodes.shapes is not None


def summarise(values: np.ndarray, groups: np.ndarray, folds: np.ndarray) -> Summary:
    """The mean of values (N,), with a standard error that is clustered by their `groups` (N,).

    With G groups, whose residuals from the mean sum to r_g, that is √(G / (G − 1) Σ r_g²) / N.
    """
    group_residuals = pd.Series(values - values.mean()).groupby(groups).sum().to_numpy()
    count = len(group_residuals)
    standard_error = None
    if count > 1:
        standard_error = float(np.sqrt(np.square(group_residuals).sum() * count / (count - 1)) / len(values))
    by_fold = pd.Series(values).groupby(folds).mean().tolist()
    return Summary(mean=float(values.mean()), standard_error=standard_error, by_fold=by_fold)


def confusion(true: np.ndarray, predicted: np.ndarray) -> list[list[int]]:
    """Counts, with a row for each true outcome and a column for each predicted one."""
    return [[int(((true == row) & (predicted == column)).sum()) for column in OUTCOMES] for row in OUTCOMES]

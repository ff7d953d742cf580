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


def score_episodes(
    truth: Episodes, predicted: Episodes, mode: str, normaliser: Normaliser, known_errors: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The values (N,) of each metric. Frame 0 is given, so it is not scored.

    Args:
        truth: N episodes.
        predicted: the same ones. Joints are scored if they are predicted.
        mode: "rollout", which is scored on its last frame too, or "next".
        normaliser: of the frames' features in the training data, which gives the MSE its units.
        known_errors: their `error_mm`, to spare computing it again.
    """
    errors = {}
    if truth.shapes is not None:
        errors["error_mm"] = error_mm(truth, predicted) if known_errors is None else known_errors
    distance, angle = separation(truth.shapes, truth.pose, predicted.pose)
    errors["position_mm"] = 1000 * distance
    errors["angle_deg"] = np.degrees(angle)

    scores = {}
    if mode == "rollout":
        scores |= {f"final_{name}": values[:, -1].copy() for name, values in errors.items()}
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


def summarise(values: np.ndarray, groups: np.ndarray, folds: np.ndarray) -> Summary:
    """Of values (N,), or (seeds, N). The standard error is that of the mean over the seeds, by the `groups` (N,)."""
    by_seed = np.atleast_2d(values)
    values = by_seed.mean(axis=0)
    variance = clustered_variance(values, groups)
    summary = Summary(
        mean=float(values.mean()),
        standard_error=None if variance is None else variance**0.5,
        by_fold=(np.bincount(folds, values) / np.bincount(folds)).tolist(),
    )
    if len(by_seed) > 1:
        summary["by_seed"] = by_seed.mean(axis=1).tolist()
        summary["seed_deviation"] = float(by_seed.mean(axis=1).std(ddof=1))
    return summary


def clustered_variance(values: np.ndarray, clusters: np.ndarray) -> float | None:
    """Of the mean of values (N,), where only the `clusters` (N,) are independent. None if there is but one.

    With G clusters, whose residuals from the mean sum to r_g, it is G / (G − 1) Σ r_g² / N².
    """
    residuals = np.bincount(pd.factorize(clusters)[0], values - values.mean())
    count = len(residuals)
    return float(np.square(residuals).sum() * count / (count - 1) / len(values) ** 2) if count > 1 else None


def confusion(true: np.ndarray, predicted: np.ndarray) -> list[list[int]]:
    """Counts, with a row for each true outcome and a column for each predicted one."""
    return [[int(((true == row) & (predicted == column)).sum()) for column in OUTCOMES] for row in OUTCOMES]

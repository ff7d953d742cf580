"""How far predictions lie from the truth."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES, predicted_outcomes
from ..core.pose import angle_between
from ..core.shapes import pose_error
from ..datasets.features import POSE_FEATURES, SSE_LENGTH, Normaliser, frame_features, sse_units


def error_mm(truth: Episodes, predicted: Episodes) -> np.ndarray:
    return 1000 * pose_error(truth.shapes, truth.pose, predicted.pose)


def score_episodes(truth: Episodes, predicted: Episodes, mode: str, normaliser: Normaliser) -> dict[str, np.ndarray]:
    """Each metric, for each episode. Frame 0 is given, so it is not scored; joints are where predicted."""
    errors = {} if truth.shapes is None else {"error_mm": error_mm(truth, predicted)}
    errors["position_mm"] = 1000 * np.linalg.norm(truth.pose[..., :3] - predicted.pose[..., :3], axis=-1)
    errors["angle_deg"] = np.degrees(angle_between(truth.pose, predicted.pose))
    scores = {f"final_{name}": values[:, -1] for name, values in errors.items() if mode == "rollout"}
    if mode == "rollout" and has_outcomes(truth):
        assert truth.shapes is not None
        scores["outcome_accuracy"] = (predicted_outcomes(truth.shapes, predicted.pose) == truth.outcome).astype(float)
    if truth.are_endpoints:
        return scores
    scores |= {f"mean_{name}": values[:, 1:].mean(axis=1) for name, values in errors.items()}

    guessed = frame_features(predicted, "all")
    count = guessed.shape[-1]
    true = frame_features(truth, "all")[..., :count]
    deviations = (guessed - true) / normaliser.deviation[:count]
    scores["mse"] = np.square(deviations[:, 1:]).mean(axis=(1, 2))

    joint_errors = (guessed - true)[..., POSE_FEATURES:] / sse_units(truth, "all")[POSE_FEATURES:count]
    scaled = [errors["position_mm"] / (1000 * SSE_LENGTH), errors["angle_deg"] / 180, joint_errors]
    scores["sse"] = np.square(np.dstack(scaled)[:, 1:]).sum(axis=(1, 2)) / 2
    return scores


def has_outcomes(episodes: Episodes) -> bool:
    return episodes.outcome is not None and episodes.shapes is not None


def summarise(values: np.ndarray, groups: np.ndarray, folds: np.ndarray) -> dict[str, Any]:
    """The mean over episodes, with a standard error that takes groups as the independent units."""
    departures = pd.Series(values - values.mean()).groupby(groups).sum().to_numpy()
    count = len(departures)
    spread = np.sqrt(np.square(departures).sum() * count / (count - 1)) / len(values) if count > 1 else None
    return {
        "mean": float(values.mean()),
        "standard_error": None if spread is None else float(spread),
        "by_fold": pd.Series(values).groupby(folds).mean().tolist(),
    }


def confusion(true: np.ndarray, predicted: np.ndarray) -> list[list[int]]:
    """Counts, with a row for each true outcome and a column for each predicted one."""
    return [[int(((true == row) & (predicted == column)).sum()) for column in OUTCOMES] for row in OUTCOMES]

"""A user's own predictor in a cross-validation. It is shown only what our models are shown."""

import copy
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.episodes import Episodes, Prediction
from ...core.errors import AffordlabError
from ...core.outcome import predicted_outcomes
from ...core.pose import without_sign_flips
from ...core.predictor import Predictor
from ...datasets.columns import from_table, to_table
from ...datasets.shards import read_shard, write_shard

_LONGEST_SETTING = 200  # characters


def settings_of_predictor(predictor: Predictor) -> dict[str, Any]:
    """Its public attributes before it is fitted: numbers and text as they are, and all else in short."""
    settings = {}
    for name, value in getattr(predictor, "__dict__", {}).items():
        value = value.item() if isinstance(value, np.generic) else value
        is_plain = isinstance(value, int | str | None) or (isinstance(value, float) and math.isfinite(value))
        if not name.startswith("_"):
            settings[name] = value if is_plain else re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))[:_LONGEST_SETTING]
    return settings


def predict_fold(original: Predictor, training: Episodes, test: Episodes) -> dict[str, Episodes]:
    """What a fresh copy predicts in each mode."""
    predictor: Any = copy.deepcopy(original)
    predictor.fit(training)
    poses = {"rollout": _checked(predictor.roll_out(copy.deepcopy(test.opening())), test.pose.shape, "roll_out")}
    poses["rollout"][:, 0] = test.pose[:, 0]  # it is given, and never scored
    if hasattr(predictor, "predict_next") and not test.are_endpoints:
        answers = (predictor.predict_next(_before(test, frame), frame) for frame in range(1, test.frames))
        later = [_checked(answer, (len(test), 7), "predict_next") for answer in answers]
        poses["next"] = np.stack([test.pose[:, 0], *later], axis=1)
    bare = replace(test.opening(), tip=None, joint_pos=None, joint_vel=None)
    return {mode: replace(bare, pose=without_sign_flips(pose)) for mode, pose in poses.items()}


def save_predictions(predictions: dict[str, Episodes], folder: Path) -> None:
    for mode in sorted(predictions):  # the rollouts come last, and mark the fold as done
        write_shard(folder / f"{mode}.parquet", to_table(predictions[mode]))


def has_predictions(folder: Path) -> bool:
    return (folder / "rollout.parquet").is_file()


def read_predictions(folder: Path, frames: int) -> dict[str, Prediction]:
    """By mode, the rollouts first."""
    predictions = {}
    for path in sorted(folder.glob("[!.]*.parquet"), reverse=True):
        stored = from_table(read_shard(path), frames)
        if stored.shapes is not None:
            stored = replace(stored, outcome=predicted_outcomes(stored.shapes, stored.pose))
        predictions[path.stem] = Prediction.of(stored)
    return predictions


def _before(episodes: Episodes, frame: int) -> Episodes:
    """From `frame` on, every measurement repeats the last one known, and the pusher follows its path."""
    known, opening = np.minimum(np.arange(episodes.frames), frame - 1), copy.deepcopy(episodes.opening())
    held = {name: getattr(episodes, name) for name in ("pose", "joint_pos", "joint_vel")}
    return replace(opening, **{name: values[:, known] for name, values in held.items() if values is not None})


def _checked(answer: Any, shape: tuple[int, ...], method: str) -> np.ndarray:
    try:
        pose = np.array(answer, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AffordlabError(f"The predictor's {method} must return an array of shape {shape} ({error}).") from error
    if pose.shape != shape or not np.isfinite(pose).all() or not pose[..., 3:].any(axis=-1).all():
        raise AffordlabError(
            f"The predictor's {method} must return finite poses of shape {shape}, each x, y, z and a quaternion. "
            f"It returned shape {pose.shape}."
        )
    pose[..., 3:] /= np.linalg.norm(pose[..., 3:], axis=-1, keepdims=True)
    return pose

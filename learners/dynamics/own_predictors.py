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
_MEMORY_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


def settings_of_predictor(predictor: Predictor) -> dict[str, Any]:
    """Its public attributes before it is fitted: numbers and text as they are, and all else in short."""
    attributes = getattr(predictor, "__dict__", {})
    return {name: _as_setting(value) for name, value in attributes.items() if not name.startswith("_")}


def predict_fold(original: Predictor, training: Episodes, test: Episodes) -> dict[str, Episodes]:
    """Fit a copy of the predictor, and return what it predicts of the test episodes, by mode.

    There is always a "rollout". There is also a "next" if it has `predict_next`, and the episodes have such frames.
    """
    predictor: Any = copy.deepcopy(original)
    predictor.fit(training)
    poses = {"rollout": _rollout_poses(predictor, test)}
    if hasattr(predictor, "predict_next") and not test.are_endpoints:
        poses["next"] = _next_poses(predictor, test)
    without_arm = replace(test.opening(), tip=None, joint_pos=None, joint_vel=None)
    return {mode: replace(without_arm, pose=without_sign_flips(pose)) for mode, pose in poses.items()}


def save_predictions(predictions: dict[str, Episodes], folder: Path) -> None:
    """Write what `predict_fold` returned, a file for each mode."""
    for mode in sorted(predictions):  # the rollouts come last, and mark the fold as done
        write_shard(folder / f"{mode}.parquet", to_table(predictions[mode]))


def has_predictions(folder: Path) -> bool:
    """Whether `save_predictions` has finished in this folder."""
    return (folder / "rollout.parquet").is_file()


def read_predictions(folder: Path, frames: int) -> dict[str, Prediction]:
    """The saved predictions of episodes with so many `frames`, with their outcomes. By mode, the rollouts first."""
    predictions = {}
    for path in sorted(folder.glob("[!.]*.parquet"), reverse=True):
        stored = from_table(read_shard(path), frames)
        if stored.shapes is not None:
            stored = replace(stored, outcome=predicted_outcomes(stored.shapes, stored.pose))
        predictions[path.stem] = Prediction.of(stored)
    return predictions


def _as_setting(value: object) -> int | float | str | None:
    """A value that JSON holds, and that is the same in the next run."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return _MEMORY_ADDRESS.sub("", repr(value))[:_LONGEST_SETTING]


def _rollout_poses(predictor: Predictor, test: Episodes) -> np.ndarray:
    answer = predictor.roll_out(copy.deepcopy(test.opening()))
    pose = _checked(answer, test.pose.shape, "roll_out")
    pose[:, 0] = test.pose[:, 0]  # it is given, and never scored
    return pose


def _next_poses(predictor: Any, test: Episodes) -> np.ndarray:
    poses = [test.pose[:, 0]]
    for frame in range(1, test.frames):
        answer = predictor.predict_next(_known_before(test, frame), frame)
        poses.append(_checked(answer, (len(test), 7), "predict_next"))
    return np.stack(poses, axis=1)


def _known_before(episodes: Episodes, frame: int) -> Episodes:
    """From `frame` on, every measurement repeats the last one known, and the pusher follows its path."""
    known_frames = np.minimum(np.arange(episodes.frames), frame - 1)
    return replace(
        copy.deepcopy(episodes.opening()),
        pose=episodes.pose[:, known_frames],
        joint_pos=None if episodes.joint_pos is None else episodes.joint_pos[:, known_frames],
        joint_vel=None if episodes.joint_vel is None else episodes.joint_vel[:, known_frames],
    )


def _checked(answer: Any, shape: tuple[int, ...], method: str) -> np.ndarray:
    """A copy of what the predictor's `method` returned, as poses of that shape with unit quaternions."""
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

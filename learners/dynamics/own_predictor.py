"""A user's own Predictor as a world model. It is shown only what our networks are shown."""

import copy
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError, DivergenceError
from ...core.predictor import Predictor
from ...datasets.sources import sample
from ..drives.versions import attributes_of
from .dynamics import Dynamics, NextFrames, Rollouts
from .training import Trainee, TrainingData

_LONGEST_SETTING = 200  # characters
_MEMORY_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


class OwnDynamics(Dynamics):
    """It works on a copy, so the user's object stays as it is."""

    def __init__(self, original: Predictor) -> None:
        self.predictor: Any = copy.deepcopy(original)
        self.settings = settings_of_predictor(original)
        self.architecture = predictor_in_words(original)
        self.networks = {}
        self.is_calibrated = hasattr(original, "sample")
        self._original = original
        self._experience: list[Episodes] = []  # for one that can only learn from the beginning

    @property
    def parts(self) -> list[str]:
        return ["predictor"]

    @property
    def predicts_next(self) -> bool:
        return hasattr(self.predictor, "predict_next")

    def prepare(self, parts: Sequence[str], data: TrainingData) -> dict[str, Trainee]:
        self._experience = []
        self._learn_afresh(sample(data.source, len(data.source), ~data.held_out))
        return {}

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        if hasattr(self.predictor, "partial_fit"):
            self.predictor.partial_fit(episodes)
        else:
            self._learn_afresh(episodes)

    def _learn_afresh(self, episodes: Episodes) -> None:
        self._experience.append(episodes)
        self.predictor = copy.deepcopy(self._original)
        self.predictor.fit(Episodes.concatenate(self._experience))

    def roll_out(self, opening: Episodes) -> Rollouts:
        answer = self.predictor.roll_out(_own_copy(opening))
        pose = _checked(answer, opening.pose.shape, "roll_out")
        pose[:, 0] = opening.pose[:, 0]  # it is given, and never scored
        return _OwnRollouts(self.predictor, opening, pose)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        poses = [episodes.pose[:, 0]]
        for frame in range(1, episodes.frames):
            answer = self.predictor.predict_next(_known_before(episodes, frame), frame)
            poses.append(_checked(answer, (len(episodes), 7), "predict_next"))
        return NextFrames(np.stack(poses, axis=1), np.empty((*episodes.time.shape, 0)))


class _OwnRollouts(Rollouts):
    def __init__(self, predictor: Any, opening: Episodes, pose: np.ndarray) -> None:
        super().__init__(opening, pose)
        self._predictor = predictor

    def futures(self, count: int, frames: np.ndarray, rng: np.random.Generator | None) -> np.ndarray | None:
        if not hasattr(self._predictor, "sample"):
            return None
        answer = self._predictor.sample(_own_copy(self.opening), count, rng or np.random.default_rng(0))
        futures = _checked(answer, (len(self.pose), count, *self.pose.shape[1:]), "sample")
        futures[:, :, 0] = self.pose[:, None, 0]
        return futures[:, :, frames]


def predictor_in_words(predictor: Predictor) -> str:
    """Its class, with its settings."""
    listed = ", ".join(f"{name}={value}" for name, value in settings_of_predictor(predictor).items())
    return type(predictor).__name__ + (f"({listed})" if listed else "")


def settings_of_predictor(predictor: Predictor) -> dict[str, Any]:
    """Its public attributes before it is fitted: numbers and text as they are, and all else in short."""
    attributes = attributes_of(predictor)
    return {name: _as_setting(value) for name, value in attributes.items() if not name.startswith("_")}


def _own_copy(opening: Episodes) -> Episodes:
    """With arrays that the predictor may write into. Shapes are frozen, and slow to copy."""
    return replace(copy.deepcopy(replace(opening, shapes=None)), shapes=opening.shapes)


def _as_setting(value: object) -> int | float | str | None:
    """A value that JSON holds, and that is the same in the next run."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return _MEMORY_ADDRESS.sub("", repr(value))[:_LONGEST_SETTING]


def _known_before(episodes: Episodes, frame: int) -> Episodes:
    """From `frame` on, every measurement repeats the last one known, and the pusher follows its path."""
    known_frames = np.minimum(np.arange(episodes.frames), frame - 1)
    return replace(
        _own_copy(episodes.opening()),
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
        has_diverged = pose.shape == shape and not np.isfinite(pose).all()
        raise (DivergenceError if has_diverged else AffordlabError)(
            f"The predictor's {method} must return finite poses of shape {shape}, each x, y, z and a quaternion. "
            f"It returned shape {pose.shape}."
        )
    pose[..., 3:] /= np.linalg.norm(pose[..., 3:], axis=-1, keepdims=True)
    return pose

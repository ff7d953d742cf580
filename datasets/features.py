"""A frame's features, and their normalisation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.episodes import Episodes
from ..core.pose import make_pose, nearest_rotation, rotation_of

FeatureSet = Literal["all", "object"]
POSE_FEATURES = 12
SSE_LENGTH = 0.7  # metres
_CONSTANT = 1e-6  # a smaller deviation is rounding, which must not be magnified


def pose_features(pose: np.ndarray) -> np.ndarray:
    """The 12 free entries (..., 12) of the homogeneous poses (..., 7): the position, then the rotation by rows."""
    return np.concatenate([pose[..., :3], rotation_of(pose).reshape(*pose.shape[:-1], 9)], axis=-1)


def pose_from_features(features: np.ndarray) -> np.ndarray:
    """Poses (..., 7) from features (..., 12 or more), with the nearest rotation to their matrix."""
    matrix = features[..., 3:POSE_FEATURES].reshape(*features.shape[:-1], 3, 3)
    return make_pose(features[..., :3], nearest_rotation(matrix))


def joint_features(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    """Joint positions and then velocities (N, F, J); J is 0 where they are not used or were not logged."""
    parts = [np.empty((*episodes.time.shape, 0))]
    if features == "all":
        parts += [values for values in (episodes.joint_pos, episodes.joint_vel) if values is not None]
    return np.concatenate(parts, axis=-1)


def frame_features(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    """(N, F, 12 + J): the object's pose, then the joints."""
    return np.concatenate([pose_features(episodes.pose), joint_features(episodes, features)], axis=-1)


def sse_units(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    """What Roa and Kruijff's program divides each of a frame's features by, which makes their SSE and ours comparable.

    A small turn changes a rotation matrix by √2 times its angle.
    """
    units = [np.full(3, SSE_LENGTH), np.full(9, np.sqrt(2) * np.pi)]
    if features == "all" and episodes.joint_pos is not None:
        units.append(np.full(episodes.joint_pos.shape[-1], np.pi))
    if features == "all" and episodes.joint_vel is not None:
        limits = None if episodes.origin is None else episodes.origin.joint_speed_limits
        units.append(np.full(episodes.joint_vel.shape[-1], np.pi) if limits is None else limits)
    return np.concatenate(units)


def control_features(episodes: Episodes) -> np.ndarray:
    """What drives each frame (N, F, C): the command throughout or, in a log, the pusher at that frame."""
    if episodes.command is not None:
        angle = episodes.command[:, 3:4]
        command = np.hstack([episodes.command[:, :3], np.cos(angle), np.sin(angle), episodes.command[:, 4:]])
        return np.repeat(command[:, None], episodes.frames, axis=1)
    parts = [episodes.pusher_path()]
    if episodes.tip_yaw is not None:
        parts += [np.cos(episodes.tip_yaw), np.sin(episodes.tip_yaw)]
    return np.dstack(parts)


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Takes features to mean 0 and deviation 1. A constant feature is only shifted."""

    mean: np.ndarray  # (D,)
    deviation: np.ndarray  # (D,)

    @staticmethod
    def fit(values: np.ndarray) -> "Normaliser":
        """To values (..., D), over all their leading axes."""
        axes = tuple(range(values.ndim - 1))
        deviation = values.std(axis=axes, dtype=float)
        return Normaliser(values.mean(axis=axes, dtype=float), np.where(deviation < _CONSTANT, 1.0, deviation))

    @staticmethod
    def from_json(fields: dict[str, list[float]]) -> "Normaliser":
        return Normaliser(np.array(fields["mean"], dtype=float), np.array(fields["deviation"], dtype=float))

    def to_json(self) -> dict[str, list[float]]:
        return {"mean": self.mean.tolist(), "deviation": self.deviation.tolist()}

    def apply(self, values: np.ndarray) -> np.ndarray:
        """(values − mean) / deviation, for values (..., D)."""
        return (values - self.mean) / self.deviation

    def undo(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `apply`."""
        return values * self.deviation + self.mean

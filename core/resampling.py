"""Measurements at other times than they were made. Outside their span, the nearest holds."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from .pose import without_sign_flips


def values_at(time: np.ndarray, logged: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(time, logged, column) for column in values.T])


def poses_at(time: np.ndarray, logged: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Rotations take the short way between rows, so an angle that wraps makes no turn."""
    quaternion = Slerp(logged, Rotation.from_quat(pose[:, 3:]))(time.clip(logged[0], logged[-1])).as_quat()
    return without_sign_flips(np.hstack([values_at(time, logged, pose[:, :3]), quaternion]))


def between_frames(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each episode's `values` (N, F, D) at its own fractional `frames` (N, K): (N, K, D)."""
    last = values.shape[1] - 1
    frames = frames.clip(0, last)[..., None]
    before = frames.astype(int)
    earlier = np.take_along_axis(values, before, axis=1)
    later = np.take_along_axis(values, np.minimum(before + 1, last), axis=1)
    return earlier + (frames - before) * (later - earlier)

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

"""Poses as arrays of shape (..., 7): x, y, z in metres, then a quaternion x, y, z, w."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation


def rotation_of(pose: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3) from the object's frame to the world's."""
    return Rotation.from_quat(pose[..., 3:].reshape(-1, 4)).as_matrix().reshape(*pose.shape[:-1], 3, 3)


def make_pose(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    quaternion = Rotation.from_matrix(rotation.reshape(-1, 3, 3)).as_quat()
    return np.concatenate([position, quaternion.reshape(*position.shape[:-1], 4)], axis=-1)


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The rotations closest to any (..., 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrix)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rotation_from_vector(vector: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(vector.reshape(-1, 3)).as_matrix().reshape(*vector.shape, 3)


def vector_from_rotation(rotation: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(rotation.reshape(-1, 3, 3)).as_rotvec().reshape(rotation.shape[:-1])


def vector_from_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """Unlike scipy's, it heeds the quaternion's sign, and so runs on smoothly past half a turn."""
    sine = np.linalg.norm(quaternion[..., :3], axis=-1, keepdims=True)
    return quaternion[..., :3] * 2 * np.arctan2(sine, quaternion[..., 3:]) / np.maximum(sine, 1e-12)


def wrapped(angle: Any) -> Any:
    """Into −π to π."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def yaw_rotation(yaw: np.ndarray) -> np.ndarray:
    return rotation_from_vector(yaw[..., None] * np.array([0.0, 0.0, 1.0]))


def rotate(rotation: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", rotation, vector)


def unrotate(rotation: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("...ji,...j->...i", rotation, vector)


def place(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (K, 3) of the object's frame, in the world: (..., K, 3)."""
    return points @ rotation_of(pose).mT + pose[..., None, :3]


def corner_distance(pose: np.ndarray, other: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The mean distance between an object's corners in two poses, in metres."""
    return np.linalg.norm(place(pose, corners) - place(other, corners), axis=-1).mean(axis=-1)


def angle_between(pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The angle of the rotation from one pose to the other, in radians."""
    a, b = (p[..., 3:] / np.linalg.norm(p[..., 3:], axis=-1, keepdims=True) for p in (pose, other))
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return 4 * np.arcsin(chord / 2)


def without_sign_flips(pose: np.ndarray) -> np.ndarray:
    """Poses (..., frames, 7) whose quaternions start with w ≥ 0 and keep their sign from frame to frame."""
    quaternion = pose[..., 3:]
    agreement = (quaternion[..., 1:, :] * quaternion[..., :-1, :]).sum(axis=-1)
    flips = np.concatenate([quaternion[..., :1, 3], agreement], axis=-1) < 0
    sign = 1 - 2 * (np.cumsum(flips, axis=-1) % 2)
    return np.concatenate([pose[..., :3], quaternion * sign[..., None]], axis=-1)

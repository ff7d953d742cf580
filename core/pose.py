"""Poses as arrays of shape (..., 7): x, y, z in metres, then a quaternion x, y, z, w."""

import cmath
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation


def rotation_of(pose: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3) from the object's frame to the world's."""
    return Rotation.from_quat(pose[..., 3:].reshape(-1, 4)).as_matrix().reshape(*pose.shape[:-1], 3, 3)


def unit_quaternion(pose: np.ndarray) -> np.ndarray:
    """The quaternions (..., 4) of poses (..., 7), scaled to length 1."""
    return pose[..., 3:] / np.linalg.norm(pose[..., 3:], axis=-1, keepdims=True)


def make_pose(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Poses (..., 7), from positions (..., 3) and rotation matrices (..., 3, 3)."""
    quaternion = Rotation.from_matrix(rotation.reshape(-1, 3, 3)).as_quat()
    return np.concatenate([position, quaternion.reshape(*position.shape[:-1], 4)], axis=-1)


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The rotations closest to any (..., 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrix)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rotation_from_vector(vector: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3), from rotation vectors (..., 3) in radians."""
    return Rotation.from_rotvec(vector.reshape(-1, 3)).as_matrix().reshape(*vector.shape, 3)


def vector_from_rotation(rotation: np.ndarray) -> np.ndarray:
    """Rotation vectors (..., 3) in radians, from rotation matrices (..., 3, 3)."""
    return Rotation.from_matrix(rotation.reshape(-1, 3, 3)).as_rotvec().reshape(rotation.shape[:-1])


def vector_from_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """Rotation vectors (..., 3) in radians, from quaternions (..., 4).

    Unlike scipy's, it heeds the quaternion's sign, and so runs on smoothly past half a turn.
    """
    sine = np.linalg.norm(quaternion[..., :3], axis=-1, keepdims=True)
    return quaternion[..., :3] * 2 * np.arctan2(sine, quaternion[..., 3:]) / np.maximum(sine, 1e-12)


def rotation_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The least rotation (3, 3) that takes one direction (3,) to another."""
    return Rotation.align_vectors(end, start)[0].as_matrix()


def wrapped(angle: Any) -> Any:
    """Angles in radians, brought into −π to π."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def yaw_rotation(yaw: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3) about z, by angles (...,) in radians."""
    rotation = np.zeros((*yaw.shape, 3, 3))
    rotation[..., 0, 0] = rotation[..., 1, 1] = np.cos(yaw)
    rotation[..., 1, 0] = np.sin(yaw)
    rotation[..., 0, 1] = -rotation[..., 1, 0]
    rotation[..., 2, 2] = 1
    return rotation


def turned_about(pose: np.ndarray, point: np.ndarray, yaw: float) -> np.ndarray:
    """A pose (7,), turned by `yaw` radians about the vertical through a point (2,)."""
    x, y, z, qx, qy, qz, qw = pose.tolist()
    pivot = complex(*point)
    position = pivot + (complex(x, y) - pivot) * cmath.rect(1, yaw)
    # Multiplying by a quaternion about z turns the pairs x, y and w, z by half the angle.
    xy = complex(qx, qy) * cmath.rect(1, yaw / 2)
    wz = complex(qw, qz) * cmath.rect(1, yaw / 2)
    return np.array([position.real, position.imag, z, xy.real, xy.imag, wz.imag, wz.real])


def rotate(rotation: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """R v, for rotations (..., 3, 3) and vectors (..., 3)."""
    return np.einsum("...ij,...j->...i", rotation, vector)


def unrotate(rotation: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Rᵀ v, for rotations (..., 3, 3) and vectors (..., 3)."""
    return np.einsum("...ji,...j->...i", rotation, vector)


def place(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points (K, 3) of the object's frame lie in the world, at poses (..., 7): (..., K, 3)."""
    return points @ rotation_of(pose).mT + pose[..., None, :3]


def corner_distance(pose: np.ndarray, other: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The mean distance (...,) in metres between an object's `corners` (K, 3) in two poses (..., 7)."""
    return np.linalg.norm(place(pose, corners) - place(other, corners), axis=-1).mean(axis=-1)


def angle_between(pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The angle (...,) in radians of the rotation from one pose (..., 7) to the other."""
    a = unit_quaternion(pose)
    b = unit_quaternion(other)
    # Unlike the arccosine of a · b, this stays exact for small angles.
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return 4 * np.arcsin(chord / 2)


def without_sign_flips(pose: np.ndarray) -> np.ndarray:
    """Poses (..., frames, 7) whose quaternions start with w ≥ 0 and keep their sign from frame to frame."""
    quaternion = pose[..., 3:]
    agreement = (quaternion[..., 1:, :] * quaternion[..., :-1, :]).sum(axis=-1)
    flips = np.concatenate([quaternion[..., :1, 3], agreement], axis=-1) < 0
    sign = 1 - 2 * (np.cumsum(flips, axis=-1) % 2)
    return np.concatenate([pose[..., :3], quaternion * sign[..., None]], axis=-1)

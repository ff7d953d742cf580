"""Measurements at other times than they were made. Outside their span, the nearest holds."""

import numpy as np

from .pose import unit_quaternion, without_sign_flips


def values_at(time: np.ndarray, logged: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values (K, D), interpolated linearly.

    Args:
        time: (K,), the times that are wanted.
        logged: (rows,), the rising times of the measurements, in the same unit.
        values: (rows, D), the measurements.
    """
    before, after, share = _between(time, logged)
    return values[before] + share * (values[after] - values[before])


def poses_at(time: np.ndarray, logged: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """As `values_at`, for poses (rows, 7). Rotations take the short way, so an angle that wraps makes no turn.

    This is spherical linear interpolation, written out since scipy's takes ten times as long for one push.
    """
    before, after, share = _between(time, logged)
    start = pose[before]
    end = pose[after]
    first = unit_quaternion(start)
    last = unit_quaternion(end)
    cosine = (first * last).sum(axis=1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-9)
    first_weight = np.sin((1 - share) * angle)
    last_weight = np.copysign(np.sin(share * angle), cosine)
    quaternion = (first_weight * first + last_weight * last) / np.sin(angle)
    position = start[:, :3] + share * (end[:, :3] - start[:, :3])
    return without_sign_flips(np.hstack([position, quaternion]))


def _between(time: np.ndarray, logged: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each time, the rows before and after it, and its share (K, 1) of the way between them."""
    place = np.interp(time, logged, np.arange(len(logged)))
    before = place.astype(int)
    after = np.minimum(before + 1, len(logged) - 1)
    return before, after, (place - before)[:, None]


def between_frames(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each episode's `values` (N, F, D) at its own fractional `frames` (N, K): (N, K, D)."""
    last = values.shape[1] - 1
    frames = frames.clip(0, last)[..., None]
    before = frames.astype(int)
    earlier = np.take_along_axis(values, before, axis=1)
    later = np.take_along_axis(values, np.minimum(before + 1, last), axis=1)
    return earlier + (frames - before) * (later - earlier)


def frames_at(wanted: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """The fractional frames (N, K) at which each episode's `rising` values (N, F) reach its `wanted` ones (N, K)."""
    frames = np.arange(rising.shape[1], dtype=float)
    found = [np.interp(own_wanted, own_rising, frames) for own_wanted, own_rising in zip(wanted, rising, strict=True)]
    return np.reshape(found, wanted.shape)

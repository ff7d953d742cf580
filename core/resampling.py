"""Measurements at other times than they were made. Outside their span, the nearest holds."""

import numpy as np

from .pose import without_sign_flips


def values_at(time: np.ndarray, logged: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` (rows, D), which were `logged` at rising times (rows,), at other times (K,): (K, D)."""
    before, after, share = _between(time, logged)
    return values[before] + share * (values[after] - values[before])


def poses_at(time: np.ndarray, logged: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Likewise for poses. Rotations take the short way between rows, so an angle that wraps makes no turn.

    This is spherical linear interpolation, written out since scipy's takes ten times as long for one push.
    """
    before, after, share = _between(time, logged)
    start, end = pose[before], pose[after]
    first, last = (own[:, 3:] / np.sqrt(np.square(own[:, 3:]).sum(axis=1, keepdims=True)) for own in (start, end))
    cosine = (first * last).sum(axis=1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-9)
    weights = np.sin((1 - share) * angle), np.copysign(np.sin(share * angle), cosine)
    quaternion = (weights[0] * first + weights[1] * last) / np.sin(angle)
    return without_sign_flips(np.hstack([start[:, :3] + share * (end[:, :3] - start[:, :3]), quaternion]))


def _between(time: np.ndarray, logged: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each time, the rows before and after it, and its share (K, 1) of the way between them."""
    place = np.interp(time, logged, np.arange(len(logged)))
    before = place.astype(int)
    return before, np.minimum(before + 1, len(logged) - 1), (place - before)[:, None]


def between_frames(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each episode's `values` (N, F, D) at its own fractional `frames` (N, K): (N, K, D)."""
    last = values.shape[1] - 1
    frames = frames.clip(0, last)[..., None]
    before = frames.astype(int)
    earlier = np.take_along_axis(values, before, axis=1)
    later = np.take_along_axis(values, np.minimum(before + 1, last), axis=1)
    return earlier + (frames - before) * (later - earlier)

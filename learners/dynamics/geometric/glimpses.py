"""An earlier push as the network reads it: at a few moments, how the finger met the object, and what followed."""

import numpy as np
from scipy.spatial.transform import Rotation

from ....core.episodes import Episodes
from ....core.resampling import between_frames, frames_at
from ..motion import MOTION
from ..normalisation import Scales
from . import sensing
from .steps import MOMENTS, PUSHER, SIZES, centred_poses, packed_shapes, steps_of

GLIMPSES = 8  # of a push
HANDS = (1, -1)  # a plain view, and a mirrored one
GLIMPSE = sensing.OWN_AXES + sensing.FEATURES + 2 * MOTION + 2  # columns

_EVEN_SHARE = 0.25  # of the glimpses are spread evenly over the push; the rest go where the object moves
_STILL = 0.001  # metres
_USUAL_WAY = 0.01  # metres between two glimpses


def glimpses_of(episodes: Episodes, scales: Scales) -> tuple[np.ndarray, np.ndarray]:
    """The glimpses (N, 2, GLIMPSES, GLIMPSE) of N pushes in both hands, and whether each (N,) came near at all.

    A glimpse is what `sensing` gives at the true pose, and the twist to the next glimpse, in the same view.
    """
    opening = episodes.opening()
    pushes = steps_of(opening, scales)
    radius = pushes.bodies[:, sensing.RADIUS, None, None]
    by_moment = centred_poses(episodes, pushes.frame_of_moment, pushes.first_centre)
    moments = _moments(by_moment, radius, pushes.counts)
    poses = between_frames(by_moment, moments)

    pushers = pushes.steps[..., PUSHER]
    tips = _tips(pushes.steps, moments)
    step_of = np.minimum(moments[:, :-1] // MOMENTS, pushers.shape[1] - 1).astype(int)
    headings = np.take_along_axis(pushers[..., -1], step_of, axis=1)
    strides = np.diff(tips, axis=1)
    situations = np.dstack([poses[:, :-1], tips[:, :-1], strides, headings]).reshape(-1, sensing.SITUATION)

    frames = between_frames(pushes.frame_of_moment[..., None], moments)[..., 0]
    seconds = np.diff(between_frames(episodes.time[..., None], frames), axis=1)
    way = np.linalg.norm(strides, axis=2, keepdims=True)
    speed = np.zeros_like(way) if episodes.are_endpoints else np.tanh(5 * way / np.maximum(seconds, 1e-6))
    shifts = np.diff(poses[..., :3], axis=1)
    turns = radius * _turns(poses[..., 3:])
    shapes, shape_of = packed_shapes(opening)
    views = []
    for hand in HANDS:
        handedness = np.full(len(situations), float(hand))
        sensed = sensing.sense(
            situations, handedness, pushes.bodies.repeat(GLIMPSES, axis=0), shapes, shape_of.repeat(GLIMPSES)
        )
        # In a mirror, a rotation vector also changes its sign.
        twists = np.dstack([_in_view(shifts, headings, hand), hand * _in_view(turns, headings, hand)])
        size = np.linalg.norm(twists, axis=2, keepdims=True)
        outcome = [2 * twists / (size + _STILL), np.tanh(twists / (way + _STILL)), np.tanh(size / _USUAL_WAY), speed]
        views.append(np.dstack([sensed.reshape(len(episodes), GLIMPSES, -1), *outcome]))
    return np.stack(views, axis=1), pushes.counts > 0


def _moments(poses: np.ndarray, radius: np.ndarray, step_counts: np.ndarray) -> np.ndarray:
    """(N, GLIMPSES + 1), fractional, from the true `poses` (N, M, 7) at every moment."""
    changes = np.diff(poses, axis=1)
    moved = np.linalg.norm(np.dstack([changes[..., :3], 2 * radius * changes[..., 3:]]), axis=2)
    is_void = np.arange(moved.shape[1]) >= MOMENTS * np.maximum(step_counts[:, None], 1)
    even = ~is_void / (~is_void).sum(axis=1, keepdims=True)
    shares = _EVEN_SHARE * even + (1 - _EVEN_SHARE) * moved / (moved.sum(axis=1, keepdims=True) + _STILL)
    passed = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    return frames_at(passed[:, -1:] * np.linspace(0, 1 - 1e-9, GLIMPSES + 1), passed)


def _tips(own_steps: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(N, K, 3), the tip at fractional `moments` (N, K)."""
    starts = own_steps[..., PUSHER][..., :3]
    strides = own_steps[..., PUSHER][..., 3:6]
    by_moment = (strides[:, :, None] * own_steps[..., SIZES, None] / MOMENTS).reshape(len(own_steps), -1, 3)
    return between_frames(np.concatenate([starts[:, :1], by_moment], axis=1).cumsum(axis=1), moments)


def _turns(quaternions: np.ndarray) -> np.ndarray:
    """The rotation vectors (N, K − 1, 3) from each of the `quaternions` (N, K, 4) to the next, in the world."""
    before = Rotation.from_quat(quaternions[:, :-1].reshape(-1, 4))
    after = Rotation.from_quat(quaternions[:, 1:].reshape(-1, 4))
    return (after * before.inv()).as_rotvec().reshape(len(quaternions), -1, 3)


def _in_view(vectors: np.ndarray, headings: np.ndarray, hand: int) -> np.ndarray:
    x, y, z = np.moveaxis(vectors, 2, 0)
    cos = np.cos(headings)
    sin = np.sin(headings)
    return np.dstack([cos * x + sin * y, hand * (cos * y - sin * x), z])

"""An earlier push as the network reads it: at a few moments, how the finger met the object, and what followed."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ....core.episodes import Episodes
from ....core.resampling import between_frames, frames_at
from ..motion import MOTION
from ..normalisation import Scales
from . import sensing
from .steps import HEADING, MOMENTS, at_known_height, centred_poses, delayed, packed_shapes, steps_of

GLIMPSES = 8  # of a push
HANDS = (1, -1)  # a plain view, and a mirrored one
# The columns of a glimpse, after the view's axes: what was known beforehand; the twist over the pusher's way; and more
# of what followed.
BEFOREHAND = slice(sensing.OWN_AXES, sensing.OWN_AXES + sensing.FEATURES + 1)
TWIST = slice(BEFOREHAND.stop, BEFOREHAND.stop + MOTION)
GLIMPSE = TWIST.stop + MOTION + 1

_EVEN_SHARE = 0.25  # of the glimpses are spread evenly over the push; the rest go where the object moves
_STILL = 0.001  # metres
_USUAL_WAY = 0.01  # metres between two glimpses


def glimpses_of(episodes: Episodes, scales: Scales) -> tuple[np.ndarray, np.ndarray]:
    """The glimpses (N, 2, GLIMPSES, GLIMPSE) of N pushes in both hands, and whether each (N,) came near at all.

    A glimpse is of a short stretch: what `sensing` gives in its middle, and the twist over it, in the same view.
    """
    opening = episodes.opening()
    pushes = steps_of(opening, scales)
    radius = pushes.bodies[:, sensing.RADIUS, None, None]
    by_moment = centred_poses(episodes, pushes.frame_of_moment, pushes.first_centre)
    moments = _moments(by_moment, radius, pushes.counts)
    middles = (moments[:, :-1] + moments[:, 1:]) / 2
    frames = between_frames(pushes.frame_of_moment[..., None], moments)[..., 0]
    middle_frames = between_frames(pushes.frame_of_moment[..., None], middles)[..., 0]
    poses = centred_poses(episodes, frames, pushes.first_centre)

    tips = _true_tips(episodes, scales) - pushes.first_centre[:, None]
    strides = np.diff(between_frames(tips, frames), axis=1)
    step_of = np.minimum(middles // MOMENTS, pushes.steps.shape[1] - 1).astype(int)
    headings = np.take_along_axis(pushes.steps[..., HEADING], step_of, axis=1)
    middle_poses = centred_poses(episodes, middle_frames, pushes.first_centre)
    situations = np.dstack([middle_poses, between_frames(tips, middle_frames), strides, headings])
    situations = situations.reshape(-1, sensing.SITUATION)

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
        outcome = [speed, np.tanh(twists / (way + _STILL)), 2 * twists / (size + _STILL), np.tanh(size / _USUAL_WAY)]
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


def _true_tips(episodes: Episodes, scales: Scales) -> np.ndarray:
    """(N, F, 3). Of a push that has been made, the logged path is known, with all its noise."""
    logged = episodes if episodes.tip is None or episodes.are_endpoints else replace(episodes, command=None)
    return delayed(at_known_height(logged, scales), scales["delay"]).pusher_path()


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

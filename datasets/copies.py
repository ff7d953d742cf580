"""Copies: one recording that was saved twice, perhaps with fewer digits. A repeat of a push is no copy."""

from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from ..core.episodes import COLUMNS, Episodes
from ..core.pose import rotation_of
from .neighbours import distance_to

_MOMENTS = 5
_ROUNDING = 2e-4  # in SI units; what four decimals can do to a rotation matrix
_SHARE_OF_MOTION = 0.005  # by which a copy may differ, where that is less than the rounding
_LAST_DIGITS = 1e-9
_SETTINGS = [column for column in COLUMNS if column.dtype is float and column.if_absent is not None]


def samples_of(episodes: Episodes) -> np.ndarray:
    """What copies are recognised by: (N, samples, D) of the time, the object, the pusher, the command and the scene.

    The samples are the values at a few moments, and their means between those.
    """
    moments = np.linspace(0, episodes.frames - 1, _MOMENTS).round().astype(int)
    rotation = rotation_of(episodes.pose)[..., :2].reshape(*episodes.time.shape, 6)
    measured = [episodes.time, episodes.pose[..., :3], rotation]
    if episodes.tip is not None:
        measured.append(episodes.tip)
    if episodes.command is not None:
        measured.append(episodes.command[:, None].repeat(episodes.frames, axis=1))
    # The same miss of another object, or at other physics, is no copy.
    settings = [getattr(episodes, column.field) for column in _SETTINGS]
    settings.append(None if episodes.shapes is None else episodes.shapes.gather(lambda shape: shape.traits))
    for values in (values for values in settings if values is not None):
        measured.append(np.nan_to_num(values).reshape(len(episodes), 1, -1).repeat(episodes.frames, axis=1))
    frames = np.dstack(measured)
    means = [frames[:, first : last + 1].mean(axis=1) for first, last in pairwise(moments)]
    return np.concatenate([frames[:, moments], np.stack(means, axis=1)], axis=1)


def originals(samples: np.ndarray) -> np.ndarray:
    """For each episode (N,), the first that it is a copy of, or else itself. `samples` are from `samples_of`."""
    # Two recordings in which nothing moves differ only by the tracker's noise, which may be as small as rounding.
    motion = np.ptp(samples[..., 1:], axis=1).max(axis=1)
    tolerance = np.minimum(_ROUNDING, _SHARE_OF_MOTION * motion) + _LAST_DIGITS
    flat = samples.reshape(len(samples), -1)
    original = np.arange(len(flat))
    tree = KDTree(flat)
    nearest = distance_to(tree, flat, _ROUNDING + _LAST_DIGITS)
    for row in np.flatnonzero(nearest <= tolerance):
        if original[row] == row:
            near = np.array(tree.query_ball_point(flat[row], tolerance[row], p=np.inf))
            later_originals = near[(near > row) & (original[near] == near)]
            original[later_originals] = row
    return original

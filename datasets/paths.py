"""A push as a few waypoints, evenly spaced along the pusher's way, so that pauses and frame rates do not matter."""

import numpy as np

from ..core.episodes import Episodes
from ..core.pose import without_sign_flips
from ..core.resampling import between_frames

WAYPOINTS = 16
_DEAD_BAND = 0.05  # of the path's extent
_MEDIAN_THIRD_DIFFERENCE = 3.0  # in size, of normal noise with a deviation of 1


def waypoints_of(episodes: Episodes) -> np.ndarray:
    """(N, WAYPOINTS, 10): the pusher's position, then the object's pose.

    The pusher's path is the commanded one, or else the logged one. Without a pusher, the object's own stands in.
    """
    path = episodes.pusher_path() if has_pusher(episodes) else episodes.pose[..., :3]
    travelled = _travelled(path)
    wanted = travelled[:, -1:] * np.linspace(0, 1, WAYPOINTS)
    after = (travelled[:, None] < wanted[..., None]).sum(axis=2).clip(1, episodes.frames - 1)
    way_before = np.take_along_axis(travelled, after - 1, axis=1)
    way_after = np.take_along_axis(travelled, after, axis=1)
    frames = after - 1 + (wanted - way_before) / np.maximum(way_after - way_before, 1e-12)
    return between_frames(np.dstack([path, without_sign_flips(episodes.pose)]), frames)


def has_pusher(episodes: Episodes) -> bool:
    """Whether the pusher's path is known, as commanded or as logged."""
    return episodes.command is not None or episodes.tip is not None


def jitter_of(episodes: Episodes) -> np.ndarray:
    """(N,): the deviation in metres of the noise on the logged pusher. Third differences leave little of its motion."""
    if episodes.tip is None or episodes.frames < 4:
        return np.zeros(len(episodes))
    return np.median(np.abs(np.diff(episodes.tip, n=3, axis=1)), axis=1).max(axis=1) / _MEDIAN_THIRD_DIFFERENCE


def length_of(waypoints: np.ndarray) -> np.ndarray:
    """The length (N,) in metres of the pusher's path through waypoints (N, K, 3 or more)."""
    return np.linalg.norm(np.diff(waypoints[..., :3], axis=1), axis=-1).sum(axis=1)


def stretch_beside(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The waypoints of that stretch of each `whole` path which starts nearest to its `part`, and is as long.

    All three are (N, WAYPOINTS, 10).
    """
    corners = whole[:, :-1, :3]
    chords = np.diff(whole[..., :3], axis=1)
    to_start = part[:, :1, :3] - corners
    along = ((to_start * chords).sum(axis=2) / np.maximum(np.square(chords).sum(axis=2), 1e-18)).clip(0, 1)
    nearest = np.linalg.norm(to_start - along[..., None] * chords, axis=2).argmin(axis=1)[:, None]
    first = nearest + np.take_along_axis(along, nearest, axis=1)
    spacing = length_of(part) / length_of(whole)
    return between_frames(whole, first + spacing[:, None] * np.arange(WAYPOINTS))


def _travelled(path: np.ndarray) -> np.ndarray:
    """The way (N, F) along paths (N, F, 3). It is summed over long strides, since a tracker's jitter would add up."""
    stride = _DEAD_BAND * np.linalg.norm(np.ptp(path, axis=1), axis=1)
    anchor = path[:, 0]
    way_to_anchor = np.zeros(len(path))
    travelled = np.zeros(path.shape[:2])
    for frame in range(1, path.shape[1]):
        beyond = np.linalg.norm(path[:, frame] - anchor, axis=1)
        travelled[:, frame] = way_to_anchor + beyond
        moves_on = beyond > stride
        anchor = np.where(moves_on[:, None], path[:, frame], anchor)
        way_to_anchor = np.where(moves_on, travelled[:, frame], way_to_anchor)
    return np.maximum.accumulate(travelled, axis=1)

"""The trivial predictors. Like a model's, each prediction is the episodes with their frames replaced."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.episodes import Episodes
from ...core.pose import make_pose, rotate, rotation_of, yaw_rotation
from .contact import first_contact


def previous(values: np.ndarray) -> np.ndarray:
    """For each frame of (N, F, ...), the one before. Frame 0 has itself."""
    return np.concatenate([values[:, :1], values[:, :-1]], axis=1)


def copy_last_frame(episodes: Episodes) -> Episodes:
    """The next frame is the last one: x[t] = x[t − 1]."""
    return _with_frames(episodes, previous(episodes.pose), previous)


def constant_velocity(episodes: Episodes) -> Episodes:
    """The last change repeats: x[t] = 2 x[t − 1] − x[t − 2], and for rotations R[t] = R[t − 1] R[t − 2]ᵀ R[t − 1]."""
    position = _extrapolated(episodes.pose[..., :3])
    last_rotation = previous(rotation_of(episodes.pose))
    rotation = last_rotation @ previous(last_rotation).mT @ last_rotation
    return _with_frames(episodes, make_pose(position, rotation), _extrapolated)


def no_motion(episodes: Episodes) -> Episodes:
    """The object stays where the first frame has it."""
    return replace(episodes.opening(), joint_pos=None, joint_vel=None)


def rigid_with_pusher(episodes: Episodes) -> Episodes:
    """The object is carried from the first touch on or, without a shape or where the pusher turns, from the start."""
    still = no_motion(episodes)
    path = episodes.pusher_path()
    if still.shapes is not None and (still.command is not None or still.tip_yaw is None):
        contact = first_contact(still)
        travel = still.pusher_travel()
        has_touched = (travel > contact.travel[:, None]) & (contact.least_clearance[:, None] <= 0)
        position = still.pose[..., :3] + has_touched[..., None] * (path - contact.tip[:, None])
        return replace(still, pose=np.concatenate([position, still.pose[..., 3:]], axis=-1))

    yaw = np.zeros_like(still.time) if still.tip_yaw is None else still.tip_yaw
    turn = yaw_rotation(yaw - yaw[:, :1])
    position = path + rotate(turn, still.pose[..., :3] - path[:, :1])
    return replace(still, pose=make_pose(position, turn @ rotation_of(still.pose)))


# By mode, and then by the name that reports give each.
BASELINES: dict[str, dict[str, Callable[[Episodes], Episodes]]] = {
    "next": {"copy_last_frame": copy_last_frame, "constant_velocity": constant_velocity},
    "rollout": {"no_motion": no_motion, "rigid_with_pusher": rigid_with_pusher},
}


def _extrapolated(values: np.ndarray) -> np.ndarray:
    return 2 * previous(values) - previous(previous(values))


def _with_frames(episodes: Episodes, pose: np.ndarray, predict_joints: Callable[[np.ndarray], np.ndarray]) -> Episodes:
    joint_pos = None if episodes.joint_pos is None else predict_joints(episodes.joint_pos)
    joint_vel = None if episodes.joint_vel is None else predict_joints(episodes.joint_vel)
    return replace(episodes, pose=pose, joint_pos=joint_pos, joint_vel=joint_vel, outcome=None, jammed=None)

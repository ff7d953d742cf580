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
    return _with_frames(episodes, previous(episodes.pose), previous)


def constant_velocity(episodes: Episodes) -> Episodes:
    def continued(values: np.ndarray) -> np.ndarray:
        return 2 * previous(values) - previous(previous(values))

    last = previous(rotation_of(episodes.pose))
    pose = make_pose(continued(episodes.pose[..., :3]), last @ previous(last).mT @ last)
    return _with_frames(episodes, pose, continued)


def no_motion(episodes: Episodes) -> Episodes:
    return replace(episodes.opening(), joint_pos=None, joint_vel=None)


def rigid_with_pusher(episodes: Episodes) -> Episodes:
    """The object is carried from the first touch on or, where its shape is unknown, from the first frame."""
    still, path = no_motion(episodes), episodes.pusher_path()
    if still.shapes is not None and still.command is not None:
        contact = first_contact(still.shapes, still.pose[:, 0], still.command)
        travel = np.linalg.norm(path - path[:, :1], axis=-1)
        touched = (travel > contact.travel[:, None]) & (contact.least_clearance[:, None] <= 0)
        position = still.pose[..., :3] + touched[..., None] * (path - contact.tip[:, None])
        return replace(still, pose=np.concatenate([position, still.pose[..., 3:]], axis=-1))
    yaw = np.zeros_like(still.time) if still.tip_yaw is None else still.tip_yaw
    turn = yaw_rotation(yaw - yaw[:, :1])
    position = path + rotate(turn, still.pose[..., :3] - path[:, :1])
    return replace(still, pose=make_pose(position, turn @ rotation_of(still.pose)))


BASELINES: dict[str, dict[str, Callable[[Episodes], Episodes]]] = {
    "next": {"copy_last_frame": copy_last_frame, "constant_velocity": constant_velocity},
    "rollout": {"no_motion": no_motion, "rigid_with_pusher": rigid_with_pusher},
}


def _with_frames(episodes: Episodes, pose: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> Episodes:
    joint_pos, joint_vel = (None if v is None else predict(v) for v in (episodes.joint_pos, episodes.joint_vel))
    return replace(episodes, pose=pose, joint_pos=joint_pos, joint_vel=joint_vel, outcome=None, jammed=None)

"""What pushes are to achieve: an outcome, or a pose."""

from typing import Literal

import numpy as np

from .pose import angle_between, make_pose, rotation_of, yaw_rotation

Goal = Literal["flip", "tilt", "slide", "pose"]
MOST_PUSHES = 6  # for a pose; an outcome gets one
NEAR_ENOUGH = 0.01, np.radians(10)
FARTHEST = 0.1, np.pi / 2  # of a goal from the start, at full scale


def pose_on_table(x: float, y: float, yaw: float) -> np.ndarray:
    return make_pose(np.array([x, y, 0.0]), yaw_rotation(np.array(yaw)))


def is_near(pose: np.ndarray, goal: np.ndarray) -> bool:
    return bool(np.linalg.norm((pose - goal)[:3]) <= NEAR_ENOUGH[0] and angle_between(pose, goal) <= NEAR_ENOUGH[1])


def displaced(pose: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Up to FARTHEST away on the table, and never so near that it would count as the same."""
    other = pose
    while is_near(other, pose):
        distance, bearing = scale * FARTHEST[0] * np.sqrt(rng.random()), rng.uniform(-np.pi, np.pi)
        turn = yaw_rotation(np.array(rng.uniform(-FARTHEST[1], FARTHEST[1])))
        shift = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        other = make_pose(pose[:3] + shift, turn @ rotation_of(pose))
    return other

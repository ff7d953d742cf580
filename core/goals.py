"""What pushes are to achieve: an outcome, or a pose."""

from typing import Literal, NamedTuple

import numpy as np

from .pose import angle_between, make_pose, rotation_of, yaw_rotation

Goal = Literal["flip", "tilt", "slide", "pose"]
MOST_PUSHES = 6  # for a pose; an outcome gets one


class Separation(NamedTuple):
    """How far apart two poses are."""

    distance: float  # metres
    angle: float  # radians


NEAR_ENOUGH = Separation(0.01, np.radians(10))
FARTHEST = Separation(0.1, np.pi / 2)  # of a goal from the start, at full scale


def pose_on_table(x: float, y: float, yaw: float) -> np.ndarray:
    """The upright pose (7,) at x and y in metres, turned by `yaw` radians."""
    return make_pose(np.array([x, y, 0.0]), yaw_rotation(np.array(yaw)))


def is_near(pose: np.ndarray, goal: np.ndarray) -> bool:
    """Whether a pose (7,) is NEAR_ENOUGH to a goal (7,)."""
    distance = np.linalg.norm((pose - goal)[:3])
    return bool(distance <= NEAR_ENOUGH.distance and angle_between(pose, goal) <= NEAR_ENOUGH.angle)


def displaced(pose: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """A random goal (7,) on the table, up to FARTHEST from `pose` (7,), and never NEAR_ENOUGH to it.

    The scene's `scale` shrinks the distance, but not the angle.
    """
    goal = pose
    while is_near(goal, pose):
        distance = scale * FARTHEST.distance * np.sqrt(rng.random())  # uniform over a disc
        bearing = rng.uniform(-np.pi, np.pi)
        turn = yaw_rotation(np.array(rng.uniform(-FARTHEST.angle, FARTHEST.angle)))
        shift = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        goal = make_pose(pose[:3] + shift, turn @ rotation_of(pose))
    return goal

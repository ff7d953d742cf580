"""What pushes are to achieve: an outcome, or a pose."""

import math
from typing import Literal, NamedTuple

import numpy as np

from .objects.batches import Shapes, separation
from .objects.shape import Shape
from .pose import make_pose, rotate, rotation_of, yaw_rotation

Goal = Literal["flip", "tilt", "slide", "pose"]
MOST_PUSHES = 6  # for a pose; an outcome gets one


class Separation(NamedTuple):
    """How far apart two poses of a shape are."""

    distance: float  # metres, at its anchor
    angle: float  # radians, without a round shape's turn about its own axis

    @staticmethod
    def between(shape: Shape, pose: np.ndarray, other: np.ndarray) -> "Separation":
        """For two poses (7,)."""
        _, angle = separation(Shapes.of(shape), pose[None, None], other[None, None])
        return Separation(float(np.linalg.norm(anchor_at(shape, pose) - anchor_at(shape, other))), angle.item())


NEAR_ENOUGH = Separation(0.01, math.radians(10))
FARTHEST = Separation(0.1, np.pi / 2)  # of a goal from the start, at full scale


def anchor_at(shape: Shape, pose: np.ndarray) -> np.ndarray:
    """Where its anchor is (..., 3), at poses (..., 7)."""
    return pose[..., :3] + rotate(rotation_of(pose), shape.anchor)


def pose_on_table(lying: np.ndarray, x: float, y: float, yaw: float) -> np.ndarray:
    """The pose `lying` (7,), with its origin at x and y in metres, turned by `yaw` radians."""
    return make_pose(np.array([x, y, lying[2]]), yaw_rotation(np.array(yaw)) @ rotation_of(lying))


def is_near(shape: Shape, pose: np.ndarray, goal: np.ndarray) -> bool:
    """Whether a pose (7,) is NEAR_ENOUGH to a goal (7,)."""
    distance, angle = Separation.between(shape, pose, goal)
    return distance <= NEAR_ENOUGH.distance and angle <= NEAR_ENOUGH.angle


def displaced(shape: Shape, pose: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """A random goal (7,) on the table, up to FARTHEST from `pose` (7,), and never NEAR_ENOUGH to it.

    The scene's `scale` shrinks the distance, but not the angle.
    """
    goal = pose
    while is_near(shape, goal, pose):
        distance = scale * FARTHEST.distance * np.sqrt(rng.random())  # uniform over a disc
        bearing = rng.uniform(-np.pi, np.pi)
        turn = yaw_rotation(np.array(rng.uniform(-FARTHEST.angle, FARTHEST.angle)))
        shift = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        rotation = turn @ rotation_of(pose)
        goal = make_pose(anchor_at(shape, pose) + shift - rotation @ shape.anchor, rotation)
    return goal

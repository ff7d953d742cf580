"""An arm, as plain arrays that travel to workers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .kinematics import forward_along, rodrigues_terms
from .rewriting import with_finger

POINTS_ALONG_AN_EDGE = 4
POINTS_IN_A_BOX = POINTS_ALONG_AN_EDGE**3
_IDENTITY = np.eye(4)


@dataclass(frozen=True, eq=False)
class Arm:
    """A chain of revolute joints whose root link is the world's origin."""

    drawn_urdf: str  # with its meshes
    simulation_urdf: str  # with boxes for them, so that it needs no file
    joint_names: tuple[str, ...]
    last_link: str
    lower: np.ndarray  # (joints,), in radians
    upper: np.ndarray  # (joints,), in radians
    max_speed: np.ndarray  # (joints,), in rad/s
    max_torque: np.ndarray  # (joints,), in N m
    origins: np.ndarray  # (joints, 4, 4): each joint's frame in the previous one's, at angle 0
    axes: np.ndarray  # (joints, 3): each joint's axis in its own frame
    points: tuple[np.ndarray, ...]  # (K, 3) of the base, then of each joint: its origin, then its boxes'
    tip_in_last_joint: np.ndarray  # (4, 4), z pointing out of the arm

    def with_finger(self, rod: float) -> "Arm":
        """The arm with a finger, whose tip lies `rod` metres further out than its own did."""
        tip = self.tip_in_last_joint.copy()
        tip[:3, 3] += rod * tip[:3, 2]
        urdf = with_finger(self.simulation_urdf, self.last_link, tip, rod)
        return replace(self, simulation_urdf=urdf, tip_in_last_joint=tip)

    @property
    def reach(self) -> float:
        """The length of the stretched arm from its second joint to its last, in metres."""
        return float(np.linalg.norm(self.origins[2:, :3, 3], axis=1).sum())

    def frames(self, angles: np.ndarray) -> np.ndarray:
        """Forward kinematics: the world frames (joints + 1, 4, 4) of the joints and the tip, at angles (joints,)."""
        return self.frames_along(np.asarray(angles)[None])[0]

    def frames_along(self, angles: np.ndarray) -> np.ndarray:
        """`frames` (T, joints + 1, 4, 4) at each of the postures (T, joints), in radians."""
        joints = len(self.joint_names)
        if angles.shape[1:] != (joints,):
            raise ValueError(f"The arm has {joints} joints, but the angles' shape is {angles.shape}.")
        frames = np.zeros((len(angles), joints + 1, 4, 4))
        forward_along(self.chain, np.ascontiguousarray(angles, dtype=float), frames)
        return frames

    def points_at(self, angles: np.ndarray) -> list[np.ndarray]:
        """`points` in the world, at joint angles (joints,)."""
        frames = [_IDENTITY, *self.frames(angles)[:-1]]
        return [points @ frame[:3, :3].T + frame[:3, 3] for points, frame in zip(self.points, frames, strict=True)]

    def outline_at(self, angles: np.ndarray) -> np.ndarray:
        """Points (K, 3) in the world that a picture of the whole arm must hold: not its URDF's walls and benches."""
        fixed, *moving = self.points_at(angles)
        is_base = np.linalg.norm(fixed - self.origins[0, :3, 3], axis=1) < self.reach / 2
        return np.concatenate([fixed[is_base], *moving])

    @cached_property
    def chain(self) -> np.ndarray:
        """Its joints and its tip, as the compiled kinematics read them."""
        return rodrigues_terms(self.origins, self.axes, self.tip_in_last_joint)

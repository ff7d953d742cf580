"""An arm, as plain arrays that travel to workers."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from .kinematics import forward_along, rodrigues_terms
from .solids import transformed

_THROUGH_A_BOX = np.array(list(product(np.linspace(-1, 1, 4), repeat=3)))  # a grid, in halves of its size
_IDENTITY = np.eye(4)


class Boxes(NamedTuple):
    """The B boxes by which an arm collides: those of its `simulation_urdf`, or ones that hold its shapes."""

    body: np.ndarray  # (B,), 0 for the base, or else the number from 1 of the last joint that moves it
    frame: np.ndarray  # (B, 4, 4), of its centre in that joint's frame, or for the base in the world
    half_size: np.ndarray  # (B, 3), in metres

    def where(self, chosen: np.ndarray) -> "Boxes":
        """Those for which `chosen` (B,) is true."""
        return Boxes(*(column[chosen] for column in self))


def reach_of(origins: np.ndarray) -> float:
    """The length in metres of a stretched arm with these `origins`, from its second joint to its last."""
    return float(np.linalg.norm(origins[2:, :3, 3], axis=1).sum())


@dataclass(frozen=True, eq=False)
class Arm:
    """A chain of revolute joints over a table whose top is the world's z = 0."""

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
    base_x: np.ndarray  # (3,), in the world: the x axis of the link that carries the first joint
    boxes: Boxes
    box_links: tuple[str, ...]  # for each box, the name of its link in the user's file
    tip_in_last_joint: np.ndarray  # (4, 4), z pointing out of the arm

    def __eq__(self, other: object) -> bool:
        """A copy that has travelled to a worker is equal, so that what was built for the last one serves again."""
        return isinstance(other, Arm) and self._essence == other._essence

    def __hash__(self) -> int:
        return hash(self.joint_names)

    @cached_property
    def _essence(self) -> tuple[str, bytes, bytes]:
        return self.simulation_urdf, self.tip_in_last_joint.tobytes(), self.max_torque.tobytes()

    def extended(self, length: float) -> "Arm":
        """With its tip `length` metres further out, as at the end of a finger."""
        tip = self.tip_in_last_joint.copy()
        tip[:3, 3] += length * tip[:3, 2]
        return replace(self, tip_in_last_joint=tip)

    @property
    def reach(self) -> float:
        """The length of the stretched arm from its second joint to its last, in metres."""
        return reach_of(self.origins)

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

    @cached_property
    def points(self) -> tuple[np.ndarray, ...]:
        """Points (K, 3) of the base, then of each joint in its frame: its origin, then a grid through each box."""
        bodies = [[np.zeros((1, 3))] for _ in range(len(self.joint_names) + 1)]
        for body, frame, half_size in zip(*self.boxes, strict=True):
            bodies[body].append(transformed(_THROUGH_A_BOX * half_size, frame))
        return tuple(map(np.concatenate, bodies))

    def points_at(self, angles: np.ndarray) -> list[np.ndarray]:
        """`points` in the world, at joint angles (joints,)."""
        frames = [_IDENTITY, *self.frames(angles)[:-1]]
        return [transformed(points, frame) for points, frame in zip(self.points, frames, strict=True)]

    def outline_at(self, angles: np.ndarray) -> np.ndarray:
        """Points (K, 3) in the world that a picture of the whole arm must hold: not its URDF's walls and benches."""
        fixed, *moving = self.points_at(angles)
        is_base = np.linalg.norm(fixed - self.origins[0, :3, 3], axis=1) < self.reach / 2
        return np.concatenate([fixed[is_base], *moving])

    @cached_property
    def chain(self) -> np.ndarray:
        """Its joints and its tip, as the compiled kinematics read them."""
        return rodrigues_terms(self.origins, self.axes, self.tip_in_last_joint)

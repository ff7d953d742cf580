"""What a simulation is asked to do, and what it reports. At each tick, the motors get a new goal."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from ...robots.arm import Arm
from ...robots.line_following import follow

_POINTING_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])  # the arm's tip has z down, and what it holds has z up


class Trajectory(NamedTuple):
    """Where the arm's tip is to be at each of T ticks, with the hand pointing straight down."""

    position: np.ndarray  # (T, 3), in metres
    rate: float  # ticks a second
    yaw: np.ndarray | None = None  # (T,), the hand's turn from the first tick in radians; None leaves it free


class Kick(NamedTuple):
    """A sudden change of the object's velocity."""

    tick: int
    velocity: tuple[float, float, float]  # m/s


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """An arm carries something along a trajectory, past one free object and any fixed ones."""

    arm: Arm
    posture: np.ndarray  # (joints,), in radians, near which the arm starts
    held: RigidObject  # whose origin is the arm's tip, and whose axes are the world's at the first tick
    trajectory: Trajectory
    object: RigidObject
    pose: np.ndarray  # (7,), where that lies at first
    friction: float  # between it and the table
    obstacles: tuple[Shape, ...] = ()  # in the world's frame
    kick: Kick | None = None
    ends_on_touch: bool = False  # of anything but the table
    is_gentle: bool = False  # whether the arm is known to keep to its plan in empty air, which is then not simulated

    @cached_property
    def plan(self) -> np.ndarray:
        """The joint angles (T, joints) that follow the trajectory. Raises UnreachableError if there are none."""
        return follow(self.arm, self.trajectory.position, self.posture, self.trajectory.rate, self.trajectory.yaw)

    @cached_property
    def planned_speeds(self) -> np.ndarray:
        """(T, joints), in rad/s, with which the arm arrives at each tick."""
        speeds = np.zeros_like(self.plan)
        speeds[1:] = (self.plan[1:] - self.plan[:-1]) * self.trajectory.rate
        return speeds

    @cached_property
    def last_moving_tick(self) -> int:
        """After which the plan stands still."""
        return int(np.flatnonzero(self.planned_speeds.any(axis=1)).max(initial=0))

    @cached_property
    def planned_frames(self) -> np.ndarray:
        """(T, joints + 1, 4, 4), as `Arm.frames_along` gives them."""
        return self.arm.frames_along(self.plan)

    @cached_property
    def grip(self) -> "Grip":
        axis = self.held.shape.round_axis
        if axis is not None and axis[2] == 1 and not self.held.shape.anchor.any():
            return Grip(self.arm, self.held, None)  # any turn serves, so all motions share one
        x, y = self.planned_frames[0, -1, :2, 0]
        return Grip(self.arm, self.held, float(np.arctan2(y, x)))


class Grip(NamedTuple):
    """How an arm holds something. Equal grips let an engine keep what it has built."""

    arm: Arm
    held: RigidObject
    hand_yaw: float | None  # radians from the x axis of what is held to that of the arm's tip

    @property
    def mount(self) -> np.ndarray:
        """(4, 4): the frame of what is held, in that of the arm's last joint."""
        cos = np.cos(self.hand_yaw or 0)
        sin = np.sin(self.hand_yaw or 0)
        turned_back = np.array([[cos, sin, 0, 0], [-sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        return self.arm.tip_in_last_joint @ _POINTING_DOWN @ turned_back


class Touches(NamedTuple):
    """What is in contact."""

    held_and_object: bool = False
    held_and_obstacle: bool = False
    arm_and_obstacle: bool = False


class Record(NamedTuple):
    """What happened at each of T ticks: those of the trajectory or, if the motion ended on a touch, up to that."""

    pose: np.ndarray  # (T, 7), of the object
    tip: np.ndarray  # (T, 3)
    joint_pos: np.ndarray  # (T, joints)
    joint_vel: np.ndarray  # (T, joints)
    at_rest: np.ndarray  # (7,), where the object ends once the arm is gone
    touches: Touches  # that ended the motion
    simulated_ticks: int  # by the engine, the object's settling included

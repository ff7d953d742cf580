"""The little that a physics engine must do for the simulator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ...core.errors import AffordlabError
from ...core.pushing.config import EngineName
from .motion import Motion, Touches

Vector = Sequence[float] | np.ndarray

GRAVITY = (0.0, 0.0, -9.81)  # m/s²
STEP_RATE = 240  # Hz, at least
LINK_FRICTION = 0.5  # between the arm's own links and the object
ROLLING_FRICTION = 0.0005  # metres, for a round object, which would otherwise roll on for ever


class Engine(ABC):
    """Simulates one motion at a time. What it finds must not depend on the motions before."""

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        self.gravity = gravity

    @abstractmethod
    def begin(self, motion: Motion, tick: int) -> None:
        """Set the object at rest, and the arm on its plan at that tick, at the plan's speeds."""

    @abstractmethod
    def advance(self, tick: int) -> None:
        """Simulate up to that tick from the one before, with the motors making for its planned angles."""

    @abstractmethod
    def advance_without_arm(self) -> None:
        """Simulate a tick's time, with the arm gone for good."""

    @abstractmethod
    def joint_states(self) -> tuple[Vector, Vector]:
        """The arm's angles in radians, and its speeds in rad/s."""

    @abstractmethod
    def pose(self) -> Vector:
        """The object's (7,)."""

    @abstractmethod
    def velocity(self) -> tuple[Vector, Vector]:
        """That of the object's centre of mass (3,) in m/s, and its spin (3,) in rad/s, in any axes."""

    @abstractmethod
    def kick(self, velocity: Vector) -> None:
        """Set the object's velocity (3,), in m/s, without spin."""

    @abstractmethod
    def touches(self) -> Touches:
        """As of the last step."""

    @abstractmethod
    def close(self) -> None: ...


def steps_per_tick(rate: float) -> int:
    """For so many ticks a second."""
    return math.ceil(round(STEP_RATE / rate, 9))


def engine_class(name: EngineName) -> type[Engine]:
    """Only the engine that is asked for is imported."""
    if name == "pybullet":
        from .pybullet_engine import PybulletEngine

        return PybulletEngine
    try:
        from .mujoco_engine import MujocoEngine
    except ImportError as error:
        raise AffordlabError(
            f"--engine mujoco needs the extra of that name ({error}). In affordlab's folder, run "
            "pip install '.[mujoco]'."
        ) from error
    return MujocoEngine

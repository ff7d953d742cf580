"""The little that a physics engine must do for the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from .motion import Motion, Touches

Vector = Sequence[float] | np.ndarray

GRAVITY = (0.0, 0.0, -9.81)  # m/s²
LINK_FRICTION = 0.5  # between the arm's own links and the object


class Engine(ABC):
    """Simulates one motion at a time. What it finds must not depend on the motions before."""

    lead_in = 0  # ticks that an object needs to sink into its rest, before it is touched

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        self.gravity = gravity

    def expect(self, motions: Sequence[Motion]) -> None:  # noqa: B027
        """These come next, in this order, in case it gains from preparing for them together."""

    @abstractmethod
    def begin(self, motion: Motion, tick: int) -> None:
        """Set the object at rest, and the arm on its plan at that tick, at the plan's speeds."""

    @abstractmethod
    def set_stride(self, seconds: float, steps: int) -> None:
        """How long a `stride` lasts, and into how many steps it is divided. Call `aim` after this."""

    @abstractmethod
    def aim(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        """Let the motors make for `angles` (joints,) in radians, which `speeds` in rad/s would reach in a tick."""

    @abstractmethod
    def stride(self) -> None:
        """Simulate."""

    @abstractmethod
    def remove_arm(self) -> None:
        """For the rest of this motion."""

    @abstractmethod
    def joint_states(self) -> tuple[Vector, Vector]:
        """The arm's angles in radians, and its speeds in rad/s."""

    @abstractmethod
    def pose(self) -> Vector:
        """The object's (7,)."""

    @abstractmethod
    def velocity(self) -> tuple[Vector, Vector]:
        """That of the object's centre of mass (3,) in m/s, and its spin (3,) in rad/s, which may be in any axes."""

    @abstractmethod
    def kick(self, velocity: Vector, spin: Vector = (0, 0, 0)) -> None:
        """Set the object's `velocity`."""

    @abstractmethod
    def presses_harder_than(self, force: float) -> bool:
        """Whether the arm and what it holds pressed on the object with more than so many newtons, in the last step."""

    @abstractmethod
    def overlap(self) -> float:
        """The most metres by which the object lies inside anything."""

    @abstractmethod
    def touches(self) -> Touches:
        """As of the last step."""

    def tidy(self) -> None:  # noqa: B027
        """Leave nothing outside this process, which may end while the engine waits for more motions."""

    @abstractmethod
    def close(self) -> None: ...

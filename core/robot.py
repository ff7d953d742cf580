"""What a real arm must offer to stand in for the simulator."""

from typing import NamedTuple, Protocol

import numpy as np

from .command import Command
from .objects.shape import Shape


class Recording(NamedTuple):
    """What was measured during a push, a row for each moment, at any rate. NaN is no measurement."""

    time: np.ndarray  # (rows,), seconds since the push began
    pose: np.ndarray  # (rows, 7), of the object
    tip: np.ndarray | None = None  # (rows, 3)
    joint_pos: np.ndarray | None = None  # (rows, joints)
    joint_vel: np.ndarray | None = None  # (rows, joints)


class Robot(Protocol):
    """It may also have `reset()`, which is called before each episode, to lay the object out."""

    def look(self) -> tuple[Shape, np.ndarray]:
        """The object's shape, and the pose (7,) in which it lies now."""
        ...

    def execute(self, command: Command) -> Recording:
        """Push. Raise UnreachableError, before moving, to refuse; any other exception says that the push failed."""
        ...

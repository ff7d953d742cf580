"""An object as it lies, and the finger that is to push it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..objects.finger import BALL_RADIUS
from ..objects.rigid import RigidObject
from ..objects.shape import Shape
from ..pose import make_pose, rotation_of, yaw_rotation
from .actions import Ring


@dataclass(frozen=True, eq=False)
class SceneState:
    """How things stand before a push."""

    object: RigidObject
    pose: np.ndarray  # (7,), of the object
    finger_radius: float = BALL_RADIUS  # metres

    @property
    def shape(self) -> Shape:
        return self.object.shape

    @cached_property
    def ring(self) -> Ring:
        """Where pushes at it start."""
        return Ring.about(self.shape, self.pose, self.finger_radius)

    def at(self, pose: np.ndarray) -> Self:
        """With the object at another pose (7,)."""
        return replace(self, pose=pose)

    def moved_to(self, centre: np.ndarray, facing: float) -> Self:
        """Slid and turned on the table, until its ring has this `centre` (2,) in metres and `facing` in radians."""
        ring = self.ring
        turn = yaw_rotation(np.array(facing - ring.facing))
        position = turn @ (self.pose[:3] - np.append(ring.centre, 0)) + np.append(centre, 0)
        return self.at(make_pose(position, turn @ rotation_of(self.pose)))

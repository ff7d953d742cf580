"""An object as it lies, and the finger that is to push it."""

from dataclasses import dataclass, field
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
    known_ring: Ring | None = field(default=None, repr=False)

    @property
    def shape(self) -> Shape:
        return self.object.shape

    @cached_property
    def ring(self) -> Ring:
        """Where pushes at it start."""
        return self.known_ring or Ring.about(self.shape, self.pose, self.finger_radius)

    def at(self, pose: np.ndarray) -> Self:
        """With the object at another pose (7,)."""
        return type(self)(self.object, pose, self.finger_radius)

    def moved_to(self, centre: np.ndarray, facing: float) -> Self:
        """Slid and turned on the table, until its ring has this `centre` (2,) in metres and `facing` in radians."""
        ring = self.ring
        turn = yaw_rotation(np.array(facing - ring.facing))
        position = turn @ (self.pose[:3] - np.append(ring.centre, 0)) + np.append(centre, 0)
        pose = make_pose(position, turn @ rotation_of(self.pose))
        return type(self)(
            self.object, pose, self.finger_radius, ring._replace(centre=centre.round(9), facing=float(facing))
        )

"""An object as it lies, and the finger that is to push it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from ..objects.finger import BALL_RADIUS
from ..objects.rigid import RigidObject
from ..objects.shape import Shape
from ..pose import turned_about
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
        pose = turned_about(self.pose, ring.centre, facing - ring.facing)
        pose[:2] += centre - ring.centre
        return type(self)(
            self.object, pose, self.finger_radius, ring._replace(centre=centre.round(9), facing=float(facing))
        )

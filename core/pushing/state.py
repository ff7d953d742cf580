"""A polyflap as it lies."""

from typing import NamedTuple

import numpy as np

from ..polyflap import Polyflap
from ..pose import make_pose, rotation_of, yaw_rotation
from .actions import Ring


class SceneState(NamedTuple):
    """A polyflap as it lies before a push."""

    polyflap: Polyflap
    pose: np.ndarray  # (7,)

    @property
    def ring(self) -> Ring:
        """Where pushes at it start."""
        return Ring.about(self.polyflap, self.pose)

    def moved_to(self, centre: np.ndarray, facing: float) -> "SceneState":
        """Slid and turned on the table, until its ring has this `centre` (2,) in metres and `facing` in radians."""
        ring = self.ring
        turn = yaw_rotation(np.array(facing - ring.facing))
        position = turn @ (self.pose[:3] - np.append(ring.centre, 0)) + np.append(centre, 0)
        return SceneState(self.polyflap, make_pose(position, turn @ rotation_of(self.pose)))

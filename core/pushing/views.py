"""The cameras `top` and `side`, which are fixed for a scene."""

from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..errors import require_range
from ..pose import yaw_rotation
from .config import CameraName

PICTURE_SIDES = 16, 4096  # the fewest and the most pixels
# The upright cylinder that holds a scene's pushes, in metres at full scale.
_RADIUS = 0.28
_HEIGHT = 0.12
# From the scene to each camera, for an arm that faces +x. From straight above, the wrist would hide the object.
_DIRECTIONS = {"top": np.array([0.7, 0.0, 1.0]), "side": np.array([0.35, -1.0, 0.55])}
_RIM_POINTS = 24


class Region(NamedTuple):
    """The part of the table that the cameras watch: an upright cylinder, in metres."""

    centre: np.ndarray  # (3,), on the table
    radius: float
    height: float
    bearing: float  # radians from +x, in which the arm faces it

    @staticmethod
    def of_scene(centre: np.ndarray, scale: float, base: np.ndarray) -> "Region":
        """That of a scene with this centre (2,) and scale, whose arm stands at `base` (2,)."""
        x, y = centre - base
        return Region(np.append(centre, 0), scale * _RADIUS, scale * _HEIGHT, np.arctan2(y, x))

    @staticmethod
    def around(lowest: np.ndarray, highest: np.ndarray) -> "Region":
        """That which holds the box between two corners (3,), and stands on its floor."""
        size = highest - lowest
        x, y, _ = (lowest + highest) / 2
        return Region(np.array([x, y, lowest[2]]), np.hypot(*size[:2]) / 2, size[2], np.arctan2(y, x))

    def camera(self, name: CameraName, size: tuple[int, int]) -> Camera:
        """The camera that just sees all of it. `size` is the picture's width and height in pixels."""
        for side in size:
            require_range("A side of the picture's size", side, *PICTURE_SIDES)
        angles = self.bearing + np.linspace(0, 2 * np.pi, _RIM_POINTS, endpoint=False)
        rim = self.centre + self.radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(_RIM_POINTS)])
        points = np.concatenate([rim, rim + np.array([0, 0, self.height])])
        return Camera.framing(points, yaw_rotation(np.array(self.bearing)) @ _DIRECTIONS[name], size)

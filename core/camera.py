"""A pinhole camera, shared by PyBullet's pictures and by what is drawn over them."""

from typing import NamedTuple

import numpy as np


class Camera(NamedTuple):
    """It looks from `eye` at `target` with z up. The field of view is vertical, in radians."""

    eye: np.ndarray
    target: np.ndarray
    field_of_view: float
    size: tuple[int, int]  # width, height

    @staticmethod
    def framing(points: np.ndarray, direction: np.ndarray, size: tuple[int, int]) -> "Camera":
        """The camera that stands off in `direction` and just sees all `points` (K, 3)."""
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        distance = 5 * np.linalg.norm(points - middle, axis=1).max()
        trial = Camera(middle + distance * direction / np.linalg.norm(direction), middle, np.pi / 2, size)
        fill = np.abs(2 * trial.project(points) / size - 1).max()
        return trial._replace(field_of_view=2 * np.arctan(1.08 * fill))

    def enlarged(self, factor: int) -> "Camera":
        return self._replace(size=(factor * self.size[0], factor * self.size[1]))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2), from the top left corner, of points (..., 3)."""
        forward = (self.target - self.eye) / np.linalg.norm(self.target - self.eye)
        right = np.cross(forward, [0, 0, 1])
        right /= np.linalg.norm(right)
        seen = (points - self.eye) @ np.array([right, np.cross(forward, right), forward]).T
        focal_length = self.size[1] / 2 / np.tan(self.field_of_view / 2)
        return np.array(self.size) / 2 + focal_length * seen[..., :2] / seen[..., 2:]

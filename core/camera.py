"""A pinhole camera, shared by PyBullet's pictures and by what is drawn over them."""

from typing import NamedTuple

import numpy as np

_CENTRING_ROUNDS = 8
_CLOSENESS = 0.8  # the distance from the subject, as a share of that to the farthest point in the picture
_NEAREST = 0.01  # metres in front of the eye
_FRAMING_DISTANCE = 5  # in radii of the points that are framed
# The picture's size, over that of what it must show.
_FRAMING_MARGIN = 1.08
_CLOSE_UP_MARGIN = 1.04


class Camera(NamedTuple):
    """It looks from `eye` at `target` with z up. The field of view is vertical, in radians."""

    eye: np.ndarray  # (3,), in metres
    target: np.ndarray  # (3,), in metres
    field_of_view: float
    size: tuple[int, int]  # width and height, in pixels

    @staticmethod
    def framing(points: np.ndarray, direction: np.ndarray, size: tuple[int, int]) -> "Camera":
        """The camera that stands off in `direction` and just sees all `points` (K, 3)."""
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        distance = _FRAMING_DISTANCE * np.linalg.norm(points - middle, axis=1).max()
        trial = Camera(middle + distance * direction / np.linalg.norm(direction), middle, np.pi / 2, size)
        return trial._zoomed_to(points, _FRAMING_MARGIN)

    @staticmethod
    def close_to(
        subject: np.ndarray, surroundings: np.ndarray, direction: np.ndarray, size: tuple[int, int]
    ) -> "Camera":
        """A wide-angle camera that just sees everything, and stands so near the subject that this looks large.

        Args:
            subject: Points (K, 3), in metres.
            surroundings: Further points (M, 3) that must be in the picture.
            direction: From the subject to the eye, (3,), of any length.
            size: The picture's width and height in pixels.
        """
        points = np.concatenate([subject, surroundings])
        middle = (subject.min(axis=0) + subject.max(axis=0)) / 2
        direction = direction / np.linalg.norm(direction)
        farthest = np.linalg.norm(points - middle, axis=1).max()
        foremost = ((points - middle) @ direction).max()
        eye = middle + max(_CLOSENESS * farthest, 2 * foremost) * direction
        camera = Camera(eye, (points.min(axis=0) + points.max(axis=0)) / 2, np.pi / 2, size)
        for _ in range(_CENTRING_ROUNDS):
            pixels = camera.project(points)
            off_centre = (pixels.min(axis=0) + pixels.max(axis=0) - size) / 2
            # At this field of view, the focal length is half the picture's height.
            metres_per_pixel = np.linalg.norm(camera.target - eye) / (size[1] / 2)
            camera = camera._replace(target=camera.target + metres_per_pixel * off_centre @ camera._axes()[:2])
        return camera._zoomed_to(points, _CLOSE_UP_MARGIN)

    def enlarged(self, factor: int) -> "Camera":
        """The same view with `factor` times as many pixels each way."""
        return self._replace(size=(factor * self.size[0], factor * self.size[1]))

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.size[1] / 2 / np.tan(self.field_of_view / 2)

    @property
    def intrinsics(self) -> np.ndarray:
        """(3, 3), from its own frame to pixels. As in OpenCV, and unlike `project`, pixels' centres are whole."""
        x, y = (np.array(self.size) - 1) / 2
        return np.array([[self.focal_length, 0, x], [0, self.focal_length, y], [0, 0, 1]])

    @property
    def extrinsics(self) -> np.ndarray:
        """(4, 4), from the world to its own frame, in metres. As in OpenCV, x points right, y down and z ahead."""
        matrix = np.eye(4)
        matrix[:3, :3] = self._axes()
        matrix[:3, 3] = -self._axes() @ self.eye
        return matrix

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2), from the top left corner, of points (..., 3)."""
        seen = (points - self.eye) @ self._axes().T
        return np.array(self.size) / 2 + self.focal_length * seen[..., :2] / seen[..., 2:]

    def in_front(self, ends: np.ndarray) -> np.ndarray:
        """The ends (2, 3) of that part of a line which can be projected, or (0, 3) if it is all behind the eye."""
        depths = (ends - self.eye) @ self._axes()[2] - _NEAREST
        if (depths <= 0).all():
            return np.empty((0, 3))
        if (depths >= 0).all():
            return ends
        crossing = ends[0] + (ends[1] - ends[0]) * depths[0] / (depths[0] - depths[1])
        return np.array([ends[depths.argmax()], crossing])

    def _zoomed_to(self, points: np.ndarray, margin: float) -> "Camera":
        """With the points (K, 3) filling the picture. Its own field of view must be a right angle."""
        fill = np.abs(2 * self.project(points) / self.size - 1).max()
        return self._replace(field_of_view=2 * np.arctan(margin * fill))

    def _axes(self) -> np.ndarray:
        """The rows (3, 3) point to the picture's right, down it, and into it."""
        forward = (self.target - self.eye) / np.linalg.norm(self.target - self.eye)
        right = np.cross(forward, [0, 0, 1])
        right /= np.linalg.norm(right)
        return np.array([right, np.cross(forward, right), forward])

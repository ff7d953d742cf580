"""A change of pose as six lengths, whose norm is about the distance that the object's corners move."""

from dataclasses import dataclass

import numpy as np

from ...core.episodes import Episodes
from ...core.objects.batches import Shapes
from ...core.pose import (
    make_pose,
    rotate,
    rotation_from_vector,
    rotation_of,
    unrotate,
    vector_from_quaternion,
    without_sign_flips,
    yaw_rotation,
)

MOTION = 6  # numbers in a motion
_RADIUS_OF_UNKNOWN_OBJECT = 0.03  # metres


@dataclass(frozen=True, eq=False)
class Body:
    """A motion is the shift of `centre`, then the rotation vector times `radius`, both in the push's axes."""

    centre: np.ndarray  # (N or 1, 1, 3), in metres, in the object's frame
    radius: np.ndarray  # (N or 1, 1, 1), in metres

    @staticmethod
    def of(shapes: Shapes | None) -> "Body":
        """With each shape's centre of mass. An object of unknown shape turns about the origin of its pose."""
        if shapes is None:
            return Body(np.zeros((1, 1, 3)), np.full((1, 1, 1), _RADIUS_OF_UNKNOWN_OBJECT))
        return Body(shapes.centre_of_mass[:, None], shapes.radius[:, None, None])

    def centre_at(self, pose: np.ndarray) -> np.ndarray:
        """Where the centre is in the world (N, F, 3), at poses (N, F, 7)."""
        return pose[..., :3] + rotate(rotation_of(pose), self.centre)

    def motion(self, start: np.ndarray, end: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """The motions (N, F, 6), in metres, from some poses to others. The rotation runs on smoothly past half a turn.

        Args:
            start: (N, F or 1, 7).
            end: (N, F, 7).
            axes: (N, F or 1, 3, 3), from `push_axes`.
        """
        shift = self.centre_at(end) - self.centre_at(start)
        rotation = rotation_of(end) @ rotation_of(start).mT
        quaternion = without_sign_flips(make_pose(shift, rotation))[..., 3:]
        turn = vector_from_quaternion(quaternion)
        return np.concatenate([unrotate(axes, shift), self.radius * unrotate(axes, turn)], axis=-1)

    def moved(self, start: np.ndarray, motion: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """The inverse of `motion`: the poses (N, F, 7) that motions (N, F, 6) lead to from `start`."""
        turn = rotate(axes, motion[..., 3:]) / self.radius
        rotation = rotation_from_vector(turn) @ rotation_of(start)
        centre = self.centre_at(start) + rotate(axes, motion[..., :3])
        return without_sign_flips(make_pose(centre - rotate(rotation, self.centre), rotation))


def push_axes(episodes: Episodes) -> np.ndarray:
    """Axes (N, F, 3, 3) with z up and x along the push, in which the same push looks the same anywhere."""
    if episodes.command is not None:
        heading = episodes.command[:, 3:4]
    elif episodes.tip_yaw is not None:
        heading = episodes.tip_yaw
    else:
        towards_object = episodes.pose[:, :1, :3] - episodes.pusher_path()[:, :1]
        heading = np.arctan2(towards_object[..., 1], towards_object[..., 0])
    return yaw_rotation(np.broadcast_to(heading, episodes.time.shape).copy())

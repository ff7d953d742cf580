"""Pictures of pushes, with the arm in its own meshes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from ...core.camera import Camera
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.pictures import Picture
from ...core.pose import place, yaw_rotation
from ...robots.line_following import solve
from .scene import Scene
from .stage import Stage

_DIRECTION = np.array([0.85, -1.0, 0.5])  # from the scene to the camera, for an arm that faces +x
_PORTRAIT_REACH = 0.17  # metres to either side of the scene's centre, at full scale
_PORTRAIT_HEIGHT = 0.15  # metres, at full scale


def frame_episode(scene: Scene, episode: Episodes, size: tuple[int, int]) -> Camera:
    """A camera that keeps the object and the whole arm in view. Cut off by the frame, an arm seems in pieces."""
    assert episode.joint_pos is not None and episode.shapes is not None
    arm = np.concatenate([scene.arm.outline_at(angles) for angles in episode.joint_pos[0]])
    corners = place(episode.pose[0], episode.shapes.each[0].extremes).reshape(-1, 3)
    return Camera.close_to(corners, arm, _direction(scene), size)


def photograph(scene: Scene, episode: Episodes, camera: Camera) -> Iterator[np.ndarray]:
    """An RGBA image for each frame, without the table."""
    with Stage(camera, scene.arm, scene.scale, table_height=None) as stage:
        for picture in pictures_of(stage, episode, range(episode.frames)):
            yield np.dstack([picture.colour, np.where(picture.labels > 0, 255, 0).astype(np.uint8)])


def pictures_of(stage: Stage, episode: Episodes, frames: Iterable[int]) -> Iterator[Picture]:
    """Those frames of one episode. Bodies are set to what was logged; nothing is simulated."""
    assert episode.shapes is not None
    radius = float(np.mean(episode.ball_radius))
    tip = episode.tip
    if tip is None and episode.command is not None:
        tip = episode.pusher_path()
    for frame in frames:
        stage.set_object(episode.shapes.each[0], episode.pose[0, frame])
        if stage.has_arm:
            assert episode.joint_pos is not None
            stage.set_arm(episode.joint_pos[0, frame], radius)
        elif tip is not None:
            stage.set_finger(tip[0, frame], radius)
        yield stage.picture()


def portrait_camera(scene: Scene, size: tuple[int, int]) -> Camera:
    """It sees the room about the scene's centre, and the whole arm with its finger at any corner of that."""
    sides = [-_PORTRAIT_REACH, _PORTRAIT_REACH]
    corners = np.append(scene.centre, 0) + scene.scale * np.array(list(product(sides, sides, [0, _PORTRAIT_HEIGHT])))
    postures = [scene.home]
    for corner in corners:
        with suppress(UnreachableError):
            postures.append(solve(scene.arm, corner, scene.home))
    arm = np.concatenate([scene.arm.outline_at(angles) for angles in postures])
    return Camera.close_to(corners, arm, _direction(scene), size)


def _direction(scene: Scene) -> np.ndarray:
    """From the side of the table that the arm faces."""
    x, y = scene.centre - scene.arm.origins[0, :2, 3]
    return yaw_rotation(np.arctan2(y, x)) @ _DIRECTION

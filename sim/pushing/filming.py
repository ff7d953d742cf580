"""Pictures of pushes, with the arm in its own meshes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from ...core.camera import Camera
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.objects.finger import ROD_LENGTH, Finger
from ...core.pose import make_pose, place, yaw_rotation
from ...core.pushing.state import SceneState
from ...robots.line_following import solve
from ..bodies import add_likeness, add_table
from ..studio import Studio
from .scene import Scene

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
    """An RGBA image for each frame, without the table. Bodies are set to what was logged; nothing is simulated."""
    assert episode.joint_pos is not None and episode.shapes is not None
    with Studio() as world:
        body = add_likeness(world, episode.shapes.each[0])
        set_arm = _add_arm(world, scene, float(np.mean(episode.ball_radius)))
        image = np.empty(0)
        shown = None
        for pose, angles in zip(episode.pose[0], episode.joint_pos[0], strict=True):
            wanted = [*pose, *angles]
            if wanted != shown:  # or else nothing has moved, and the last image serves
                world.set_pose(body, pose)
                set_arm(angles)
                image = world.render(camera)
                shown = wanted
            yield image


def portrait(
    scene: Scene, state: SceneState, angles: np.ndarray, goal: np.ndarray | None, size: tuple[int, int]
) -> np.ndarray:
    """An RGB image (height, width, 3) from a camera that never moves.

    Args:
        scene: The arm and its place.
        state: The object as it lies.
        angles: (joints,), of the arm, in radians.
        goal: A pose (7,) at which to draw a blue object, or None.
        size: The image's width and height in pixels.
    """
    with Studio() as world:
        add_table(world)
        world.set_pose(add_likeness(world, state.shape), state.pose)
        if goal is not None:
            world.set_pose(add_likeness(world, state.shape, "0.35 0.6 0.9"), goal)
        set_arm = _add_arm(world, scene, state.finger_radius)
        set_arm(angles)
        return world.render(_portrait_camera(scene, size))[..., :3].copy()


def _portrait_camera(scene: Scene, size: tuple[int, int]) -> Camera:
    """It sees the room about the scene's centre, and the whole arm with its finger at any corner of that."""
    sides = [-_PORTRAIT_REACH, _PORTRAIT_REACH]
    corners = np.append(scene.centre, 0) + scene.scale * np.array(list(product(sides, sides, [0, _PORTRAIT_HEIGHT])))
    postures = [scene.home]
    for corner in corners:
        with suppress(UnreachableError):
            postures.append(solve(scene.arm, corner, scene.home))
    arm = np.concatenate([scene.arm.outline_at(angles) for angles in postures])
    return Camera.close_to(corners, arm, _direction(scene), size)


def _add_arm(world: Studio, scene: Scene, finger_radius: float) -> Callable[[np.ndarray], None]:
    """Add the arm and its finger, and return a function that sets its joint angles."""
    finger = add_likeness(world, Finger(finger_radius, scene.scale * ROD_LENGTH), "0.3 0.3 0.33")
    arm = world.load_quietly(scene.arm.drawn_urdf)
    joints = world.indices(arm, scene.arm.joint_names)

    def set_angles(angles: np.ndarray) -> None:
        tip = scene.arm.frames(angles)[-1]
        world.set_pose(finger, make_pose(tip[:3, 3], tip[:3, :3] * [1, -1, -1]))
        world.set_joint_states(arm, joints, angles)

    return set_angles


def _direction(scene: Scene) -> np.ndarray:
    """From the side of the table that the arm faces."""
    x, y = scene.centre - scene.arm.origins[0, :2, 3]
    return yaw_rotation(np.arctan2(y, x)) @ _DIRECTION

"""Pictures of a logged episode, with the arm in its own meshes."""

from collections.abc import Iterator

import numpy as np

from ...core.camera import Camera
from ...core.episodes import Episodes
from ...core.pose import make_pose, place
from ..world import World
from .bodies import add_finger_model, add_polyflap
from .scene import Scene

_DIRECTION = np.array([1.0, -0.75, 0.5])


def frame_episode(scene: Scene, episode: Episodes, size: tuple[int, int]) -> Camera:
    """A camera that keeps the polyflap, the finger and the arm's wrist in view."""
    assert episode.joint_pos is not None and episode.shapes is not None
    hand = np.concatenate([scene.arm.frames(angles)[-3:, :3, 3] for angles in episode.joint_pos[0]])
    corners = place(episode.pose[0], episode.shapes.each[0].corners).reshape(-1, 3)
    return Camera.framing(np.concatenate([hand, corners]), _DIRECTION, size)


def photograph(scene: Scene, episode: Episodes, camera: Camera) -> Iterator[np.ndarray]:
    """An RGBA image for each frame, without the table. Bodies are set to what was logged; nothing is simulated."""
    assert episode.joint_pos is not None and episode.shapes is not None
    with World() as world:
        flap, finger = add_polyflap(world, episode.shapes.each[0], episode.pose[0, 0]), add_finger_model(world)
        arm = world.load(scene.arm.urdf_path, fixed=True)
        joints = [world.indices(arm)[name] for name in scene.arm.joint_names]
        image, shown = np.empty(0), None
        for pose, angles in zip(episode.pose[0], episode.joint_pos[0], strict=True):
            if shown != (state := [*pose, *angles]):
                tip = scene.arm.frames(angles)[-1]
                world.set_pose(flap, pose)
                world.set_pose(finger, make_pose(tip[:3, 3], tip[:3, :3]))
                world.set_joint_angles(arm, joints, angles)
                image, shown = world.render(camera), state
            yield image

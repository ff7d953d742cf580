"""The pushing environment's pictures: what an agent observes, and what a person watches."""

import numpy as np

from ..core.pictures import Picture
from ..core.pushing.config import CameraName
from ..core.pushing.state import SceneState
from ..core.pushing.views import Region
from ..sim.pushing.filming import portrait_camera
from ..sim.pushing.scene import Scene
from ..sim.pushing.stage import Stage


class Observer:
    """The view from `top` or `side`. It leaves out the arm, which would hide the object and decides nothing.

    Actions count from the way that the object faces, which a box or a cylinder does not show. So the finger waits where
    a push of bearing 0 starts.
    """

    def __init__(self, scene: Scene, camera: CameraName, size: tuple[int, int]) -> None:
        region = Region.of_scene(scene.centre, scene.scale, scene.arm.origins[0, :2, 3])
        self._stage = Stage(region.camera(camera, size), None, scene.scale)

    def close(self) -> None:
        self._stage.close()

    def image(self, state: SceneState, goal: np.ndarray | None) -> np.ndarray:
        """RGB (height, width, 3). At a goal pose (7,), the object and its finger show again in clear blue."""
        picture = self._picture(state)
        if goal is None:
            return picture.colour.copy()
        at_goal = self._picture(state.at(goal))
        masks = at_goal.masks
        return picture.colour_with_ghost(at_goal, masks["object"] | masks["finger"])

    def _picture(self, state: SceneState) -> Picture:
        ring = state.ring
        self._stage.set_object(state.shape, state.pose)
        self._stage.set_finger(np.array([*ring.start(ring.facing + np.pi), ring.heights[0]]), state.finger_radius)
        return self._stage.picture()


class Portraitist:
    """A view of the whole arm, from a camera that never moves."""

    def __init__(self, scene: Scene, size: tuple[int, int]) -> None:
        self._stage = Stage(portrait_camera(scene, size), scene.arm, scene.scale)

    def close(self) -> None:
        self._stage.close()

    def image(self, state: SceneState, angles: np.ndarray, goal: np.ndarray | None) -> np.ndarray:
        """RGB (height, width, 3), with the arm at `angles` (joints,) and a clear blue object at a goal pose (7,)."""
        self._stage.set_arm(angles, state.finger_radius)
        self._stage.set_object(state.shape, state.pose)
        picture = self._stage.picture()
        if goal is None:
            return picture.colour.copy()
        self._stage.set_object(state.shape, goal)
        at_goal = self._stage.picture()
        return picture.colour_with_ghost(at_goal, at_goal.masks["object"])

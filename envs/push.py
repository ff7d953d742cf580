"""Pushing as a Gymnasium environment: a step is a whole push."""

from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ..core.arguments import converted
from ..core.errors import AffordlabError, UnreachableError
from ..core.goals import Goal
from ..core.pushing.config import CameraName, SceneConfig
from ..sim.backends.backend import Request
from ..sim.backends.simulator import Simulator
from ..sim.pushing.building import build_scene
from .pixels import Observer, Portraitist
from .task import PushTask, action_space, require_task, state_space

Observation = Literal["state", "pixels"]

_PICTURE = 320, 240  # width and height, in pixels


class PushEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """A PushTask in the simulator."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        goal: Goal = "flip",
        render_mode: str | None = None,
        observation: Observation = "state",
        camera: CameraName = "top",
        size: tuple[int, int] = (128, 128),
        **scene: Any,
    ) -> None:
        """`camera` and `size`, a width and a height, are for observing pixels. `scene` takes SceneConfig's fields."""
        observation = converted("observation", observation, Observation)
        camera = converted("camera", camera, CameraName)
        size = converted("size", size, tuple[int, int])
        if render_mode not in (None, "rgb_array"):
            raise AffordlabError("The render_mode must be rgb_array or None.")
        self._scene = build_scene(SceneConfig(**scene))
        require_task(self._scene, goal)
        self._goal: Goal = goal
        self.render_mode = render_mode
        self.action_space = action_space()
        self.observation_space = state_space()
        self._resources = ExitStack()
        self._observer = None
        if observation == "pixels":
            self._observer = self._resources.enter_context(closing(Observer(self._scene, camera, size)))
            self.observation_space = Box(0, 255, (size[1], size[0], 3), np.uint8)
        self._backend = self._resources.enter_context(Simulator(self._scene))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Lay an object out at a random position and heading, and draw a target if the goal is a pose."""
        super().reset(seed=seed)
        self._task = PushTask(self._scene, self._goal, self.np_random)
        self._angles = self._scene.home
        return self._observation(), {"pose": self._task.state.pose.copy()}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Make one push. The reward is 1 for success, plus how much nearer the object came to a target pose.

        Args:
            action: (5,), each from −1 to 1: the bearing of the start, the aim, the height, the length and the duration.
        """
        command = self._task.command(action)
        state = self._task.state
        outcome = "unreachable"
        with suppress(UnreachableError):
            episode, (state,) = self._backend.push([Request.single(state, command, self.np_random)])
            assert episode.outcome is not None and episode.joint_pos is not None
            outcome = str(episode.outcome[0])
            self._angles = episode.joint_pos[0, -1]
        reward, is_over, info = self._task.pushed(command, outcome, state)
        # Where the pushes left are observed, running out of them ends the task. A picture does not show them.
        truncated = is_over and not info["is_success"] and self._observer is not None and self._goal == "pose"
        return self._observation(), reward, is_over and not truncated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._portraitist.image(self._task.state, self._angles, self._task.target)

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _portraitist(self) -> Portraitist:
        return self._resources.enter_context(closing(Portraitist(self._scene, _PICTURE)))

    def _observation(self) -> np.ndarray:
        if self._observer is None:
            return self._task.observation()
        return self._observer.image(self._task.state, self._task.target)

"""Pushing in a world model, as a vector environment of Gymnasium: all its pushes are predicted in one batch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core.arguments import converted, finite_array
from ..core.errors import AffordlabError, require_range
from ..core.goals import Goal
from ..core.objects.batches import Shapes
from ..core.outcome import laid_to_rest, predicted_outcomes
from ..experiments.scenes import load_for_commands, scene_of
from ..sim.pushing.building import build_scene
from .task import PushTask, action_space, require_task, state_space

_MOST_ENVIRONMENTS = 10_000
_PHYSICS = ("mass", "friction", "finger_friction", "off_centre", "noise", "engine")


class ImaginedPushEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """The task of PushEnv, in which each push has one of the futures that the model draws for it.

    An environment whose episode ends is reset in the same step. `final_obs` and `final_info` then hold its end.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        model: str | Path = "general",
        goal: Goal = "flip",
        render_mode: None = None,
        **scene: Any,
    ) -> None:
        """`scene` takes SceneConfig's fields. What is not given is that of the model's scene."""
        if render_mode is not None:
            raise AffordlabError("A model draws no pictures. Leave render_mode out.")
        if unheeded := [name for name in _PHYSICS if name in scene]:
            raise AffordlabError(
                f"A model knows the physics that it learned from, and cannot be told the {unheeded[0]}. "
                "Leave that out, and train a model on pushes that have it."
            )
        self._tasks: list[PushTask] = []
        self.num_envs = converted("num_envs", num_envs, int)
        require_range("num_envs", self.num_envs, 1, _MOST_ENVIRONMENTS)
        self._model = load_for_commands(model)
        self._scene = build_scene(scene_of(model, scene))
        require_task(self._scene, goal)
        self._goal: Goal = goal
        self.single_action_space = action_space()
        self.single_observation_space = state_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        is_reset = (options or {}).get("reset_mask") if self._tasks else None
        self._tasks = [
            PushTask(self._scene, self._goal, self.np_random)
            if is_reset is None or is_reset[number]
            else self._tasks[number]
            for number in range(self.num_envs)
        ]
        poses = np.array([task.state.pose for task in self._tasks])
        return self._observations(), {"pose": poses, "_pose": np.ones(self.num_envs, dtype=bool)}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Make one push in each environment, from `actions` (num_envs, 5)."""
        if not self._tasks:
            raise AffordlabError("Call reset before step.")
        actions = finite_array("The actions", actions)
        if actions.shape != self.action_space.shape:
            raise AffordlabError(f"The actions have shape {actions.shape}, where {self.action_space.shape} belongs.")
        commands = [task.command(action) for task, action in zip(self._tasks, actions, strict=True)]
        outcomes, poses, familiar = self._imagine(np.array(commands))

        rewards = np.zeros(self.num_envs)
        terminated = np.zeros(self.num_envs, dtype=bool)
        infos: dict[str, Any] = {"familiar": familiar, "_familiar": np.ones_like(familiar)}
        for number, task in enumerate(self._tasks):
            result = task.pushed(commands[number], str(outcomes[number]), task.state.at(poses[number]))
            rewards[number] = result.reward
            terminated[number] = result.is_over
            info = result.info
            if result.is_over:
                self._tasks[number] = PushTask(self._scene, self._goal, self.np_random)
                info = {"final_obs": task.observation(), "final_info": info, "pose": self._tasks[number].state.pose}
            infos = self._add_info(infos, info, number)
        return self._observations(), rewards, terminated, np.zeros_like(terminated), infos

    def _imagine(self, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of one future of each command (N, 6): its outcome (N,), its pose (N, 7) at rest, and if it is familiar."""
        states = [task.state for task in self._tasks]
        shapes = Shapes(tuple(state.shape for state in states))
        start = np.array([state.pose for state in states])
        planned = replace(
            self._model.planned(commands, start, states[0].shape),
            shapes=shapes,
            object=np.array([state.object.name for state in states]),
            finger_radius=np.array([state.finger_radius for state in states]),
        )
        future = self._model.draw_future(planned, self.np_random)
        familiar = self._model.is_familiar_by_frame(planned)[:, -1]
        return predicted_outcomes(shapes, future), laid_to_rest(shapes, future[:, -1], start), familiar

    def _observations(self) -> np.ndarray:
        return np.array([task.observation() for task in self._tasks])

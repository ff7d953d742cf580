"""Pushing as a Gymnasium environment: a step is a whole push."""

from contextlib import suppress
from itertools import product
from typing import Any, get_args

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ..core.command import Command
from ..core.errors import AffordlabError, UnreachableError
from ..core.goals import MOST_PUSHES, Goal, displaced, is_near
from ..core.outcome import vertical_of
from ..core.pose import angle_between, place, rotation_of, wrapped, yaw_rotation
from ..core.pushing.actions import HEADING_SPREAD
from ..core.pushing.config import SceneConfig
from ..sim.pushing.building import build_scene
from ..sim.pushing.filming import portrait
from ..sim.pushing.push import execute
from ..sim.world import World

_DIRECTIONS = np.array([each for each in product([-1.0, 0.0, 1.0], repeat=3) if any(each)])
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_UNIT, _BOUND = 0.1, 10.0  # metres at full scale, and so many of them
_PICTURE = 320, 240


class PushEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """Actions and observations are in the polyflap's own bearings, as docs/api.md sets out."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, goal: Goal = "flip", render_mode: str | None = None, **scene: Any) -> None:
        """`scene` takes the fields of SceneConfig."""
        if goal not in get_args(Goal) or render_mode not in (None, "rgb_array"):
            raise AffordlabError(
                f"The goal must be one of {', '.join(get_args(Goal))}, and render_mode rgb_array or None."
            )
        self._scene, self._goal, self.render_mode = build_scene(SceneConfig(**scene)), goal, render_mode
        if self._scene.config.actions != "continuous":
            raise AffordlabError("The environment's actions are continuous.")
        self.action_space = Box(-1, 1, (5,), np.float32)
        self.observation_space = Box(-_BOUND, _BOUND, (15 + len(_DIRECTIONS),), np.float32)
        self._world = World()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        scene, rng = self._scene, self.np_random
        is_any_side = scene.config.start == "random"
        self._setup = scene.draw_setup(rng) if is_any_side else scene.scattered(scene.draw_lying(rng), rng)
        self._target = displaced(self._setup.pose, scene.scale, rng) if self._goal == "pose" else None
        self._angles, self._pushes_left = scene.home, MOST_PUSHES if self._goal == "pose" else 1
        return self._observation(), {"pose": self._setup.pose.copy()}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        command, before, outcome = self._command(action), self._distance(), "unreachable"
        with suppress(UnreachableError):
            episode, self._setup = execute(self._world, self._scene, self._setup, command, self.np_random)
            outcome, self._angles = str(np.asarray(episode.outcome)[0]), np.asarray(episode.joint_pos)[0, -1]
        success = outcome == self._goal if self._target is None else is_near(self._setup.pose, self._target)
        self._pushes_left -= 1
        info = {
            "is_success": success,
            "outcome": outcome,
            "command": np.array(command),
            "pose": self._setup.pose.copy(),
        }
        # The pushes left are observed, so running out of them ends the task and is no truncation.
        return self._observation(), success + before - self._distance(), success or self._pushes_left <= 0, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return portrait(self._scene, self._setup, self._angles, self._target, _PICTURE)

    def close(self) -> None:
        self._world.close()

    def _command(self, action: np.ndarray) -> Command:
        action = np.asarray(action, dtype=float)
        if action.shape != (5,) or not np.isfinite(action).all():
            raise AffordlabError(f"An action is 5 numbers from -1 to 1, not {action}.")
        ring, strokes = self._setup.ring, self._scene.strokes
        spans = (-np.pi, np.pi), (-HEADING_SPREAD, HEADING_SPREAD), ring.heights, strokes.lengths, strokes.durations
        bearing, aim, height, length, duration = (np.interp(a, (-1, 1), s) for a, s in zip(action, spans, strict=True))
        inward = ring.facing + bearing + np.pi
        return Command(*map(float, (*ring.start(inward), height, wrapped(inward + aim), length, duration)))

    def _distance(self) -> float:
        if self._target is None:
            return 0.0
        apart = np.linalg.norm((self._setup.pose - self._target)[:3]) / (_UNIT * self._scene.scale)
        return float(apart + angle_between(self._setup.pose, self._target) / (np.pi / 2)) / 2

    def _observation(self) -> np.ndarray:
        (polyflap, pose), ring, unit = self._setup, self._setup.ring, _UNIT * self._scene.scale
        axes, target = yaw_rotation(np.array(ring.facing)), pose if self._target is None else self._target
        turn = axes.T @ rotation_of(target) @ rotation_of(pose).T @ axes
        corners = (place(pose, polyflap.corners) - np.append(ring.centre, 0)) @ axes
        parts = [
            (ring.centre - self._scene.centre) / unit,
            axes[:2, 0],
            vertical_of(pose),
            (target - pose)[:2] @ axes[:2, :2] / unit,
            turn[:2, 0],
            vertical_of(target),
            [self._pushes_left / MOST_PUSHES],
            (corners @ _DIRECTIONS.T).max(axis=0) / unit,
        ]
        return np.concatenate(parts).clip(-_BOUND, _BOUND).astype(np.float32)

"""Pushing as a Gymnasium environment: a step is a whole push."""

from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import product
from typing import Any, Literal, get_args

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ..core.arguments import converted
from ..core.command import Command
from ..core.errors import AffordlabError, UnreachableError
from ..core.goals import MOST_PUSHES, Goal, Separation, anchor_at, displaced, is_near
from ..core.objects.batches import Shapes
from ..core.outcome import vertical_of
from ..core.pose import place, rotation_of, wrapped, yaw_rotation
from ..core.pushing.actions import HEADING_SPREAD
from ..core.pushing.config import CameraName, SceneConfig
from ..sim.backends.backend import Request
from ..sim.backends.simulator import Simulator
from ..sim.pushing.building import build_scene
from .pixels import Observer, Portraitist

Observation = Literal["state", "pixels"]

# The object's shape is observed as its extent in each of these 26 directions.
_DIRECTIONS = np.array([direction for direction in product([-1.0, 0.0, 1.0], repeat=3) if any(direction)])
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_OTHER_OBSERVATIONS = 15
_ACTIONS = 5
_UNIT = 0.1  # metres at full scale, in which lengths are observed and rewarded
_UNIT_ANGLE = np.pi / 2  # radians that count as much in the reward
_BOUND = 10.0  # of an observation, in those units
_PICTURE = 320, 240  # width and height, in pixels


class PushEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """Actions and observations are in the object's own bearings, as docs/api.md sets out."""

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
        if goal not in get_args(Goal) or render_mode not in (None, "rgb_array"):
            raise AffordlabError(
                f"The goal must be one of {', '.join(get_args(Goal))}, and render_mode rgb_array or None."
            )
        self._scene = build_scene(SceneConfig(**scene))
        self._goal = goal
        self.render_mode = render_mode
        if self._scene.config.actions != "continuous":
            raise AffordlabError("The environment's actions are continuous.")
        self.action_space = Box(-1, 1, (_ACTIONS,), np.float32)
        self.observation_space = Box(-_BOUND, _BOUND, (_OTHER_OBSERVATIONS + len(_DIRECTIONS),), np.float32)
        self._resources = ExitStack()
        self._observer = None
        if observation == "pixels":
            self._observer = self._resources.enter_context(closing(Observer(self._scene, camera, size)))
            self.observation_space = Box(0, 255, (size[1], size[0], 3), np.uint8)
        self._backend = self._resources.enter_context(Simulator(self._scene))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Lay an object out at a random position and heading, and draw a target if the goal is a pose."""
        super().reset(seed=seed)
        scene = self._scene
        rng = self.np_random
        if scene.config.start == "random":
            self._state = scene.draw_state(rng)  # on any side
        else:
            self._state = scene.scattered(scene.draw_lying(rng), rng)
        self._target = (
            displaced(self._state.shape, self._state.pose, scene.scale, rng) if self._goal == "pose" else None
        )
        self._angles = scene.home
        self._pushes_left = MOST_PUSHES if self._goal == "pose" else 1
        return self._observation(), {"pose": self._state.pose.copy()}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Make one push. The reward is 1 for success, plus how much nearer the object came to a target pose.

        Args:
            action: (5,), each from −1 to 1: the bearing of the start, the aim, the height, the length and the duration.
        """
        command = self._command(action)
        distance_before = self._distance()
        outcome = "unreachable"
        with suppress(UnreachableError):
            episode, (self._state,) = self._backend.push([Request.single(self._state, command, self.np_random)])
            assert episode.outcome is not None and episode.joint_pos is not None
            outcome = str(episode.outcome[0])
            self._angles = episode.joint_pos[0, -1]
        state = self._state
        success = outcome == self._goal if self._target is None else is_near(state.shape, state.pose, self._target)
        self._pushes_left -= 1
        info = {
            "is_success": success,
            "outcome": outcome,
            "command": np.array(command),
            "pose": self._state.pose.copy(),
        }
        reward = success + distance_before - self._distance()
        is_over = success or self._pushes_left <= 0
        # Where the pushes left are observed, running out of them ends the task. A picture does not show them.
        truncated = is_over and not success and self._observer is not None and self._goal == "pose"
        return self._observation(), reward, is_over and not truncated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._portraitist.image(self._state, self._angles, self._target)

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _portraitist(self) -> Portraitist:
        return self._resources.enter_context(closing(Portraitist(self._scene, _PICTURE)))

    def _command(self, action: np.ndarray) -> Command:
        action = np.asarray(action, dtype=float)
        if action.shape != (_ACTIONS,) or not np.isfinite(action).all():
            raise AffordlabError(f"An action is {_ACTIONS} numbers from -1 to 1, not {action}.")
        ring = self._state.ring
        strokes = self._scene.strokes
        bearing = np.interp(action[0], (-1, 1), (-np.pi, np.pi))
        aim = np.interp(action[1], (-1, 1), (-HEADING_SPREAD, HEADING_SPREAD))
        height = np.interp(action[2], (-1, 1), ring.heights)
        length = np.interp(action[3], (-1, 1), strokes.lengths)
        duration = np.interp(action[4], (-1, 1), strokes.durations)
        inward = ring.facing + bearing + np.pi
        return Command(*map(float, (*ring.start(inward), height, wrapped(inward + aim), length, duration)))

    def _distance(self) -> float:
        """To the target pose: the mean of the distance and the angle, each in its unit. It is 0 without one."""
        if self._target is None:
            return 0.0
        distance, angle = Separation.between(self._state.shape, self._state.pose, self._target)
        return (distance / (_UNIT * self._scene.scale) + angle / _UNIT_ANGLE) / 2

    def _observation(self) -> np.ndarray:
        if self._observer is not None:
            return self._observer.image(self._state, self._target)
        shape = self._state.shape
        pose = self._state.pose
        ring = self._state.ring
        unit = _UNIT * self._scene.scale
        axes = yaw_rotation(np.array(ring.facing))  # of the object's own bearings
        target = pose
        if self._target is not None:
            target = Shapes.of(shape).spun_towards(self._target[None, None], pose[None, None])[0, 0]
        turn = axes.T @ rotation_of(target) @ rotation_of(pose).T @ axes
        corners = (place(pose, shape.extremes) - np.append(ring.centre, 0)) @ axes
        parts = [
            (ring.centre - self._scene.centre) / unit,  # where it lies
            axes[:2, 0],  # the way that it faces
            vertical_of(pose),  # the side that it lies on
            (anchor_at(shape, target) - anchor_at(shape, pose))[:2] @ axes[:2, :2] / unit,  # the way to the target
            turn[:2, 0],  # the turn to the target
            vertical_of(target),
            [self._pushes_left / MOST_PUSHES],
            (corners @ _DIRECTIONS.T).max(axis=0) / unit,  # its shape
        ]
        return np.concatenate(parts).clip(-_BOUND, _BOUND).astype(np.float32)

"""One episode of pushing towards a goal, whatever carries the pushes out: its actions, observations and rewards."""

from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
from gymnasium.spaces import Box

from ..core.command import Command
from ..core.errors import AffordlabError
from ..core.goals import MOST_PUSHES, Goal, Separation, anchor_at, displaced, is_near
from ..core.objects.batches import Shapes
from ..core.outcome import vertical_of
from ..core.pose import place, rotation_of, wrapped, yaw_rotation
from ..core.pushing.actions import HEADING_SPREAD
from ..core.pushing.state import SceneState
from ..sim.pushing.scene import Scene

# The object's shape is observed as its extent in each of these 26 directions.
_DIRECTIONS = np.array([direction for direction in product([-1.0, 0.0, 1.0], repeat=3) if any(direction)])
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_OTHER_OBSERVATIONS = 15
_ACTIONS = 5
_UNIT = 0.1  # metres at full scale, in which lengths are observed and rewarded
_UNIT_ANGLE = np.pi / 2  # radians that count as much in the reward
_BOUND = 10.0  # of an observation, in those units


def action_space() -> Box:
    return Box(-1, 1, (_ACTIONS,), np.float32)


def state_space() -> Box:
    return Box(-_BOUND, _BOUND, (_OTHER_OBSERVATIONS + len(_DIRECTIONS),), np.float32)


def require_task(scene: Scene, goal: Goal) -> None:
    if goal not in get_args(Goal):
        raise AffordlabError(f"The goal must be one of {', '.join(get_args(Goal))}.")
    if scene.config.actions != "continuous":
        raise AffordlabError("The environment's actions are continuous.")


class Result(NamedTuple):
    """Of one push."""

    reward: float
    is_over: bool
    info: dict[str, Any]


class PushTask:
    """Actions and observations are in the object's own bearings, as docs/api.md sets out."""

    def __init__(self, scene: Scene, goal: Goal, rng: np.random.Generator) -> None:
        """Lay an object out at a random position and heading, and draw a target if the goal is a pose."""
        self._scene = scene
        self._goal = goal
        if scene.config.start == "random":
            self.state = scene.draw_state(rng)  # on any side
        else:
            self.state = scene.scattered(scene.draw_lying(rng), rng)
        self.target = displaced(self.state.shape, self.state.pose, scene.scale, rng) if goal == "pose" else None
        self._pushes_left = MOST_PUSHES if goal == "pose" else 1

    def pushed(self, command: Command, outcome: str, state: SceneState) -> Result:
        """Take note of a push. The reward is 1 for success, plus how much nearer the object came to a target pose."""
        distance_before = self._distance()
        self.state = state
        self._pushes_left -= 1
        success = outcome == self._goal if self.target is None else is_near(state.shape, state.pose, self.target)
        info = {"is_success": success, "outcome": outcome, "command": np.array(command), "pose": state.pose.copy()}
        return Result(success + distance_before - self._distance(), success or self._pushes_left <= 0, info)

    def command(self, action: np.ndarray) -> Command:
        action = np.asarray(action, dtype=float)
        if action.shape != (_ACTIONS,) or not np.isfinite(action).all():
            raise AffordlabError(f"An action is {_ACTIONS} numbers from -1 to 1, not {action}.")
        ring = self.state.ring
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
        if self.target is None:
            return 0.0
        distance, angle = Separation.between(self.state.shape, self.state.pose, self.target)
        return (distance / (_UNIT * self._scene.scale) + angle / _UNIT_ANGLE) / 2

    def observation(self) -> np.ndarray:
        shape = self.state.shape
        pose = self.state.pose
        ring = self.state.ring
        unit = _UNIT * self._scene.scale
        axes = yaw_rotation(np.array(ring.facing))  # of the object's own bearings
        target = pose
        if self.target is not None:
            target = Shapes.of(shape).spun_towards(self.target[None, None], pose[None, None])[0, 0]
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

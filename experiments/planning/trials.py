"""One trial: the same start and goal, tried by the model, by random pushes and by the rule."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.goals import MOST_PUSHES, Goal, Separation, displaced, is_near, pose_on_table
from ...core.objects.shape import Shape
from ...core.pushing.state import SceneState
from ...core.seeds import make_rng
from ...learners.config import Device
from ...learners.dynamics.model import Model
from ...learners.dynamics.storage import load_model
from ...learners.planning.rules import rule_for_outcome, rule_for_pose
from ...learners.planning.search import search_pushes
from ...sim.backends.backend import Backend, Request
from ...sim.pushing.scene import Scene

METHODS = ("model", "random", "rule")
_CANDIDATES = 150


class Result(TypedDict):
    """A row of `trials.csv`."""

    trial: int
    method: str
    success: bool
    pushes: int
    seconds: float  # of the longest planning
    off_mm: NotRequired[float]  # from a goal pose
    off_deg: NotRequired[float]
    familiar: NotRequired[bool]  # whether every chosen push was like the model's training


@dataclass(frozen=True, eq=False)
class Trials:
    model: Path
    scene: Scene
    goal: Goal
    pose: tuple[float, float, float] | None  # x, y and yaw of a goal that all trials share
    seed: int
    device: Device

    def carry_out(self, trial: int, backend: Backend) -> tuple[int, list[Result], Episodes]:
        """A result for each method, and all that was pushed."""
        model = load_model(self.model, self.device)
        # A first prediction loads the compiled loops, which is no part of the planning time.
        start = self.start(trial)
        model.predict_from(start, np.array([rule_for_outcome(start, self.scene.strokes, "slide")[0]]))
        attempts = [_Attempt(self, model, method, trial) for method in METHODS]
        with backend:
            results = [attempt.carry_out(backend) for attempt in attempts]
        return trial, results, Episodes.concatenate([push for attempt in attempts for push in attempt.pushes])

    def start(self, trial: int) -> SceneState:
        return self._laid_out(trial)[0]

    def goal_from(self, shape: Shape, start: np.ndarray, trial: int) -> np.ndarray:
        """The goal pose (7,) of a trial in which the object lay at `start` (7,)."""
        if self.pose is not None:
            return pose_on_table(shape.lying, *self.pose)
        return displaced(shape, start, self.scene.scale, self._laid_out(trial)[1])

    def _laid_out(self, trial: int) -> tuple[SceneState, np.random.Generator]:
        rng = make_rng(self.seed, "trial", trial)
        start = self.scene.scattered(self.scene.draw_lying(rng, trial), rng)
        if self.pose is not None:
            start = start.at(
                displaced(start.shape, pose_on_table(start.shape.lying, *self.pose), self.scene.scale, rng)
            )
        return start, rng


class _Attempt:
    """One method in one trial."""

    def __init__(self, trials: Trials, model: Model, method: str, trial: int) -> None:
        self.pushes: list[Episodes] = []
        self._trials = trials
        self._model = model
        self._method = method
        self._trial = trial
        self._most_pushes = MOST_PUSHES if trials.goal == "pose" else 1
        self._longest_planning = 0.0
        self._is_familiar = True

    def carry_out(self, backend: Backend) -> Result:
        goal = self._trials.goal
        state = self._trials.start(self._trial)
        rng = make_rng(self._trials.seed, self._method, self._trial)
        noise = make_rng(self._trials.seed, "noise", self._trial)
        success = False
        while not success and len(self.pushes) < self._most_pushes:
            name = f"{self._trial}-{self._method}-{len(self.pushes)}"
            request = Request(name, 0, state, self._choose, rng, noise, continues=bool(self.pushes))
            try:
                episode, (state,) = backend.push([request])
            except UnreachableError:
                if not self.pushes:
                    raise
                break  # it has been pushed out of reach
            if self._method == "model" and self._model.context:
                self._model = self._model.remembering(replace(episode, object=np.array([state.object.name])))
            self.pushes.append(replace(episode, group=np.array([self._method])))
            success = (
                is_near(state.shape, state.pose, self._goal_pose(state))
                if goal == "pose"
                else bool(episode.outcome == goal)
            )
        return self._result(success, state)

    def _result(self, success: bool, state: SceneState) -> Result:
        result = Result(
            trial=self._trial,
            method=self._method,
            success=success,
            pushes=len(self.pushes),
            seconds=self._longest_planning,
        )
        if self._trials.goal == "pose":
            off = Separation.between(state.shape, state.pose, self._goal_pose(state))
            result["off_mm"] = 1000 * off.distance
            result["off_deg"] = float(np.degrees(off.angle))
        result["familiar"] = self._is_familiar
        return result

    def _goal_pose(self, state: SceneState) -> np.ndarray:
        """It counts from where the object truly lay at first, which on a real table is not known beforehand."""
        start = self.pushes[0].pose[0, 0] if self.pushes else state.pose
        return self._trials.goal_from(state.shape, start, self._trial)

    def _choose(self, state: SceneState, rng: np.random.Generator) -> Iterable[Command]:
        began = time.perf_counter()
        commands = self._ranked_commands(state, rng)
        self._longest_planning = max(self._longest_planning, time.perf_counter() - began)
        return map(Command._make, commands)

    def _ranked_commands(self, state: SceneState, rng: np.random.Generator) -> np.ndarray:
        """(N, 6), best first."""
        scene = self._trials.scene
        goal = self._trials.goal
        if self._method == "rule" and goal == "pose":
            return rule_for_pose(state, scene.strokes, self._goal_pose(state))
        if self._method == "rule":
            return rule_for_outcome(state, scene.strokes, goal)
        ring = state.ring
        candidates = np.array([scene.draw_command(ring, rng) for _ in range(_CANDIDATES)])
        if self._method == "random":
            return candidates
        ranked = search_pushes(
            self._model,
            state,
            scene.strokes,
            candidates,
            goal=goal,
            goal_pose=self._goal_pose(state),
            pushes_left=self._most_pushes - len(self.pushes),
            rng=rng,
        )
        self._is_familiar &= bool(np.asarray(ranked.familiar)[0])
        return np.asarray(ranked.command)

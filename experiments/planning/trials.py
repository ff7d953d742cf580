"""One trial: the same start and goal, tried by the model, by random pushes and by the rule."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.goals import MOST_PUSHES, Goal, displaced, is_near, pose_on_table
from ...core.pose import angle_between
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
_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class Trials:
    model: Path
    scene: Scene
    goal: Goal
    pose: tuple[float, float, float] | None
    seed: int
    device: Device

    def carry_out(self, trial: int, backend: Backend) -> tuple[int, list[dict[str, Any]], Episodes]:
        """A row for each method, and all that was pushed."""
        model = load_model(self.model, self.device)
        with backend:
            rows, pushes = zip(*(self._attempt(backend, model, method, trial) for method in METHODS), strict=True)
        return trial, list(rows), Episodes.concatenate(pushes)

    def start(self, trial: int) -> SceneState:
        return self._laid_out(trial)[0]

    def goal_from(self, start: np.ndarray, trial: int) -> np.ndarray:
        if self.pose is not None:
            return pose_on_table(*self.pose)
        return displaced(start, self.scene.scale, self._laid_out(trial)[1])

    def _laid_out(self, trial: int) -> tuple[SceneState, np.random.Generator]:
        rng = make_rng(self.seed, "trial", trial)
        start = self.scene.scattered(self.scene.draw_lying(rng), rng)
        if self.pose is not None:
            start = start._replace(pose=displaced(pose_on_table(*self.pose), self.scene.scale, rng))
        return start, rng

    def _attempt(self, backend: Backend, model: Model, method: str, trial: int) -> tuple[dict[str, Any], Episodes]:
        pushes, seconds, familiar = list[Episodes](), [0.0], [True]
        most, setup = MOST_PUSHES if self.goal == "pose" else 1, self.start(trial)
        rng, noise = make_rng(self.seed, method, trial), make_rng(self.seed, "noise", trial)

        def goal(lying: SceneState) -> np.ndarray:
            return self.goal_from(pushes[0].pose[0, 0] if pushes else lying.pose, trial)

        def choose(lying: SceneState, rng: np.random.Generator) -> Iterable[Command]:
            began, strokes = time.perf_counter(), self.scene.strokes
            if method == "model":
                ranked = search_pushes(
                    model,
                    lying,
                    strokes,
                    self._candidates(lying, rng),
                    goal=self.goal,
                    goal_pose=goal(lying),
                    pushes_left=most - len(pushes),
                    rng=rng,
                )
                commands = np.asarray(ranked.command)
                familiar.append(bool(np.asarray(ranked.familiar)[0]))
            elif method == "random":
                commands = self._candidates(lying, rng)
            elif self.goal == "pose":
                commands = rule_for_pose(lying, strokes, goal(lying))
            else:
                commands = rule_for_outcome(lying, strokes, self.goal)
            seconds.append(time.perf_counter() - began)
            return map(Command._make, commands)

        success = False
        while not success and len(pushes) < most:
            request = Request(f"{trial}-{method}-{len(pushes)}", 0, setup, choose, rng, noise, continues=bool(pushes))
            try:
                episode, setup = backend.push(request)
            except UnreachableError:
                if not pushes:
                    raise
                break  # it has been pushed out of reach
            pushes.append(replace(episode, group=np.array([method])))
            success = is_near(setup.pose, goal(setup)) if self.goal == "pose" else bool(episode.outcome == self.goal)
        row = {"trial": trial, "method": method, "success": success, "pushes": len(pushes), "seconds": max(seconds)}
        if self.goal == "pose":
            row["off_mm"] = 1000 * float(np.linalg.norm((setup.pose - goal(setup))[:3]))
            row["off_deg"] = float(np.degrees(angle_between(setup.pose, goal(setup))))
        return row | {"familiar": all(familiar)}, Episodes.concatenate(pushes)

    def _candidates(self, setup: SceneState, rng: np.random.Generator) -> np.ndarray:
        ring = setup.ring
        return np.array([self.scene.draw_command(ring, rng) for _ in range(_CANDIDATES)])

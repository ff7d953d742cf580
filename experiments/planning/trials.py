"""One trial: the same start and goal, tried by the model, by random pushes and by the rule."""

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.pose import angle_between, make_pose, rotation_of, yaw_rotation
from ...core.streams import stream
from ...learners.config import Device
from ...learners.dynamics.model import Model
from ...learners.dynamics.storage import load_model
from ...learners.planning.outcomes import towards_outcome
from ...learners.planning.poses import NEAR_ENOUGH, towards_pose
from ...sim.pushing.actions import LENGTHS, draw_command, vary_commands
from ...sim.pushing.push import execute_first
from ...sim.pushing.scene import Scene, Setup
from ...sim.world import World
from .config import METHODS, MOST_PUSHES, Goal
from .rules import rule_for_outcome, rule_for_pose

FARTHEST = 0.1, np.pi / 2  # of a goal from the start
_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class Trials:
    model: Path
    scene: Scene
    goal: Goal
    pose: tuple[float, float, float] | None
    seed: int
    device: Device

    def carry_out(self, trial: int) -> tuple[int, list[dict[str, Any]], Episodes]:
        """A row for each method, and all that was pushed."""
        model, (start, goal) = load_model(self.model, self.device), self.start_and_goal(trial)
        with World() as world:
            rows, pushes = zip(*(self._attempt(world, model, m, start, goal, trial) for m in METHODS), strict=True)
        return trial, list(rows), Episodes.concatenate(pushes)

    def start_and_goal(self, trial: int) -> tuple[Setup, np.ndarray]:
        """They lie up to FARTHEST apart, and never so near that the goal is already met."""
        rng = stream(self.seed, "trial", trial)
        start = self.scene.scattered(self.scene.draw_lying(rng), rng)
        known = start.pose if self.pose is None else pose_on_table(*self.pose)
        other = known
        while is_near(other, known):
            distance, bearing = FARTHEST[0] * np.sqrt(rng.random()), rng.uniform(-np.pi, np.pi)
            turn = yaw_rotation(np.array(rng.uniform(-FARTHEST[1], FARTHEST[1])))
            shift = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
            other = make_pose(known[:3] + shift, turn @ rotation_of(known))
        return (start, other) if self.pose is None else (start._replace(pose=other), known)

    def _attempt(
        self, world: World, model: Model, method: str, setup: Setup, goal: np.ndarray, trial: int
    ) -> tuple[dict[str, Any], Episodes]:
        pushes, slowest, familiar, success = [], 0.0, True, False
        rng, noise = stream(self.seed, method, trial), stream(self.seed, "noise", trial)
        for left in range(MOST_PUSHES if self.goal == "pose" else 1, 0, -1):
            began = time.perf_counter()
            if method == "model":
                ranked = self._search(model, setup, goal, left, rng)
                commands, familiar = np.asarray(ranked.command), familiar and bool(np.asarray(ranked.familiar)[0])
            elif method == "rule":
                commands = rule_for_pose(setup, goal) if self.goal == "pose" else rule_for_outcome(setup, self.goal)
            else:
                commands = self._candidates(setup, rng)
            slowest = max(slowest, time.perf_counter() - began)
            try:
                episode, setup = execute_first(world, self.scene, setup, map(Command._make, commands), noise, 0)
            except UnreachableError:
                if not pushes:
                    raise
                break  # it has been pushed out of reach
            pushes.append(replace(episode, group=np.array([method])))
            success = is_near(setup.pose, goal) if self.goal == "pose" else bool(episode.outcome == self.goal)
            if success:
                break
        row = {"trial": trial, "method": method, "success": success, "pushes": len(pushes), "seconds": slowest}
        if self.goal == "pose":
            row["off_mm"] = 1000 * float(np.linalg.norm((setup.pose - goal)[:3]))
            row["off_deg"] = float(np.degrees(angle_between(setup.pose, goal)))
        return row | {"familiar": familiar}, Episodes.concatenate(pushes)

    def _search(self, model: Model, setup: Setup, goal: np.ndarray, left: int, rng: np.random.Generator) -> Episodes:
        candidates, ring = self._candidates(setup, rng), setup.ring
        if self.goal in ("flip", "pose"):
            candidates[:, 4] = LENGTHS[1]  # few short pushes flip, and a long one shows what shorter ones do
        if self.goal != "pose":
            return towards_outcome(model, *setup, candidates, self.goal)
        # Low pushes seldom tip it, so most candidates are low.
        lowest, highest = ring.heights
        candidates[:, 2] = lowest + (highest - lowest) * rng.random(_CANDIDATES) ** 6
        return towards_pose(model, *setup, candidates, goal, left, partial(vary_commands, ring=ring, rng=rng), rng)

    def _candidates(self, setup: Setup, rng: np.random.Generator) -> np.ndarray:
        ring = setup.ring
        return np.array([draw_command(self.scene.config, ring, rng) for _ in range(_CANDIDATES)])


def pose_on_table(x: float, y: float, yaw: float) -> np.ndarray:
    return make_pose(np.array([x, y, 0.0]), yaw_rotation(np.array(yaw)))


def is_near(pose: np.ndarray, goal: np.ndarray) -> bool:
    return bool(np.linalg.norm((pose - goal)[:3]) <= NEAR_ENOUGH[0] and angle_between(pose, goal) <= NEAR_ENOUGH[1])

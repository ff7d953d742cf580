"""Where the arm and the polyflap stand."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from ...core.command import Command
from ...core.origin import SceneFacts, SceneSettings
from ...core.polyflap import Polyflap
from ...core.pushing.actions import Ring, Strokes, draw_command
from ...core.pushing.config import BUNDLED_ARMS, SceneConfig
from ...core.pushing.random_polyflaps import AT_ORIGIN, draw_polyflap
from ...core.pushing.state import SceneState
from ...core.resting import resting_poses
from ...robots.arm import Arm
from .placing import SCATTER

_MOST_DRAWS = 100  # of commands for one push


@dataclass(frozen=True, eq=False)
class Scene:
    """A scene's settings, with its arm loaded and placed. It draws polyflaps and commands, and simulates nothing."""

    config: SceneConfig
    polyflap: Polyflap | None  # None where each episode draws its own
    # The rest is the arm's Workspace.
    arm: Arm
    centre: np.ndarray
    home: np.ndarray
    scale: float
    strokes: Strokes
    seen: SceneState | None = None  # on a real table

    @property
    def identity(self) -> SceneSettings:
        """Its settings and, since a user's file may be edited, a fingerprint of the arm."""
        settings = asdict(self.config)
        if self.config.arm not in BUNDLED_ARMS:
            settings["arm_content"] = hashlib.sha256(self.arm.simulation_urdf.encode()).hexdigest()[:16]
        return settings

    @property
    def facts(self) -> SceneFacts:
        """For a dataset's manifest: the arm's joints, and where the scene was placed for it."""
        return {
            "joints": {
                "names": list(self.arm.joint_names),
                "lower": self.arm.lower.tolist(),
                "upper": self.arm.upper.tolist(),
                "max_speed": self.arm.max_speed.tolist(),
                "max_torque": self.arm.max_torque.tolist(),
            },
            "placing": {
                "centre": self.centre.tolist(),
                "scale": self.scale,
                "lengths": self.strokes.lengths,
                "durations": self.strokes.durations,
            },
        }

    @cached_property
    def fixed(self) -> SceneState:
        """How the polyflap lies at first, in a scene with one polyflap and a fixed start."""
        assert self.polyflap is not None
        return self.seen or SceneState(self.polyflap, AT_ORIGIN).moved_to(self.centre, 0)

    def draw_state(self, rng: np.random.Generator) -> SceneState:
        """A polyflap as it lies at the start of an episode."""
        if self.config.start == "fixed" and self.polyflap is not None:
            return self.fixed
        state = self.draw_lying(rng)
        if self.config.start == "fixed":
            return state.moved_to(self.centre, 0)
        poses = resting_poses(state.polyflap)
        if len(poses):
            state = state._replace(pose=rng.choice(poses))
        return self.scattered(state, rng)

    def draw_lying(self, rng: np.random.Generator) -> SceneState:
        """The scene's polyflap or a new one, on its lying plate, and not yet in its place."""
        return SceneState(self.polyflap or draw_polyflap(rng, self.scale), AT_ORIGIN)

    def scattered(self, state: SceneState, rng: np.random.Generator) -> SceneState:
        """At a random position and heading."""
        aside = self.scale * rng.uniform(-SCATTER, SCATTER, 2)
        return state.moved_to(self.centre + aside, rng.uniform(-np.pi, np.pi))

    def draw_command(self, ring: Ring, rng: np.random.Generator) -> Command:
        """A random push of the scene's set, which starts on `ring`."""
        return draw_command(self.config, ring, self.strokes, rng)

    def draw_commands(self, state: SceneState, rng: np.random.Generator) -> Iterator[Command]:
        """Random pushes at the polyflap: enough that the arm can reach one, if it can reach any."""
        ring = state.ring
        for _ in range(_MOST_DRAWS):
            yield self.draw_command(ring, rng)

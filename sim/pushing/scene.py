"""Where the arm and the polyflap stand."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.command import Command
from ...core.polyflap import Polyflap
from ...core.pushing.actions import Ring, Strokes, draw_command
from ...core.pushing.config import BUNDLED_ARMS, SceneConfig
from ...core.pushing.random_polyflaps import AT_ORIGIN, draw_polyflap
from ...core.pushing.state import SceneState
from ...core.resting import resting_poses
from ...robots.arm import Arm
from .placing import SCATTER

_MOST_DRAWS = 100


@dataclass(frozen=True, eq=False)
class Scene:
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
    def identity(self) -> dict[str, Any]:
        """Its settings and, since a user's file may be edited, a fingerprint of the arm."""
        content = hashlib.sha256(self.arm.simulation_urdf.encode()).hexdigest()[:16]
        return asdict(self.config) | ({} if self.config.arm in BUNDLED_ARMS else {"arm_content": content})

    @property
    def facts(self) -> dict[str, Any]:
        """For a dataset's manifest: the arm's joints, and where the scene was placed for it."""
        limits = {name: getattr(self.arm, name).tolist() for name in ("lower", "upper", "max_speed", "max_torque")}
        return {
            "joints": {"names": self.arm.joint_names, **limits},
            "placing": {"centre": self.centre.tolist(), "scale": self.scale, **self.strokes._asdict()},
        }

    @cached_property
    def fixed(self) -> SceneState:
        """The one setup of a scene that has only one."""
        assert self.polyflap is not None
        return self.seen or SceneState(self.polyflap, AT_ORIGIN).moved_to(self.centre, 0)

    def draw_setup(self, rng: np.random.Generator) -> SceneState:
        if self.config.start == "fixed" and self.polyflap is not None:
            return self.fixed
        setup = self.draw_lying(rng)
        if self.config.start == "fixed":
            return setup.moved_to(self.centre, 0)
        poses = resting_poses(setup.polyflap)
        return self.scattered(setup._replace(pose=rng.choice(poses)) if len(poses) else setup, rng)

    def draw_lying(self, rng: np.random.Generator) -> SceneState:
        """The scene's polyflap or a new one, on its lying plate, and not yet in its place."""
        return SceneState(self.polyflap or draw_polyflap(rng, self.scale), AT_ORIGIN)

    def scattered(self, setup: SceneState, rng: np.random.Generator) -> SceneState:
        """At a random position and heading."""
        aside = self.scale * rng.uniform(-SCATTER, SCATTER, 2)
        return setup.moved_to(self.centre + aside, rng.uniform(-np.pi, np.pi))

    def draw_command(self, ring: Ring, rng: np.random.Generator) -> Command:
        return draw_command(self.config, ring, self.strokes, rng)

    def draw_commands(self, setup: SceneState, rng: np.random.Generator) -> Iterator[Command]:
        """Enough that the arm can reach one, if it can reach any."""
        ring = setup.ring
        for _ in range(_MOST_DRAWS):
            yield self.draw_command(ring, rng)

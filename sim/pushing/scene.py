"""Where the arm and the polyflap stand."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.command import Command
from ...core.errors import AffordlabError
from ...core.polyflap import STANDARD_POLYFLAP, Polyflap
from ...core.pose import make_pose, rotation_of, yaw_rotation
from ...core.resting import resting_poses
from ...robots.arm import Arm
from ..world import BUNDLED_MODELS
from .actions import Ring, Strokes, draw_command
from .config import BUNDLED_ARMS, SceneConfig
from .placing import SCATTER, Station, place
from .polyflaps import AT_ORIGIN, draw_polyflap

_MOST_DRAWS = 100


class Setup(NamedTuple):
    """A polyflap as it lies before a push."""

    polyflap: Polyflap
    pose: np.ndarray

    @property
    def ring(self) -> Ring:
        return Ring.about(self.polyflap, self.pose)

    def moved_to(self, centre: np.ndarray, facing: float) -> "Setup":
        ring = self.ring
        turn = yaw_rotation(np.array(facing - ring.facing))
        position = turn @ (self.pose[:3] - np.append(ring.centre, 0)) + np.append(centre, 0)
        return Setup(self.polyflap, make_pose(position, turn @ rotation_of(self.pose)))


@dataclass(frozen=True, eq=False)
class Scene:
    config: SceneConfig
    polyflap: Polyflap | None  # None where each episode draws its own
    # The rest is the arm's Station.
    arm: Arm
    centre: np.ndarray
    home: np.ndarray
    scale: float
    strokes: Strokes
    seen: Setup | None = None  # on a real table

    @property
    def identity(self) -> dict[str, Any]:
        """Its settings and, since a user's file may be edited, a fingerprint of the arm."""
        content = hashlib.sha256(self.arm.simulation_urdf.encode()).hexdigest()[:16]
        return asdict(self.config) | ({} if self.config.arm in BUNDLED_ARMS else {"arm_content": content})

    @cached_property
    def fixed(self) -> Setup:
        """The one setup of a scene that has only one."""
        assert self.polyflap is not None
        return self.seen or Setup(self.polyflap, AT_ORIGIN).moved_to(self.centre, 0)

    def draw_setup(self, rng: np.random.Generator) -> Setup:
        if self.config.start == "fixed" and self.polyflap is not None:
            return self.fixed
        setup = self.draw_lying(rng)
        if self.config.start == "fixed":
            return setup.moved_to(self.centre, 0)
        poses = resting_poses(setup.polyflap)
        return self.scattered(setup._replace(pose=rng.choice(poses)) if len(poses) else setup, rng)

    def draw_lying(self, rng: np.random.Generator) -> Setup:
        """The scene's polyflap or a new one, on its lying plate, and not yet in its place."""
        return Setup(self.polyflap or draw_polyflap(rng, self.scale), AT_ORIGIN)

    def scattered(self, setup: Setup, rng: np.random.Generator) -> Setup:
        """At a random position and heading."""
        aside = self.scale * rng.uniform(-SCATTER, SCATTER, 2)
        return setup.moved_to(self.centre + aside, rng.uniform(-np.pi, np.pi))

    def draw_command(self, ring: Ring, rng: np.random.Generator) -> Command:
        return draw_command(self.config, ring, self.strokes, rng)

    def draw_commands(self, setup: Setup, rng: np.random.Generator) -> Iterator[Command]:
        """Enough that the arm can reach one, if it can reach any."""
        ring = setup.ring
        for _ in range(_MOST_DRAWS):
            yield self.draw_command(ring, rng)


def build_scene(config: SceneConfig) -> Scene:
    is_bundled = config.arm in BUNDLED_ARMS
    path = BUNDLED_MODELS / BUNDLED_ARMS[config.arm] if is_bundled else Path(config.arm)
    if not path.is_file():
        raise AffordlabError(f"--arm must be {', '.join(BUNDLED_ARMS)}, or a URDF file, and there is none at {path}.")
    # In a user's file, the last joint that turns may be a jaw's.
    station = _station(path, config.tip or (None if is_bundled else ""), path.stat().st_mtime_ns)
    if config.polyflap == "random":
        return Scene(config, None, *station)
    polyflap = STANDARD_POLYFLAP if config.polyflap == "standard" else Polyflap.from_json(config.polyflap)
    return Scene(config, polyflap.scaled(station.scale), *station)


@lru_cache(maxsize=8)
def _station(path: Path, tip: str | None, _saved_at: int) -> Station:
    # Workers receive a finished scene, and so are spared importing trimesh.
    from ...robots.loading import load_arm
    from .push import require_strength

    station = place(load_arm(path, tip))
    require_strength(Scene(SceneConfig(noise=0), STANDARD_POLYFLAP.scaled(station.scale), *station))
    return station

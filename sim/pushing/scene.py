"""Where the arm and the polyflap stand."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ...core.errors import AffordlabError
from ...core.polyflap import STANDARD_POLYFLAP, Polyflap
from ...core.pose import make_pose, rotation_of, yaw_rotation
from ...core.resting import resting_poses
from ...robots.arm import Arm
from ..world import BUNDLED_MODELS
from .actions import Ring
from .config import SceneConfig
from .polyflaps import AT_ORIGIN, draw_polyflap

_ARM_FILES = {"iiwa": "kuka_iiwa/model.urdf"}
_SHARE_OF_REACH = 0.68
_HOME_HEIGHT = 0.06
_SCATTER = 0.05  # metres to either side of the centre, in x and in y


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
    arm: Arm
    polyflap: Polyflap | None  # None where each episode draws its own
    centre: np.ndarray  # x, y of the ring, where the start is fixed
    home: np.ndarray  # joint angles with the finger over the centre

    @cached_property
    def fixed(self) -> Setup:
        """The one setup of a scene that has only one."""
        if self.polyflap is None or self.config.start == "random":
            raise AffordlabError(
                "This command needs one polyflap in one place. Give --start fixed, and --polyflap standard or a file."
            )
        return Setup(self.polyflap, AT_ORIGIN).moved_to(self.centre, 0)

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
        return Setup(self.polyflap or draw_polyflap(rng), AT_ORIGIN)

    def scattered(self, setup: Setup, rng: np.random.Generator) -> Setup:
        """At a random position and heading."""
        return setup.moved_to(self.centre + rng.uniform(-_SCATTER, _SCATTER, 2), rng.uniform(-np.pi, np.pi))


@cache
def build_scene(config: SceneConfig) -> Scene:
    # Workers receive a finished scene, and so are spared a second of importing ikpy.
    from ...robots.loading import find_posture, load_arm

    arm, named = load_arm(BUNDLED_MODELS / _ARM_FILES[config.arm]), {"standard": STANDARD_POLYFLAP, "random": None}
    polyflap = named[config.polyflap] if config.polyflap in named else Polyflap.from_json(config.polyflap)
    centre = np.array([round(_SHARE_OF_REACH * arm.reach, 2), 0.0])
    return Scene(config, arm, polyflap, centre, find_posture(arm, np.append(centre, _HOME_HEIGHT)))

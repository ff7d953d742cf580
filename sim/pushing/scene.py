"""Where the arm and the polyflap stand."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core.polyflap import STANDARD_POLYFLAP, Polyflap
from ...robots.arm import Arm
from ..world import BUNDLED_MODELS
from .config import SceneConfig

_ARM_FILES = {"iiwa": "kuka_iiwa/model.urdf"}
_SHARE_OF_REACH = 0.68
_HOME_HEIGHT = 0.06


@dataclass(frozen=True, eq=False)
class Scene:
    config: SceneConfig
    arm: Arm
    polyflap: Polyflap
    centre: np.ndarray  # on the table, under the middle of the lying plate
    start_pose: np.ndarray
    home: np.ndarray  # joint angles with the finger over the centre


@cache
def build_scene(config: SceneConfig) -> Scene:
    # Workers receive a finished scene, and so are spared a second of importing ikpy.
    from ...robots.loading import find_posture, load_arm

    arm, polyflap = load_arm(BUNDLED_MODELS / _ARM_FILES[config.arm]), STANDARD_POLYFLAP
    centre = np.array([round(_SHARE_OF_REACH * arm.reach, 2), 0.0, 0.0])
    _, plate_middle, _ = polyflap.plates[0].moments()
    start_pose = np.array([*(centre - plate_middle)[:2], 0, 0, 0, 0, 1])
    home = find_posture(arm, centre + np.array([0, 0, _HOME_HEIGHT]))
    return Scene(config, arm, polyflap, centre, start_pose, home)

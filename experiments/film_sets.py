"""What stands around a dataset's objects in its pictures: the arm, if that is known, and the table."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.pose import place
from ..core.pushing.config import BUNDLED_ARMS, SceneConfig
from ..core.pushing.views import Region
from ..datasets.push_dataset import PushDataset

if TYPE_CHECKING:  # imported logs replay without pybullet
    from ..robots.arm import Arm
    from ..sim.pushing.scene import Scene
    from ..sim.pushing.stage import Stage


class FilmSet(NamedTuple):
    """It can travel to workers."""

    arm: "Arm | None"
    scale: float
    region: Region

    @staticmethod
    def of(dataset: PushDataset) -> "FilmSet":
        """A simulated scene has its own region. That of a real one is wherever its objects and its finger went."""
        first = dataset.episode(0)
        if first.shapes is None:
            raise AffordlabError(
                f"{dataset.path} does not say what shape its objects have, so they cannot be pictured. Import the logs "
                "with a polyflap or shape column, or film them with replay."
            )
        if scene := scene_to_show(dataset, first):
            return FilmSet(
                scene.arm, scene.scale, Region.of_scene(scene.centre, scene.scale, scene.arm.origins[0, :2, 3])
            )
        placing = dataset.manifest.get("placing")
        if placing is None or "robot" in dataset.manifest["config"]:
            return FilmSet(None, 1.0, _region_of_motion(dataset))
        return FilmSet(
            None, placing["scale"], Region.of_scene(np.array(placing["centre"]), placing["scale"], np.zeros(2))
        )

    def stage(self, camera: Camera) -> "Stage":
        from ..sim.pushing.stage import Stage

        return Stage(camera, self.arm, self.scale, self.region.centre[2])


def scene_to_show(dataset: PushDataset, episode: Episodes) -> "Scene | None":
    """The dataset's arm in its place, or None if that cannot be shown.

    A dataset may have travelled without its arm's URDF, that file may now hold another arm, and an export may have lost
    some of its columns.
    """
    config = dataset.manifest["config"]
    arm = config.get("arm", "")
    is_whole = episode.joint_pos is not None and episode.shapes is not None and "joints" in dataset.manifest
    if not is_whole or "robot" in config or not (arm in BUNDLED_ARMS or Path(arm).is_file()):
        return None
    from ..sim.pushing.building import build_scene

    # The episodes themselves say what was pushed, so no object's file is needed.
    scene = build_scene(SceneConfig(arm=arm, tip=config.get("tip")))
    has_same_joints = list(scene.arm.joint_names) == dataset.manifest["joints"]["names"]
    is_unedited = config.get("arm_fingerprint") in (None, scene.identity.get("arm_fingerprint"))
    return scene if has_same_joints and is_unedited else None


def _region_of_motion(dataset: PushDataset) -> Region:
    """A lab's table need not be at z = 0. It is taken to be where the objects rest as their episodes begin."""
    lowest = np.full(3, np.inf)
    highest = np.full(3, -np.inf)
    floors = []
    for shard in dataset.shards():
        assert shard.shapes is not None
        for row, shape in enumerate(shard.shapes.each):
            points = place(shard.pose[row], shape.vertices)
            floors.append(points[0, :, 2].min())
            if shard.tip is not None:
                points = np.concatenate([points, shard.tip[row, :, None]], axis=1)
            lowest = np.minimum(lowest, points.min(axis=(0, 1)))
            highest = np.maximum(highest, points.max(axis=(0, 1)))
    lowest[2] = np.median(floors)
    return Region.around(lowest, highest)

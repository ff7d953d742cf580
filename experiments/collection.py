"""`collect`: random pushes into a dataset."""

from pathlib import Path
from typing import Any

from ..core.arguments import checked
from ..core.command import FRAMES
from ..core.errors import AffordlabError, require_range, require_seed
from ..core.robot import Robot
from ..datasets.folder import PUSH_DATASET, claim, describe
from ..datasets.push_dataset import UNITS, PushDataset
from ..sim.pushing.config import SceneConfig
from ..sim.pushing.rigs import random_pushes
from ..sim.pushing.scene import Scene, build_scene
from .real_arm import identity_of, rig_for
from .workers import hiring, run_jobs

MOST_EPISODES = 10_000_000


@checked
def collect(
    out: str | Path,
    episodes: int = 500,
    scene: SceneConfig = SceneConfig(),
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    robot: Robot | None = None,
) -> PushDataset:
    """Make `episodes` random pushes into the folder `out`, or resume or extend what is there."""
    require_range("--episodes", episodes, 1, MOST_EPISODES)
    require_seed(seed)
    out, built = Path(out), build_scene(scene)
    config = {"command": "collect", **identity_of(built, robot, scheduler), "seed": seed}
    with hiring(workers if robot is None else 1, scheduler) as hired, claim(out, PUSH_DATASET, config):
        if (out / PUSH_DATASET.file).exists():
            _require_no_loss(PushDataset(out), episodes)
        describe_pushes(out, config, built, episodes)
        dataset, rig = PushDataset(out), rig_for(built, robot, out)
        for shard in run_jobs(random_pushes, [(built, seed, ids, rig) for ids in dataset.missing()], hired, "Pushing"):
            dataset.write(shard)
    return dataset


def describe_pushes(folder: Path, config: dict[str, Any], scene: Scene, episodes: int, **facts: Any) -> None:
    """Write the manifest of a dataset of our own pushes."""
    if "robot" not in config:
        limits = {name: getattr(scene.arm, name).tolist() for name in ("lower", "upper", "max_speed", "max_torque")}
        facts["joints"] = {"names": scene.arm.joint_names, **limits}
        facts["placing"] = {"centre": scene.centre.tolist(), "scale": scene.scale, **scene.strokes._asdict()}
    describe(folder, PUSH_DATASET, config, episodes=episodes, frames=FRAMES, units=UNITS, **facts)


def _require_no_loss(dataset: PushDataset, episodes: int) -> None:
    held = max((int(shard.ids[-1]) + 1 for shard in dataset.shards()), default=0)
    if held > episodes:
        raise AffordlabError(
            f"{dataset.path} already holds episodes up to {held - 1}, so --episodes {episodes} would drop some. "
            f"Ask for {held} or more, or choose another folder."
        )

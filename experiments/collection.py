"""`collect`: random pushes into a dataset."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.command import FRAMES
from ..core.errors import AffordlabError, require_range, require_seed
from ..datasets.folder import PUSH_DATASET, claim, describe
from ..datasets.push_dataset import UNITS, PushDataset
from ..sim.pushing.config import SceneConfig
from ..sim.pushing.push import random_pushes
from ..sim.pushing.scene import Scene, build_scene
from .workers import count_workers, run_jobs

MOST_EPISODES = 10_000_000


def collect(
    out: str | Path, episodes: int = 500, scene: SceneConfig = SceneConfig(), seed: int = 0, workers: int | None = None
) -> PushDataset:
    """Simulate `episodes` pushes into the folder `out`, or resume or extend what is there."""
    require_range("--episodes", episodes, 1, MOST_EPISODES)
    require_seed(seed)
    out, workers = Path(out), count_workers(workers)
    config = {"command": "collect", **asdict(scene), "seed": seed}
    with claim(out, PUSH_DATASET, config):
        if (out / PUSH_DATASET.file).exists():
            _require_no_loss(PushDataset(out), episodes)
        built = build_scene(scene)
        describe_pushes(out, config, built, episodes)
        dataset = PushDataset(out)
        for shard in run_jobs(random_pushes, [(built, seed, ids) for ids in dataset.missing()], workers, "Pushing"):
            dataset.write(shard)
    return dataset


def describe_pushes(folder: Path, config: dict[str, Any], scene: Scene, episodes: int, **facts: Any) -> None:
    """Write the manifest of a simulated dataset."""
    limits = {name: getattr(scene.arm, name).tolist() for name in ("lower", "upper", "max_speed", "max_torque")}
    joints = {"names": scene.arm.joint_names, **limits}
    describe(folder, PUSH_DATASET, config, episodes=episodes, frames=FRAMES, units=UNITS, joints=joints, **facts)


def _require_no_loss(dataset: PushDataset, episodes: int) -> None:
    held = max((int(shard.ids[-1]) + 1 for shard in dataset.shards()), default=0)
    if held > episodes:
        raise AffordlabError(
            f"{dataset.path} already holds episodes up to {held - 1}, so --episodes {episodes} would drop some. "
            f"Ask for {held} or more, or choose another folder."
        )

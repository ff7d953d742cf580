"""`collect`: random pushes into a dataset."""

from dataclasses import asdict
from pathlib import Path

from ..core.command import FRAMES
from ..core.errors import AffordlabError, require_range, require_seed
from ..datasets.folder import PUSH_DATASET, claim, describe
from ..datasets.push_dataset import UNITS, PushDataset
from ..sim.pushing.config import SceneConfig
from ..sim.pushing.push import random_pushes
from ..sim.pushing.scene import build_scene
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
        limits = {name: getattr(built.arm, name).tolist() for name in ("lower", "upper", "max_speed", "max_torque")}
        joints = {"names": built.arm.joint_names, **limits}
        describe(out, PUSH_DATASET, config, episodes=episodes, frames=FRAMES, units=UNITS, joints=joints)
        dataset = PushDataset(out)
        for shard in run_jobs(random_pushes, [(built, seed, ids) for ids in dataset.missing()], workers, "Pushing"):
            dataset.write(shard)
    return dataset


def _require_no_loss(dataset: PushDataset, episodes: int) -> None:
    held = max((int(shard.ids[-1]) + 1 for shard in dataset.shards()), default=0)
    if held > episodes:
        raise AffordlabError(
            f"{dataset.path} already holds episodes up to {held - 1}, so --episodes {episodes} would drop some. "
            f"Ask for {held} or more, or choose another folder."
        )

"""`collect`: random pushes into a dataset."""

from pathlib import Path
from typing import Any

from ..core.errors import AffordlabError
from ..datasets.folder import PUSH_DATASET, Identity, describe
from ..datasets.push_dataset import UNITS, PushDataset
from ..sim.backends.real_arm import backend_for, identity_of
from ..sim.pushing.building import build_scene
from ..sim.pushing.scene import Scene
from ..sim.random_pushes import random_pushes
from .configs.data import CollectJob
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import run_jobs, worker_pool


@takes_fields_of(CollectJob)
def collect(job: CollectJob) -> PushDataset:
    """Make `episodes` random pushes into the folder `out`, or resume or extend what is there.

    With a `robot`, that makes them in place of the simulator.
    """
    scene = build_scene(job.scene)
    folder = RunFolder.of(job, PUSH_DATASET, scene=identity_of(scene, job.robot, job.scheduler))
    workers = job.workers if job.robot is None else 1
    with worker_pool(workers, job.scheduler) as pool, folder:
        if folder.is_begun:
            _require_no_loss(PushDataset(folder.path), job.episodes)
        folder.describe(**_facts_of_pushes(folder.identity, scene, job.episodes))
        dataset = PushDataset(folder.path)
        backend = backend_for(scene, job.robot, folder.path)
        missing = [(scene, job.seed, ids, backend) for ids in dataset.missing()]
        for shard in run_jobs(random_pushes, missing, pool, "Pushing"):
            dataset.write(shard)
    return dataset


def describe_pushes(folder: Path, identity: Identity, scene: Scene, episodes: int, **facts: Any) -> PushDataset:
    """Write the manifest of the pushes that a run keeps within its own folder."""
    describe(folder, PUSH_DATASET, identity, **_facts_of_pushes(identity, scene, episodes), **facts)
    return PushDataset(folder)


def _facts_of_pushes(identity: Identity, scene: Scene, episodes: int) -> dict[str, Any]:
    facts = {"episodes": episodes, "frames": scene.config.frames, "units": UNITS}
    return facts if "robot" in identity else facts | scene.facts


def _require_no_loss(dataset: PushDataset, episodes: int) -> None:
    if dataset.missing() or episodes > len(dataset):
        dataset.require_extendable()
    held = max((int(shard.ids[-1]) + 1 for shard in dataset.shards()), default=0)
    if held > episodes:
        raise AffordlabError(
            f"{dataset.path} already holds episodes up to {held - 1}, so --episodes {episodes} would drop some. "
            f"Ask for {held} or more, or choose another folder."
        )

"""`tools generate`: reaching tasks and toolkits into a dataset."""

import math
from collections.abc import Iterator
from typing import Any

from ...core.errors import AffordlabError
from ...core.progress import with_progress
from ...core.reaching.task import VIEW
from ...datasets.folder import REACHING_DATASET
from ...datasets.reaching_dataset import SMALLEST, ReachingDataset, Shard
from ...sim.reaching.instances import random_instances
from ..configs.tools import GenerateToolsJob
from ..runtime.cluster import Cluster
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import run_jobs, worker_pool

_SHARDS_PER_WORKER = 35


@takes_fields_of(GenerateToolsJob)
def generate_tools(job: GenerateToolsJob) -> ReachingDataset:
    """Render `instances` triplets, rounded up to a multiple of 104, into `out`, or resume or extend what is there."""
    instances = SMALLEST * math.ceil(job.instances / SMALLEST)
    with worker_pool(job.workers, job.scheduler) as pool, RunFolder.of(job, REACHING_DATASET) as folder:
        held = len(ReachingDataset(folder.path)) if folder.is_begun else 0
        if held > instances:
            raise AffordlabError(
                f"{folder.path} is a dataset of {held:,} instances, so --instances {instances} would drop some. "
                f"Ask for {held} or more, or choose another folder."
            )
        folder.describe(instances=instances, units={"length": "m"}, view=VIEW)
        dataset = ReachingDataset(folder.path)
        written = {shard for shard, _ in dataset.written()}
        missing = [(job.seed, shard) for shard in dataset.planned() if shard not in written]
        rendered = pool.run(_render, missing) if isinstance(pool, Cluster) else _rendered(missing, pool)
        for shard, rows in with_progress(rendered, len(missing), "Rendering"):
            dataset.write(shard, rows)
    return dataset


def _rendered(jobs: list[tuple[int, Shard]], workers: int) -> Iterator[tuple[Shard, list[dict[str, Any]]]]:
    """PyBullet never frees a mesh, which costs 3 MB a shard, so the workers are replaced now and then."""
    at_once = _SHARDS_PER_WORKER * workers
    for first in range(0, len(jobs), at_once):
        yield from run_jobs(_render, jobs[first : first + at_once], workers, apart=len(jobs) > _SHARDS_PER_WORKER)


def _render(seed: int, shard: Shard) -> tuple[Shard, list[dict[str, Any]]]:
    return shard, random_instances(seed, *shard)

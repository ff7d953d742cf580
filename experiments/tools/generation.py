"""`tools generate`: reaching tasks and toolkits into a dataset."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.arguments import checked
from ...core.errors import AffordlabError, require_range, require_seed
from ...core.reaching import VIEW
from ...datasets.folder import REACHING_DATASET, claim, describe
from ...datasets.reaching_dataset import SMALLEST, ReachingDataset, Shard
from ...sim.reaching.instances import random_instances
from ..cluster import Cluster
from ..workers import hiring, run_jobs, with_progress

MOST_INSTANCES = 5_200_000
_SHARDS_PER_WORKER = 35


@checked
def generate_tools(
    out: str | Path, instances: int = 52_000, seed: int = 0, workers: int | None = None, scheduler: str | None = None
) -> ReachingDataset:
    """Render `instances` triplets, rounded up to a multiple of 104, into `out`, or resume or extend what is there."""
    require_range("--instances", instances, 1, MOST_INSTANCES)
    require_seed(seed)
    out, instances = Path(out), SMALLEST * math.ceil(instances / SMALLEST)
    config = {"command": "tools generate", "seed": seed}
    with hiring(workers, scheduler) as hired, claim(out, REACHING_DATASET, config):
        if (out / REACHING_DATASET.file).exists() and (held := len(ReachingDataset(out))) > instances:
            raise AffordlabError(
                f"{out} is a dataset of {held:,} instances, so --instances {instances} would drop some. "
                f"Ask for {held} or more, or choose another folder."
            )
        describe(out, REACHING_DATASET, config, instances=instances, units={"length": "m"}, view=VIEW)
        dataset = ReachingDataset(out)
        written = {shard for shard, _ in dataset.written()}
        jobs = [(seed, shard) for shard in dataset.planned() if shard not in written]
        rendered = hired.run(_render, jobs) if isinstance(hired, Cluster) else _rendered(jobs, hired)
        for shard, rows in with_progress(rendered, len(jobs), "Rendering"):
            dataset.write(shard, rows)
    return dataset


def _rendered(jobs: list[tuple[int, Shard]], workers: int) -> Iterator[tuple[Shard, list[dict[str, Any]]]]:
    """PyBullet never frees a mesh, which costs 3 MB a shard, so the workers are replaced now and then."""
    at_once = _SHARDS_PER_WORKER * workers
    for first in range(0, len(jobs), at_once):
        yield from run_jobs(_render, jobs[first : first + at_once], workers, apart=len(jobs) > _SHARDS_PER_WORKER)


def _render(seed: int, shard: Shard) -> tuple[Shard, list[dict[str, Any]]]:
    return shard, random_instances(seed, *shard)

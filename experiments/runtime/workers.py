"""Independent jobs, side by side, with a progress bar."""

import multiprocessing
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any, TypeVar

import joblib

from ...core.progress import with_progress
from .cluster import Cluster, connect
from .processes import run_in_processes

Result = TypeVar("Result")
Pool = int | Cluster  # so many processes of this machine, or a Dask cluster


def count_workers(workers: int | None) -> int:
    """None is one for each core that this process may use."""
    return joblib.cpu_count() if workers is None else workers


@contextmanager
def worker_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    """So many processes of this machine or, with a scheduler's address, its cluster."""
    count = count_workers(workers)
    with nullcontext(count) if scheduler is None else connect(scheduler) as pool:
        yield pool


def run_jobs(
    job: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    workers: Pool,
    label: str | None = None,
    *,
    apart: bool = False,
    has_own_bar: bool = False,
) -> Iterator[Result]:
    """Yield each job's result as it finishes. With a label, or on a cluster, a bar counts them.

    A single worker is this process, unless the jobs are to run `apart` from it.
    """
    if not arguments:
        return
    if isinstance(workers, Cluster) and not has_own_bar:
        label = label or "Working"
    with closing(_results(job, arguments, workers, apart)) as results:
        yield from results if label is None else with_progress(results, len(arguments), label)


def _results(
    job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], workers: Pool, apart: bool
) -> Generator[Result]:
    if isinstance(workers, Cluster):
        yield from workers.run(job, arguments)
        return
    count = min(workers, len(arguments))
    # A daemon, such as a worker of multiprocessing's pool, may have no children.
    if (count == 1 and not apart) or multiprocessing.current_process().daemon:
        yield from (job(*each) for each in arguments)
    else:
        yield from run_in_processes(job, arguments, count)

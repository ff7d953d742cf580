"""Independent jobs, side by side, with a progress bar."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import Progress

from ..core.errors import require_range
from .cluster import Cluster, connect
from .processes import run_in_processes

Result = TypeVar("Result")


def count_workers(workers: int | None) -> int:
    """None is one for each core that this process may use."""
    if workers is None:
        return joblib.cpu_count()
    require_range("--workers", workers, 1, 1024)
    return workers


@contextmanager
def hiring(workers: int | None, scheduler: str | None) -> Iterator[int | Cluster]:
    """So many processes of this machine or, with a scheduler's address, its cluster."""
    count = count_workers(workers)
    with nullcontext(count) if scheduler is None else connect(scheduler) as hired:
        yield hired


def run_jobs(
    job: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    workers: int | Cluster,
    label: str | None = None,
    *,
    apart: bool = False,
) -> Iterator[Result]:
    """Yield each job's result as it finishes. With a label, a bar counts them.

    A single worker is this process, unless the jobs are to run `apart` from it.
    """
    if not arguments:
        return
    if isinstance(workers, Cluster):
        label = label or "Working"
    with closing(_results(job, arguments, workers, apart)) as results:
        yield from results if label is None else with_progress(results, len(arguments), label)


def _results(
    job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], workers: int | Cluster, apart: bool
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


def with_progress(items: Iterable[Result], total: int, label: str) -> Iterable[Result]:
    """The items, with a progress bar where there is a terminal."""
    with _progress_bar(total) as progress:
        task = progress.add_task(label, total=total)
        for item in items:
            yield item
            progress.advance(task)


@contextmanager
def watching(label: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    """A progress bar, where there is a terminal, for long jobs whose progress shows on disk."""
    over = threading.Event()
    with _progress_bar(total) as progress:
        task = progress.add_task(label, total=total)

        def poll() -> None:
            while not progress.disable and not over.wait(1):
                progress.update(task, completed=done())

        threading.Thread(target=poll, daemon=True).start()
        try:
            yield
        finally:
            over.set()


@contextmanager
def _progress_bar(total: int) -> Iterator[Progress]:
    """Only the main thread shows one: a bar swaps sys.stdout and sys.stderr, and two would restore each other's."""
    console = Console(stderr=True)
    is_shown = console.is_terminal and total > 0 and threading.current_thread() is threading.main_thread()
    progress = Progress(
        console=console,
        transient=True,
        disable=not is_shown,
        # Output that goes to a file must not come to the terminal instead.
        redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
    )
    # Some versions of rich print an empty line when a disabled bar stops.
    with progress if is_shown else nullcontext():
        yield progress

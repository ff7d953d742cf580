"""Independent jobs, side by side, with a progress bar."""

import os
import signal
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import Progress, track

from ..core.errors import require_range
from .cluster import Cluster, connect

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
        yield from with_progress(workers.run(job, arguments), len(arguments), label or "Working")
        return
    # A new token gets new workers. Old ones would keep their working folder, and old code of a user's drive.
    token = uuid.uuid4()
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_obey, initargs=(os.getpid(), token)):
        options: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1, "max_nbytes": None}
        count = min(workers, len(arguments))
        options |= {"n_jobs": 2, "pre_dispatch": 1} if apart and count == 1 else {"n_jobs": count}
        pool = joblib.Parallel(**options)
        results: Any = pool(joblib.delayed(job)(*each) for each in arguments)
    try:
        yield from results if label is None else with_progress(results, len(arguments), label)
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib would report the jobs that an error cancels
            results.close()


def with_progress(items: Iterable[Result], total: int, label: str) -> Iterable[Result]:
    """The items, with a progress bar where there is a terminal."""
    console = Console(stderr=True)
    return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def watching(label: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    """A progress bar, where there is a terminal, for long jobs whose progress shows on disk."""
    console, over = Console(stderr=True), threading.Event()
    shown = console.is_terminal and total > 0
    with Progress(console=console, transient=True, disable=not shown) as progress:
        task = progress.add_task(label, total=total)

        def poll() -> None:
            while shown and not over.wait(1):
                progress.update(task, completed=done())

        threading.Thread(target=poll, daemon=True).start()
        try:
            yield
        finally:
            over.set()


def _obey(parent: int, _token: uuid.UUID) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

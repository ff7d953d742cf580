"""Independent jobs, side by side, with a progress bar."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import track

from ..core.errors import require_range

Result = TypeVar("Result")


def count_workers(workers: int | None) -> int:
    """None is one for each core that this process may use."""
    if workers is None:
        return joblib.cpu_count()
    require_range("--workers", workers, 1, 1024)
    return workers


def run_jobs(
    job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], workers: int, label: str
) -> Iterator[Result]:
    """Yield each job's result as it finishes. Jobs write nothing, so a killed one leaves nothing half done."""
    if not arguments:
        return
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_obey, initargs=(os.getpid(),)):
        options: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1, "max_nbytes": None}
        pool = joblib.Parallel(min(workers, len(arguments)), **options)
        results: Any = pool(joblib.delayed(job)(*each) for each in arguments)
    try:
        yield from with_progress(results, len(arguments), label)
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib would report the jobs that an error cancels
            results.close()


def with_progress(items: Iterable[Result], total: int, label: str) -> Iterable[Result]:
    """The items, with a progress bar where there is a terminal."""
    console = Console(stderr=True)
    return track(items, label, total, console=console, transient=True, disable=not console.is_terminal)


def _obey(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

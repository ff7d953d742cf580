"""Dask's paused workers, which would stall a run for good.

Dask pauses a worker at 80% of its memory limit, and restarts it only at 95%. One that has leaked its way to between
the two starts no job, so it neither frees memory nor takes more.
"""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Self

from ...core.errors import AffordlabError

# A worker is stuck if two polls running find it paused and idle. That keeps its restarts over 15 s apart:
# a LocalCluster closes a worker for good if it is absent 15 s after it last left.
_POLL_SECONDS = 10.0
_MOST_FRUITLESS_RESTARTS = 3  # of all the workers, with no job finished in between


class PausedWorkerWatch:
    """While it is open, a thread replaces stuck workers. If that cannot help, it sets `error` and cancels the jobs.

    Args:
        client: The `distributed.Client`.
        unfinished: The futures of the run's jobs, which the run keeps up to date.
    """

    def __init__(self, client: Any, unfinished: Collection[Any]) -> None:
        self.error: AffordlabError | None = None
        self.restarted: set[str] = set()  # the addresses that they had
        self._client = client
        self._unfinished = unfinished
        self._fruitless_restarts = 0
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def note_finished_job(self) -> None:
        self._fruitless_restarts = 0

    def _watch(self) -> None:
        idle_before: set[str] = set()
        while not self._closed.wait(_POLL_SECONDS):
            # A worker may leave at any moment, and the run itself reports a scheduler that is gone.
            with suppress(Exception):
                workers, idle, with_nanny = self._client.run_on_scheduler(_census_taker())
                stuck = idle & idle_before
                idle_before = idle
                if stuck and self.error is None:
                    self._replace(stuck, workers, with_nanny)
                if self.error is not None:
                    self._client.cancel(list(self._unfinished))  # which wakes the thread that waits for them

    def _replace(self, stuck: set[str], workers: set[str], with_nanny: set[str]) -> None:
        restartable = stuck & with_nanny
        if workers == stuck and not restartable:
            self._give_up("and none has a nanny to restart it")
        elif self._fruitless_restarts >= _MOST_FRUITLESS_RESTARTS * len(workers) and workers == stuck:
            self._give_up("and restarting them does not help")
        else:
            if stuck - restartable:
                # Which hands their jobs to the others.
                self._client.retire_workers(sorted(stuck - restartable))
            if restartable:
                self.restarted |= restartable
                self._fruitless_restarts += len(restartable)
                self._client.restart_workers(sorted(restartable), raise_for_error=False)

    def _give_up(self, reason: str) -> None:
        self.error = AffordlabError(
            f"Dask has paused every worker for lack of memory, {reason}. Start them with a higher --memory-limit. "
            "Finished work is kept; repeat the command to resume."
        )


def _census_taker() -> Callable[[Any], tuple[set[str], set[str], set[str]]]:
    """An inner function travels as code, and so runs on a scheduler that has no affordlab."""

    def census(dask_scheduler: Any) -> tuple[set[str], set[str], set[str]]:
        """The addresses of all workers, of those that are paused and run no job, and of those that have a nanny."""
        workers = dask_scheduler.workers.values()
        return (
            {worker.address for worker in workers},
            {worker.address for worker in workers if worker.status.name == "paused" and not worker.executing},
            {worker.address for worker in workers if worker.nanny},
        )

    return census

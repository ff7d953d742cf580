"""Jobs in worker processes of this machine, which leave Ctrl-C to their parent and never outlive it."""

import multiprocessing.resource_tracker
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

import psutil
from joblib.externals.loky import ProcessPoolExecutor

Result = TypeVar("Result")

_JOBS_PER_WORKER = 2  # one running and one waiting, so that results do not pile up in memory
_PARENT_POLL_SECONDS = 0.5
# The workers already share the cores.
_ONE_THREAD = {
    "BLIS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def run_in_processes(job: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], count: int) -> Iterator[Result]:
    """Yield each job's result as it finishes in one of `count` processes.

    Each call has a pool of its own. joblib's shared one would be replaced or killed under another thread's call, and
    its old workers would keep their working folder, and old code of a user's drive.
    """
    waiting = iter(arguments)
    running: set[Future[Result]] = set()
    with _interrupt_deferred():
        pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD)

    def submit() -> None:
        for each in islice(waiting, _JOBS_PER_WORKER * count - len(running)):
            with _interrupt_deferred():
                running.add(pool.submit(job, *each))

    try:
        submit()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                result = future.result()
                submit()
                yield result
    finally:
        # After an error or Ctrl-C, nobody wants what is still running.
        pool.shutdown(kill_workers=bool(running))


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Ctrl-C waits for the end of this block, and never reaches a process started in it.

    A worker prints a traceback if it is interrupted in its imports, or if its parent leaves it half started.
    """
    interrupted = threading.Event()
    try:
        with ExitStack() as stack:
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, handler)
                signal.signal(signal.SIGINT, lambda *_: interrupted.set())
            if hasattr(signal, "pthread_sigmask"):
                # Otherwise the first worker starts it, and that unblocks the signal.
                multiprocessing.resource_tracker.ensure_running()
                inherited = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, inherited)
            yield
    finally:
        if interrupted.is_set():
            signal.raise_signal(signal.SIGINT)


def _start_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent_pid,), daemon=True).start()


def _exit_with(parent_pid: int) -> None:
    """Ask after the parent itself: on Windows, `os.getppid()` goes on naming one that has died."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)

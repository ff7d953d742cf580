"""Jobs on a Dask cluster. Their inputs and results travel with them, so its workers need no shared disk."""

import logging
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import islice
from typing import Any

import cloudpickle

from ...core.errors import AffordlabError
from .paused_workers import PausedWorkerWatch

_PATIENCE = 10  # seconds
_WAITING = 16  # jobs at the scheduler, beyond two for each worker
_ONE_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._versions = _versions_reader()
        self._attend = _attendant()
        self._own = self._versions()
        with self._explaining():
            for worker, theirs in client.run(self._versions, on_error="ignore").items():
                self._require_same(worker, theirs)
            if not client.nthreads():
                print(f"Waiting for workers to join {address}.", file=sys.stderr, flush=True)

    def run(self, job: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield each job's result as it finishes. Dask repeats the jobs of a worker that dies."""
        unfinished: dict[Any, tuple[Any, ...]] = {}  # each future's arguments
        with PausedWorkerWatch(self._client, unfinished) as watch:
            try:
                with self._explaining():
                    yield from self._results(job, iter(arguments), unfinished, watch)
            except Exception as error:
                # The watch ends a run by cancelling its jobs, which looks like a scheduler that is gone.
                if watch.error is not None:
                    raise watch.error from error
                raise

    def _results(
        self,
        job: Callable[..., Any],
        waiting: Iterator[tuple[Any, ...]],
        unfinished: dict[Any, tuple[Any, ...]],
        watch: PausedWorkerWatch,
    ) -> Iterator[Any]:
        import distributed

        running = distributed.as_completed(loop=self._client.loop)

        def submit(arguments: tuple[Any, ...]) -> None:
            # As bytes, which the scheduler has no need to understand.
            parcel = cloudpickle.dumps((_alone, job, arguments))
            future = self._client.submit(self._attend, parcel, self._versions, self._own, pure=False)
            unfinished[future] = arguments
            running.add(future)

        def top_up() -> None:
            room = _WAITING + 2 * len(self._client.nthreads()) - running.count()
            for arguments in islice(waiting, max(room, 0)):
                submit(arguments)

        top_up()
        for future in running:
            try:
                worker, theirs, answer = future.result()
            except distributed.KilledWorker as error:
                # Dask also blames a job that only waited at a paused worker.
                if error.last_worker.address not in watch.restarted:
                    raise
                submit(unfinished[future])
                continue
            finally:
                del unfinished[future]
                future.release()  # or Dask would repeat the job whenever the worker that holds its result restarts
            watch.note_finished_job()
            self._require_same(worker, theirs)
            if isinstance(result := pickle.loads(answer), AffordlabError):
                raise result
            yield result
            top_up()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        import distributed
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError

        try:
            yield
        except distributed.KilledWorker as error:
            raise AffordlabError(
                "A job has killed several workers, which may lack memory. Finished work is kept; repeat the command."
            ) from error
        except (distributed.CancelledError, ClosedClientError, CommClosedError, ConnectionError) as error:
            raise AffordlabError(
                f"The scheduler at {self._address} is gone. Finished work is kept; repeat the command to resume."
            ) from error

    def _require_same(self, worker: str, theirs: dict[str, str]) -> None:
        if differences := [f"{n} {theirs[n]} there and {own} here" for n, own in self._own.items() if theirs[n] != own]:
            raise AffordlabError(
                f"The worker {worker} has another version ({'; '.join(differences)}), so its results would differ. "
                "Install the same on every machine."
            )


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
        from distributed.versions import VersionMismatchWarning
    except ImportError as error:
        raise AffordlabError("--scheduler needs Dask. Install it: pip install distributed") from error
    for name in ("distributed", "distributed.client"):  # its troubles are reported here, in one line
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # For good, since catch_warnings in two threads at once would leave every warning ignored.
    warnings.filterwarnings("ignore", "Sending large graph")  # a job carries its data on purpose
    warnings.filterwarnings("ignore", category=VersionMismatchWarning)  # Cluster checks the versions that matter
    # Dask's own timeout does not cover a port that accepts and then says nothing.
    attempt = Future[Any]()

    def knock() -> None:
        try:
            get_address_host_port(address)  # a client would hang on a malformed one
            attempt.set_result(distributed.Client(address, timeout=_PATIENCE, set_as_default=False))
        except Exception as error:
            attempt.set_exception(error)

    try:
        threading.Thread(target=knock, daemon=True).start()
        client = attempt.result(_PATIENCE)
    except Exception as error:
        raise AffordlabError(
            f"No Dask scheduler answered at {address} within {_PATIENCE} s ({str(error) or 'silence'}). Check the "
            "address, such as tcp://host:8786, and that it is running."
        ) from error
    with client:
        yield Cluster(client, address)


def _alone(job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Torch's seeds belong to the process, so a worker's threads take turns."""
    with _ONE_AT_A_TIME:
        try:
            return job(*arguments)
        except AffordlabError as error:
            return error


# Inner functions travel as code, and so run on a worker that has another affordlab, or none.


def _versions_reader() -> Callable[[], dict[str, str]]:
    def versions() -> dict[str, str]:
        import contextlib
        import importlib
        import importlib.metadata

        found = dict.fromkeys(["affordlab", "numpy", "pybullet", "scipy", "shapely", "torch"], "absent")
        for name in found:
            with contextlib.suppress(ImportError):
                found[name] = importlib.metadata.version(name).partition("+")[0]
        with contextlib.suppress(ImportError):
            found["affordlab"] = importlib.import_module("affordlab").__version__
            found["affordlab"] += f" ({importlib.import_module('affordlab.core.source').source_digest()})"
        return found

    return versions


def _attendant() -> Callable[..., tuple[str, dict[str, str], bytes]]:
    def attend(parcel: bytes, versions: Callable[[], dict[str, str]], wanted: dict[str, str]) -> Any:
        import distributed

        answer = None
        own = versions()
        if own == wanted:  # a worker may have joined late
            call, *arguments = pickle.loads(parcel)
            answer = call(*arguments)
        return distributed.get_worker().address, own, cloudpickle.dumps(answer)

    return attend

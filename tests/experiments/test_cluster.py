"""A real scheduler and workers on 127.0.0.1, each in a folder of its own."""

import itertools
import json
import logging
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import pandas as pd
import pytest

from affordlab import AffordlabError, ExploreConfig, LearnerConfig, collect, crossval, explore, generate_tools, sweep
from affordlab.experiments.runtime.cluster import connect
from affordlab.experiments.runtime.paused_workers import PausedWorkerWatch

pytestmark = pytest.mark.usefixtures("blank_reports")

DASK = Path(sys.executable).with_name("dask")
HERE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def running(folder, *arguments):
    with subprocess.Popen([DASK, *arguments, *HERE], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(folder, address, *arguments):
    return running(folder, "worker", address, "--no-nanny", "--nthreads", "2", *arguments)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "address.json"
    with running(file.parent, "scheduler", "--port", "0", "--scheduler-file", file) as scheduler:
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        with worker(tmp_path_factory.mktemp("worker"), found := json.loads(file.read_text())["address"]):
            yield found


@pytest.fixture(autouse=True)
def relative_paths(tmp_path, monkeypatch):
    """A worker that looked for these would not find them."""
    monkeypatch.chdir(tmp_path)


def test_a_killed_worker_changes_no_frame(address, dataset, tmp_path_factory):
    from distributed import Client

    with worker(tmp_path_factory.mktemp("doomed"), address, "--name", "doomed") as doomed, Client(address) as client:
        client.wait_for_workers(2, timeout=60)
        (own,) = (key for key, facts in client.scheduler_info()["workers"].items() if facts["name"] == "doomed")

        def kill_it_at_work():
            while not client.processing()[own]:
                time.sleep(0.02)
            doomed.kill()

        threading.Thread(target=kill_it_at_work, daemon=True).start()
        collect("data", 120, seed=1, scheduler=address)
        assert doomed.poll() == -9
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(p / "frames") for p in (Path("data"), dataset.path)), check_exact=True
    )


def test_folds_are_those_of_a_local_run(address, dataset):
    data = shutil.copytree(dataset.path, "data")
    there, here = (
        crossval(data, str(not a), 2, LearnerConfig(epochs=1), workers=1, scheduler=a) for a in (address, None)
    )
    assert there == here


def test_a_sweep_is_that_of_a_local_run(address, dataset):
    data = shutil.copytree(dataset.path, "data")
    settings = {"learner": LearnerConfig(epochs=1, members=1), "folds": 2, "workers": 1}
    there = sweep(data, "there", {"hidden": [4, 6]}, scheduler=address, **settings)
    here = sweep(data, "here", {"hidden": [4, 6]}, **settings)
    assert there == here
    assert Path("there/comparison.csv").read_text() == Path("here/comparison.csv").read_text()


def test_an_exploration_takes_a_users_drive_along(address):
    Path("far_drive.py").write_text(
        "import affordlab\n"
        "class Highest(affordlab.Drive):\n"
        "    def choose(self, candidates, count, *_):\n"
        "        return candidates[:, 2].argsort()[-count:]\n"
    )
    config = ExploreConfig(6, steps=2, test_pushes=3)
    there, here = (explore(str(not a), ["far_drive:Highest"], config, workers=1, scheduler=a) for a in (address, None))
    assert there == here
    assert {*(p.relative_to("False") for p in Path("False").rglob("*"))} == {
        p.relative_to("True") for p in Path("True").rglob("*")
    }


def test_reaching_tasks_are_those_of_a_local_run(address, reaching):
    generate_tools("tools", 104, seed=1, scheduler=address)
    there, here = (pd.read_parquet(Path(folder, "instances")) for folder in ("tools", reaching.path))
    assert len(there) == 104 and set(there.toolkit) <= set(here.toolkit)


def test_another_version_is_refused(address, refused, monkeypatch):
    monkeypatch.setattr("affordlab.__version__", "9.9")
    assert "another version (affordlab 0." in refused("collect", "data", "--scheduler", address)
    assert not Path("data").exists()


def test_a_silent_scheduler_is_given_up(refused, monkeypatch):
    monkeypatch.setattr("affordlab.experiments.runtime.cluster._PATIENCE", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "No Dask scheduler" in refused("collect", "data", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")


@pytest.fixture
def leaking(monkeypatch):
    """Makes a cluster, and a job after which its worker seems to hold 85% of its memory limit."""
    import distributed

    def leak(number):
        worker = distributed.get_worker()
        worker.monitor.get_process_memory = lambda: 0.85 * worker.memory_manager.memory_limit
        while worker.status.name != "paused":
            time.sleep(0.01)
        return number

    @contextmanager
    def cluster(nannies, workers=1):
        with (
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit="100GB",
                processes=nannies,
                protocol="tcp",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            ) as local,
            connect(local.scheduler_address) as connected,
        ):
            yield connected

    monkeypatch.setattr("affordlab.experiments.runtime.paused_workers._POLL_SECONDS", 0.1)
    # Or LocalCluster would take restarts in such quick succession for a lost worker.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}):
        yield cluster, leak


def test_a_paused_worker_is_restarted_and_the_jobs_that_waited_there_are_not_blamed(leaking):
    cluster, leak = leaking
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), cluster(nannies=True) as connected:
        assert sorted(connected.run(leak, [(1,), (2,)])) == [1, 2]


def test_paused_workers_without_nannies_hand_their_jobs_on_until_the_last_is_named(leaking):
    cluster, leak = leaking
    finished = []
    with cluster(nannies=False, workers=2) as connected, pytest.raises(AffordlabError, match="none has a nanny"):
        for number in connected.run(leak, [(number,) for number in range(5)]):
            finished.append(number)
    assert len(finished) == 2


def test_a_memory_limit_that_pauses_even_a_new_worker_is_named(leaking, monkeypatch):
    cluster, _ = leaking
    monkeypatch.setattr("affordlab.experiments.runtime.paused_workers._MOST_FRUITLESS_RESTARTS", 1)
    with dask.config.set({"distributed.worker.memory.pause": 1e-6}), cluster(nannies=True) as connected:
        # A job may slip in before a new worker first measures its memory.
        endless = ((0.05,) for _ in itertools.count())
        monkeypatch.setattr(PausedWorkerWatch, "note_finished_job", lambda _: None)
        with pytest.raises(AffordlabError, match="restarting them does not help"):
            list(connected.run(time.sleep, endless))

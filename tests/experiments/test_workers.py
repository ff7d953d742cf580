import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from affordlab import collect
from affordlab.core.progress import with_progress
from affordlab.experiments.runtime.workers import run_jobs
from affordlab.sim.studio import Studio


def test_two_threads_collect_the_same_frames_with_workers_of_their_own(episodes, tmp_path):
    """Two shards each, so that each call starts two processes."""
    with ThreadPoolExecutor(2) as threads:
        datasets = list(threads.map(lambda name: collect(tmp_path / name, 51, seed=1, workers=2), "ab"))
    for dataset in datasets:
        assert len(list(dataset.shards())) == 2
        np.testing.assert_array_equal(dataset.load().pose, episodes.pose[:51])


def test_an_error_in_one_call_leaves_another_calls_workers_alone():
    other = run_jobs(abs, [(-number,) for number in range(8)], 2)
    first = next(other)
    with pytest.raises(ZeroDivisionError):
        list(run_jobs(divmod, [(1, 0)] * 4, 1, apart=True))
    assert sorted([first, *other]) == list(range(8))


def test_simulating_in_threads_loses_none_of_the_processes_output(scene, capfd):
    def simulate():
        for _ in range(20):
            Studio().close()
        with Studio() as world:
            world.load_quietly(scene.arm.drawn_urdf)

    written = 0
    with ThreadPoolExecutor(2) as threads:
        simulations = [threads.submit(simulate) for _ in range(2)]
        while not all(each.done() for each in simulations):
            written += os.write(1, b".")
            os.write(2, b".")
    assert [each.result() for each in simulations] == [None, None]
    os.write(1, b"end")
    assert capfd.readouterr() == (written * "." + "end", written * ".")


def test_importing_pybullet_keeps_back_its_banner_and_nothing_else():
    program = """
import os, sys
sys.addaudithook(lambda event, about: event == "import" and about[:2] == ("pybullet", None) and os.write(2, b"mine"))
import affordlab.sim.world
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert (result.stdout, result.stderr) == (b"", b"mine")


def test_progress_bars_in_two_threads_leave_the_streams_as_they_were(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # rich then takes any stream for a terminal
    streams = (sys.stdout, sys.stderr)
    first = iter(with_progress(range(2), 2, "First"))
    second = iter(with_progress(range(2), 2, "Second"))
    # The bar that starts first also ends first.
    for step, bar in ((next, first), (next, second), (list, first), (list, second)):
        thread = threading.Thread(target=step, args=(bar,))
        thread.start()
        thread.join()
    assert (sys.stdout, sys.stderr) == streams


def test_a_worker_ends_with_its_parent_even_if_getppid_does_not_change(tmp_path):
    """Windows is simulated."""
    (tmp_path / "sitecustomize.py").write_text("import os\nos.getppid = lambda parent=os.getppid(): parent\n")
    program = """
import os, time
from affordlab.experiments.runtime.processes import run_in_processes
def job():
    print(os.getpid(), flush=True)
    time.sleep(600)
list(run_in_processes(job, [()], 1))
"""
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(1200):
        if has_ended(worker):
            break
        time.sleep(0.05)
    else:
        worker.kill()
        pytest.fail("The worker outlives its parent.")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

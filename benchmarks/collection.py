"""How fast, how lean and how exact `collect` is. Run it on an idle Linux machine with two cores or more."""

import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pybullet
import pybullet_data
from harness import AFFORDLAB, affordlab, check

from affordlab import PushDataset
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.sim.pushing.bodies import polyflap_urdf
from affordlab.sim.world import World

EPISODES = 3000
STEPS = 552


def bare_seconds_per_push(folder: Path, pushes: int = 500) -> float:
    """Nothing but stepSimulation at PyBullet's defaults, with the iiwa standing and a polyflap lying by."""
    pybullet.connect(pybullet.DIRECT)
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath())
    pybullet.setGravity(0, 0, -9.81)
    pybullet.loadURDF("plane.urdf")
    pybullet.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
    with World() as world:
        (folder / "polyflap.urdf").write_text(polyflap_urdf(world, STANDARD_POLYFLAP))
    pybullet.loadURDF(str(folder / "polyflap.urdf"), (0.56, 0, 0), flags=pybullet.URDF_USE_INERTIA_FROM_FILE)
    start = time.perf_counter()
    for _ in range(pushes * STEPS):
        pybullet.stepSimulation()
    seconds = time.perf_counter() - start
    pybullet.disconnect()
    return seconds / pushes


def speed(folder: Path) -> None:
    before = bare_seconds_per_push(folder)
    one = affordlab("collect", folder / "one", "--episodes", EPISODES, cores=1).seconds
    bare = (before + bare_seconds_per_push(folder)) / 2
    two = affordlab("collect", folder / "two", "--episodes", EPISODES, cores=2).seconds
    print(f"  pushes a second: bare {1 / bare:.1f}, one core {EPISODES / one:.1f}, two cores {EPISODES / two:.1f}")
    check("one core against bare stepping", bare * EPISODES / one, at_least=0.6)
    check("two cores against one", one / two, at_least=1.7)


def outcomes(folder: Path) -> None:
    episodes = PushDataset(folder / "one").load()
    for outcome in ("miss", "slide", "tilt", "flip"):
        check(f"share of {outcome}", np.mean(episodes.outcome == outcome), at_least=0.05)
    check("share jammed", episodes.jammed.mean(), at_most=0.02)


def determinism(folder: Path) -> None:
    command = ["collect", str(folder / "killed"), "--episodes", "600", "--workers", "3"]
    with subprocess.Popen([AFFORDLAB, *command]) as process:
        while len(list(folder.glob("killed/frames/0*"))) < 4:
            time.sleep(0.1)
        process.send_signal(signal.SIGKILL)
    affordlab(*command)
    one, two, killed = (pd.read_parquet(folder / name / "frames") for name in ("one", "two", "killed"))
    differing = (one != two).any(axis=1).sum() + (one[: len(killed)] != killed).any(axis=1).sum()
    check("frames that differ with two workers, or with three and a kill", differing, at_most=0)


def tracking(folder: Path) -> None:
    affordlab("collect", folder / "exact", "--noise", 0)
    episodes = PushDataset(folder / "exact").load()
    free = episodes[episodes.outcome == "miss"]
    off_plan = 1000 * np.linalg.norm(free.tip - free.pusher_path(), axis=-1)
    print(f"  tip off its plan in {len(free)} misses: median {np.median(off_plan):.3f}, most {off_plan.max():.3f} mm")
    check("share of frames within 1 mm", np.mean(off_plan <= 1), at_least=0.99)


def memory(folder: Path) -> None:
    small, large = (affordlab("collect", folder / str(n), "--episodes", n).peak_megabytes for n in (2000, 20000))
    print(f"  peak memory: {small:.0f} and {large:.0f} MB")
    check("memory for 20,000 episodes against 2,000", large / small, at_most=1.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, outcomes, determinism, tracking, memory):
            part(Path(scratch))

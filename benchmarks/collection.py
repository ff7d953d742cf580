"""How fast, how lean and how exact `collect` is. Run it on an idle Linux machine with two cores or more."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal, get_args

import mujoco
import mujoco.rollout
import numpy as np
import pandas as pd
import tyro
from engines import ENGINES, random_motions
from harness import AFFORDLAB, RELEASE, affordlab, check, checked_out

from affordlab import PushDataset, SceneConfig
from affordlab.sim.backends.mujoco_engine import MujocoEngine
from affordlab.sim.backends.mujoco_models import SERVO_LAG

Part = Literal["speed", "cores", "determinism", "tracking", "single", "arms", "memory"]
EPISODES = 5000
STEPS_PER_FRAME = 8

# Run by both versions. It prints the mean milliseconds of a call to `push`, and of a step in Gymnasium.
SINGLE_PUSHES = """
import sys, time
import gymnasium, numpy as np, affordlab
scene = dict(argument.split("=") for argument in sys.argv[1:])
rng = np.random.default_rng(0)
with gymnasium.make("affordlab.envs:affordlab/Push-v0", **scene) as env:
    steps, calls = [], []
    for seed in range(200):
        env.reset(seed=seed)
        began = time.perf_counter()
        env.step(rng.uniform(-1, 1, 5))
        steps.append(time.perf_counter() - began)
for inward, height in rng.uniform([-np.pi, 0.015], [np.pi, 0.1], (200, 2)):
    command = affordlab.Command(0.61 - 0.09 * np.cos(inward), -0.09 * np.sin(inward), height, inward, 0.2, 1.4)
    began = time.perf_counter()
    affordlab.push(command, affordlab.SceneConfig(**scene))
    calls.append(time.perf_counter() - began)
print(f"push() {1000 * np.mean(calls):.1f} ms, a step in Gymnasium {1000 * np.mean(steps):.1f} ms")
"""


def bare_rollout_seconds() -> float:
    """Nothing but `mujoco.rollout` of the same pushes in the same model, for all their steps, on one thread."""
    motions = [push.motion for push in random_motions(SceneConfig(engine="mujoco"), EPISODES, seed=0)[1]]
    engine = MujocoEngine()
    state_kind = mujoco.mjtState.mjSTATE_FULLPHYSICS
    control_kind = mujoco.mjtState.mjSTATE_CTRL | mujoco.mjtState.mjSTATE_QFRC_APPLIED
    seconds = 0.0
    for first in range(0, EPISODES, 250):
        states = []
        controls = []
        for motion in motions[first : first + 250]:
            engine.begin(motion, 0)
            engine.set_stride(1 / motion.trajectory.rate, STEPS_PER_FRAME)
            engine.aim(motion.plan[0], motion.planned_speeds[0])
            model, data = engine._model, engine._data
            states.append(np.empty(mujoco.mj_stateSize(model, state_kind)))
            mujoco.mj_getState(model, data, states[-1], state_kind)
            speeds = motion.planned_speeds[1:].repeat(STEPS_PER_FRAME, axis=0)
            lead = SERVO_LAG * np.diff(speeds, axis=0, prepend=0) / model.opt.timestep
            controls.append(np.hstack([speeds + lead, np.tile(data.qfrc_applied, (len(speeds), 1))]))
        states, controls = np.array(states), np.array(controls)
        began = time.perf_counter()
        mujoco.rollout.rollout(model, data, states, controls, control_spec=control_kind)
        seconds += time.perf_counter() - began
    return seconds


def collecting(folder: Path, *flags: object, episodes: int = EPISODES, **how: object) -> float:
    """The seconds that the whole command takes, on one core unless told otherwise."""
    return affordlab("collect", folder, "--episodes", episodes, *flags, **{"cores": 1} | how).seconds


def speed(folder: Path) -> None:
    for engine in ENGINES:  # so that numba's cache is filled
        collecting(folder / f"first-{engine}", "--engine", engine, "--object", "random", episodes=20)
    seconds = {"release": collecting(folder / "release", version=checked_out(RELEASE, folder / "old"))}
    for engine in ENGINES:
        seconds[engine] = collecting(folder / engine, "--engine", engine)
        seconds[f"{engine}, random"] = collecting(folder / f"{engine}-random", "--engine", engine, "--object", "random")
    seconds["bare mujoco.rollout"] = bare_rollout_seconds()
    print("  pushes a second:", "; ".join(f"{name} {EPISODES / each:.0f}" for name, each in seconds.items()))
    check("PyBullet against the release", seconds["release"] / seconds["pybullet"], at_least=2)
    check("MuJoCo against the release", seconds["release"] / seconds["mujoco"], at_least=8)
    check("MuJoCo against bare rollouts", seconds["bare mujoco.rollout"] / seconds["mujoco"], at_least=1.6)
    for engine in ENGINES:
        check(
            f"{engine}: random objects against the polyflap",
            seconds[engine] / seconds[f"{engine}, random"],
            at_least=0.5,
        )

    old, new = (PushDataset(folder / name).load() for name in ("release", "pybullet"))
    check("commands that differ from the release's", (old.command != new.command).any(axis=1).sum(), at_most=0)
    apart = 1000 * old.shapes.distance(old.pose[:, -1:], new.pose[:, -1:])[old.outcome != "miss"]
    print(f"  against the release: {np.mean(old.outcome == new.outcome):.1%} of outcomes the same,", end=" ")
    print(f"and those that touch end a median of {np.median(apart):.2f} mm apart")
    for name in ("pybullet", "mujoco", "pybullet-random", "mujoco-random"):
        episodes = PushDataset(folder / name).load()
        shares = pd.Series(episodes.outcome).value_counts(normalize=True).round(3).to_dict()
        print(f"  {name}: {shares}, jammed {episodes.jammed.mean():.3f}")
    check("least share of an outcome", pd.Series(new.outcome).value_counts(normalize=True).min(), at_least=0.05)
    check("share jammed", new.jammed.mean(), at_most=0.02)


def cores(folder: Path) -> None:
    for engine, episodes in (("pybullet", EPISODES), ("mujoco", 4 * EPISODES)):
        one, two = (
            collecting(folder / f"{engine}-{n}", "--engine", engine, episodes=episodes, cores=n) for n in (1, 2)
        )
        check(f"{engine}: two cores against one, over {episodes:,} pushes", one / two, at_least=1.7)


def determinism(folder: Path) -> None:
    for engine in ENGINES:
        flags = ["--episodes", "600", "--engine", engine, "--object", "random", "--mass", "0.1", "1"]
        one, killed = folder / f"whole-{engine}", folder / f"killed-{engine}"
        affordlab("collect", one, *flags, cores=1)
        with subprocess.Popen([AFFORDLAB, "collect", killed, *flags, "--workers", "3"]) as process:
            while len(list(killed.glob("frames/0*"))) < 4:
                time.sleep(0.02)
            process.send_signal(signal.SIGKILL)
        written = len(list(killed.glob("frames/0*")))
        affordlab("collect", killed, *flags)
        differing = sum(
            path.read_bytes() != (killed / "frames" / path.name).read_bytes() for path in one.glob("frames/0*")
        )
        check(f"{engine}: shards that differ with three workers, a kill after {written}, and two", differing, at_most=0)


def tracking(folder: Path) -> None:
    affordlab("collect", folder / "exact", "--noise", 0)
    episodes = PushDataset(folder / "exact").load()
    off_plan = 1000 * np.linalg.norm(episodes.tip - episodes.pusher_path(), axis=-1)[~episodes.jammed]
    print(f"  tip off its plan in {len(off_plan)} pushes, touching or not: most {off_plan.max():.3f} mm")
    check("share of frames within 1 mm", np.mean(off_plan <= 1), at_least=0.99)


def single(folder: Path) -> None:
    release = {"PYTHONPATH": str(checked_out(RELEASE, folder / "old-single"))}
    for name, settings, environment in [("release", [], release), *((e, [f"engine={e}"], {}) for e in ENGINES)]:
        command = [sys.executable, "-c", SINGLE_PUSHES, *settings]
        print(
            f"  {name}:", subprocess.check_output(command, env=os.environ | environment, cwd=folder, text=True), end=""
        )


def arms(folder: Path, files: Path) -> None:
    own = [(next(files.rglob(name)), tip) for name, tip in (("so100.urdf", "gripper"), ("ur5_robot.urdf", "tool0"))]
    release = checked_out(RELEASE, folder / "old-arms")
    for arm, tip in [("iiwa", None), ("panda", None), ("xarm6", None), *own]:
        flags = ["--arm", arm, "--tip", tip]
        name = Path(arm).stem
        rates = {"release": 300 / collecting(folder / f"{name}-old", *flags, episodes=300, version=release)}
        for engine, episodes in (("pybullet", 1000), ("mujoco", 3000)):
            rates[engine] = episodes / collecting(
                folder / f"{name}-{engine}", *flags, "--engine", engine, episodes=episodes
            )
        print(f"  {name}, pushes a second:", "; ".join(f"{version} {rate:.0f}" for version, rate in rates.items()))


def memory(folder: Path, engine: str) -> None:
    small, large = (
        affordlab("collect", folder / str(n), "--episodes", n, "--engine", engine).peak_megabytes
        for n in (20_000, 200_000)
    )
    print(f"  peak memory with {engine}: {small:.0f} and {large:.0f} MB")
    check("memory for 200,000 episodes against 20,000", large / small, at_most=1.2)


def main(
    parts: tuple[Part, ...] = get_args(Part), files: Path = Path("../shared/data/arms"), memory_engine: str = "mujoco"
) -> None:
    """`files` holds so100.urdf and ur5_robot.urdf, anywhere below it."""
    further = {"arms": [files], "memory": [memory_engine]}
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(scratch), *further.get(part, []))


if __name__ == "__main__":
    tyro.cli(main)

"""Plans, categories and streaming. Runs are kept in --out, so that a second call resumes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
import tyro
from harness import affordlab, check, metrics_of

from affordlab import PushDataset, SceneConfig
from affordlab.core.seeds import make_rng
from affordlab.experiments.planning.trials import Trials
from affordlab.sim.backends.backend import Request
from affordlab.sim.backends.simulator import Simulator
from affordlab.sim.pushing.building import build_scene

Part = Literal["plan", "categorise", "memory"]

TRAINING = 20_000
TRIALS = 100
TEST_SEED = 1
SEED = 2  # of the trials; no setting was chosen on them
TRIES_TO_FLIP = 200


def categorise(out: Path) -> None:
    model = out / "small-model"
    test = out / "test"
    affordlab("collect", test, "--episodes", 2000, "--seed", TEST_SEED)
    affordlab("collect", out / "small")
    affordlab("train", out / "small", "--out", model)
    for source in ("hidden", "sensorimotor"):
        for seed in range(3):
            run = out / f"categories-{source}-{seed}"
            affordlab("categorise", model, test, "--out", run, "--source", source, "--seed", seed)
            found = metrics_of(run)["categories"]
            machine, k_means = found["adjusted_mutual_information"].values()
            check(f"{source}: AMI of {len(found['pushes'])} categories (k-means {k_means:.3f})", machine, at_least=0.6)


def planned(out: Path, objects: str, goal: str) -> pd.DataFrame:
    """Each trial's success, by method."""
    run = out / f"{objects}-{goal}"
    affordlab("plan", "general", "--object", objects, "--goal", goal, "--out", run, "--trials", TRIALS, "--seed", SEED)
    trials = pd.read_csv(run / "trials.csv")
    seconds = trials[trials.method == "model"].seconds
    check(f"{objects}, {goal}: longest planning, s (median {seconds.median():.2f})", seconds.max(), at_most=0.5)
    print("  successes and mean pushes:", trials.groupby("method")[["success", "pushes"]].mean().to_dict("index"))
    return trials.pivot_table("success", "trial", "method", aggfunc="any")


def plan(out: Path) -> None:
    for goal, floor in (("flip", 0.95), ("slide", 0.95), ("tilt", 0.8), ("pose", 0.85)):
        check(f"standard polyflap, {goal}", planned(out, "polyflap", goal).model.mean(), at_least=floor)
    poses = planned(out, "random", "pose").mean()
    check("new objects, pose", poses.model, at_least=max(0.9, poses.rule + 1e-9))
    success = planned(out, "random", "flip")
    scene = build_scene(SceneConfig(object="random", start="random"))
    trials = Trials(out, scene, "flip", None, SEED, "cpu")
    with Simulator(scene) as backend:

        def can_flip(trial: int) -> bool:
            rng = make_rng(SEED, "tries", trial)
            request = Request("0", 0, trials.start(trial), scene.draw_commands, rng=rng, noise=rng)
            tries = (backend.push([request]).episodes for _ in range(TRIES_TO_FLIP))
            return success.loc[trial].any() or any(each.outcome == "flip" for each in tries)

        shares = success[list(map(can_flip, success.index))]
    print(f"  {len(shares)} objects can be flipped: {shares.mean().to_dict()}")
    check("new objects, flip", shares.model.mean(), at_least=max(0.85, shares.rule.mean() + 1e-9))


def memory(out: Path) -> None:
    """One epoch, since further ones only repeat it."""
    affordlab("collect", out / "fixed", "--episodes", TRAINING)
    small = PushDataset(out / "fixed")
    large = out / "copies"
    if not large.exists():
        large.mkdir()
        (large / "manifest.json").write_text(json.dumps(small.manifest | {"episodes": 10 * len(small)}))
        for shard in small.shards():
            for ids in shard.ids + len(small) * np.arange(10)[:, None]:
                PushDataset(large).write(replace(shard, ids=ids, group=ids.astype(str)))
    peaks = []
    for data in (small.path, large):
        peaks.append(affordlab("train", data, "--out", out / "scratch", "--epochs", 1).peak_megabytes)
        shutil.rmtree(out / "scratch")
    check(
        "peak memory for ten times the episodes ({:.0f} and {:.0f} MB)".format(*peaks), peaks[1] / peaks[0], at_most=2
    )


def main(parts: tuple[Part, ...] = get_args(Part), out: Path = Path("runs/benchmarks/affordances")) -> None:
    for part in parts:
        {"plan": plan, "categorise": categorise, "memory": memory}[part](out)


if __name__ == "__main__":
    tyro.cli(main)

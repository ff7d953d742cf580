"""New shapes, certainty, categories, plans and streaming. Runs are kept in --out, so that a second call resumes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
import tyro
from harness import affordlab, check, metrics_of
from prediction import ratio

from affordlab import PushDataset, SceneConfig
from affordlab.core.seeds import make_rng
from affordlab.experiments.planning.trials import Trials
from affordlab.sim.backends.backend import Request
from affordlab.sim.backends.simulator import Simulator
from affordlab.sim.pushing.building import build_scene

Part = Literal["predict", "categorise", "plan", "memory"]

SCENES = {"fixed": [], "moved": ["--start", "random"], "shapes": ["--polyflap", "random"]}
TRAINING = 20_000
TEST = 2000
TRIALS = 100
TEST_SEED = 1  # of the test pushes, and of the trials
SEED = 2
TRIES_TO_FLIP = 200


def model_of(out: Path, name: str) -> Path:
    model = out / f"{name}-model"
    if not (model / "model.safetensors").exists():
        affordlab("collect", out / name, "--episodes", TRAINING, *SCENES[name])
        check(f"training {name}, minutes", affordlab("train", out / name, "--out", model).seconds / 60, at_most=30)
    return model


def test_of(out: Path, name: str, episodes: int = TEST) -> Path:
    affordlab(
        "collect", test := out / f"{name}-test-{episodes}", "--episodes", episodes, "--seed", TEST_SEED, *SCENES[name]
    )
    return test


def predict(out: Path) -> None:
    # The first floor lies within a standard error of 2,000 pushes.
    for name, floor, episodes in (("fixed", 0.11, 5 * TEST), ("moved", 0.4, TEST), ("shapes", 0.4, TEST)):
        affordlab("evaluate", model_of(out, name), test_of(out, name, episodes), "--out", out / f"{name}-scores")
        metrics = metrics_of(out / f"{name}-scores")
        rollout = metrics["rollout"]
        sure = metrics["certainty"]
        check(f"{name}: rollout against no motion", ratio(rollout, "final_error_mm", "no_motion"), at_most=floor)
        ratio(rollout, "outcome_accuracy", "no_motion")
        check(f"{name}: outcome accuracy", rollout["model"]["outcome_accuracy"]["mean"], at_least=0.8)
        check(f"{name}: {sure['pushes']} touches inside the radius", sure["coverage"], at_least=0.85, at_most=0.95)
        radii = sure["mean_radius_mm"], sure["constant_radius_mm"]
        check("  radius against a constant one ({:.1f} and {:.1f} mm)".format(*radii), np.divide(*radii), at_most=0.7)
        print(f"  Brier scores {sure['brier']}; unfamiliar {sure['unfamiliar']}")


def categorise(out: Path) -> None:
    model = out / "small-model"
    test = test_of(out, "fixed")
    affordlab("collect", out / "small")
    affordlab("train", out / "small", "--out", model)
    for source in ("hidden", "sensorimotor"):
        for seed in range(3):
            run = out / f"categories-{source}-{seed}"
            affordlab("categorise", model, test, "--out", run, "--source", source, "--seed", seed)
            found = metrics_of(run)["categories"]
            machine, k_means = found["adjusted_mutual_information"].values()
            check(f"{source}: AMI of {len(found['pushes'])} categories (k-means {k_means:.3f})", machine, at_least=0.6)


def planned(out: Path, name: str, goal: str) -> pd.DataFrame:
    """Each trial's success, by method."""
    run = out / f"{name}-{goal}"
    affordlab("plan", model_of(out, name), "--goal", goal, "--out", run, "--trials", TRIALS, "--seed", SEED)
    trials = pd.read_csv(run / "trials.csv")
    check(f"{name}, {goal}: longest planning, s", trials[trials.method == "model"].seconds.max(), at_most=1)
    print("  successes and mean pushes:", trials.groupby("method")[["success", "pushes"]].mean().to_dict("index"))
    return trials.pivot_table("success", "trial", "method", aggfunc="any")


def plan(out: Path) -> None:
    for goal, floor in (("flip", 0.95), ("slide", 0.95), ("tilt", 0.8), ("pose", 0.85)):
        check(f"standard polyflap, {goal}", planned(out, "moved", goal).model.mean(), at_least=floor)
    success = planned(out, "shapes", "flip")
    scene = build_scene(SceneConfig(polyflap="random"))
    trials = Trials(out, scene, "flip", None, SEED, "cpu")
    with Simulator(scene) as backend:

        def can_flip(trial: int) -> bool:
            rng = make_rng(SEED, "tries", trial)
            request = Request("0", 0, trials.start(trial), scene.draw_commands, rng=rng, noise=rng)
            tries = (backend.push([request]).episodes for _ in range(TRIES_TO_FLIP))
            return success.loc[trial].any() or any(each.outcome == "flip" for each in tries)

        shares = success[list(map(can_flip, success.index))]
    print(f"  {len(shares)} shapes can be flipped: {shares.mean().to_dict()}")
    check("new shapes, flip", shares.model.mean(), at_least=max(0.75, shares.rule.mean() + 1e-9))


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
        {"predict": predict, "categorise": categorise, "plan": plan, "memory": memory}[part](out)


if __name__ == "__main__":
    tyro.cli(main)

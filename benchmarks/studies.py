"""What a study costs, and how often it finds what is not there. Datasets are kept in --out; runs are made afresh."""

import shutil
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import tyro
from harness import RELEASE, Cost, affordlab, check, checked_out, metrics_of
from prediction import spread

from affordlab import Episodes, PushDataset
from affordlab.analysis.comparison.statistics import LEVEL, Errors, paired_differences
from affordlab.analysis.metrics import error_mm
from affordlab.datasets.folds import assign_folds
from affordlab.learners.devices import has_bfloat16
from affordlab.learners.dynamics.checkpoints import Label
from affordlab.learners.dynamics.config import LearnerConfig
from affordlab.learners.dynamics.model import Fitting, Model, fit_together

Part = Literal["speed", "findings", "scale"]
TRIALS = 200
CHEAP = LearnerConfig(epochs=6, hidden=8, members=1, rollout_steps=3)
CHEAP_FOLDS = 5
CHEAP_EPISODES = 50


def afresh(run: Path, *arguments: object, version: Path | None = None) -> Cost:
    shutil.rmtree(run, ignore_errors=True)
    return affordlab(*arguments, "--out", run, version=version)


def speed(out: Path) -> None:
    """Version 0.1 collects the pushes, so that both can read them."""
    shutil.rmtree(out / "release", ignore_errors=True)
    release = checked_out(RELEASE, out / "release")
    affordlab("collect", out / "pushes", version=release)
    before = afresh(out / "before", "crossval", out / "pushes", version=release)
    error_before = metrics_of(out / "before")["rollout"]["model"]["final_error_mm"]
    print(f"  version 0.1: {before}, {spread(error_before)} mm. This processor has bfloat16: {has_bfloat16()}")
    for flag, floor in [("--no-bfloat16", 1.7), ("--bfloat16", 2.5)][: 1 + has_bfloat16()]:
        cost = afresh(out / "now", "crossval", out / "pushes", flag)
        error = metrics_of(out / "now")["rollout"]["model"]["final_error_mm"]
        check(f"{flag}, {cost}: times as fast", before.seconds / cost.seconds, at_least=floor)
        check(f"  final error, {spread(error)} mm", error["mean"], at_most=error_before["mean"])


def findings(out: Path) -> None:
    """Each trial trains our network twice on the same folds of 50 pushes, with other seeds."""
    affordlab("collect", out / "trials", "--episodes", 1000, "--seed", 3)
    episodes = PushDataset(out / "trials").load()
    p_values = []
    for trial in range(TRIALS):
        some = episodes[np.random.default_rng(trial).choice(len(episodes), CHEAP_EPISODES, replace=False)]
        first, second = cheap_errors(some, trial)
        (difference,) = paired_differences(first, [second])
        p_values.append(difference["p_value"])
    check(f"false findings in {TRIALS} trials, %", 100 * np.mean(np.array(p_values) < LEVEL), at_most=8)


def cheap_errors(episodes: Episodes, trial: int) -> list[Errors]:
    """For two seeds."""
    fold_of = assign_folds(episodes.group, CHEAP_FOLDS, trial)
    fittings = []
    for repeat, fold in np.ndindex(2, CHEAP_FOLDS):
        training = episodes[fold_of != fold]
        seed = 100 * trial + 10 * repeat + fold
        model = Model.untrained(training, CHEAP, seed)
        fittings.append(Fitting(model, training, seed, Label("", fold, repeat), ["rollout_0"]))
    fit_together(fittings)
    errors = np.zeros((2, len(episodes)))
    for model, _, _, label, _ in fittings:
        test = episodes[fold_of == label.fold]
        errors[label.seed, fold_of == label.fold] = error_mm(test, model.predict(test))[:, -1]
    return [Errors(values, fold_of, episodes.group) for values in errors]


def scale(out: Path) -> None:
    """One epoch, since further ones only repeat it. Merging takes in 100 more pushes."""
    affordlab("collect", out / "other", "--engine", "mujoco", "--episodes", 100, "--seed", 1)
    afresh(out / "other-model", "train", out / "other", "--epochs", 1)
    costs = {}
    for size in (100, 5000, 50_000):
        data = out / f"pushes-{size}"
        affordlab("collect", data, "--engine", "mujoco", "--episodes", size)
        costs[size] = {
            "crossval": afresh(out / "crossval", "crossval", data, "--epochs", 1, "--folds", 2),
            "evaluate": afresh(out / "evaluate", "evaluate", out / "other-model", data),
        }
        if size != 5000:
            costs[size]["train"] = afresh(out / "train", "train", data, "--epochs", 1)
            costs[size]["report"] = afresh(out / "report", "report", out / "crossval", out / "evaluate")
            shutil.rmtree(out / "merged", ignore_errors=True)
            costs[size]["merge"] = affordlab("merge", out / "merged", data, out / "other")
            costs[size]["export"] = affordlab("export", data, out / "export.csv", "--format", "csv")
            (out / "export.csv").unlink()
        for command, cost in costs[size].items():
            print(f"  {command} of {size:,}: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB", flush=True)
    for command in ("crossval", "evaluate"):
        growth = costs[50_000][command].peak_megabytes / costs[5000][command].peak_megabytes
        check(f"{command}: peak memory for ten times the episodes", growth, at_most=2)


def main(parts: tuple[Part, ...] = get_args(Part), out: Path = Path("runs/benchmarks/studies")) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for part in parts:
        {"speed": speed, "findings": findings, "scale": scale}[part](out)


if __name__ == "__main__":
    tyro.cli(main)

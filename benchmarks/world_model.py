"""The default network on simulated pushes: its errors, futures, radii and speed. A second call resumes in --out."""

import os
import time
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import tyro
from harness import affordlab, check, metrics_of
from meshes import bundled_meshes
from prediction import ratio

from affordlab import PushDataset, load_model

Part = Literal["standard", "general", "speed"]
TRAINING_PUSHES = 20_000
TEST_SEED = 1  # no setting was chosen on these pushes
RANDOM_OBJECTS = ["--object", "random", "--start", "random"]
REPEATS = 5


def score(out: Path, name: str, model: Path | str, scene: list[Any], pushes: int, floor: float) -> None:
    affordlab("collect", out / f"{name}-test", *scene, "--episodes", pushes, "--seed", TEST_SEED)
    affordlab("evaluate", model, out / f"{name}-test", "--out", out / f"{name}-scores")
    metrics = metrics_of(out / f"{name}-scores")
    rollout = metrics["rollout"]
    check(f"{name}: final error against no motion", ratio(rollout, "final_error_mm", "no_motion"), at_most=floor)
    ratio(rollout, "outcome_accuracy", "no_motion")
    check_futures(metrics, "final_error_mm")


def check_futures(metrics: dict[str, Any], point_error: str) -> None:
    own = metrics["rollout"]["model"]
    check("  energy score against the point's error", own["energy_mm"]["mean"] / own[point_error]["mean"], at_most=0.8)
    certainty = metrics["certainty"]
    _, coverages, counts = np.array(certainty["coverage_by_radius"]).T.reshape(3, 4, -1)
    for quarter, coverage in enumerate(100 * np.average(coverages, axis=1, weights=counts), 1):
        check(f"  coverage in quarter {quarter} of {certainty['pushes']}, %", coverage, at_least=84, at_most=96)
    print("  mean radius {mean_radius_mm:.1f} mm, constant {constant_radius_mm:.1f} mm".format(**certainty))
    print(f"  Brier scores {certainty.get('brier')}; unfamiliar {certainty['unfamiliar']}")


def standard(out: Path) -> None:
    model = out / "standard-model"
    if not (model / "model.safetensors").exists():
        affordlab("collect", out / "standard", "--episodes", TRAINING_PUSHES)
        check("training, minutes", affordlab("train", out / "standard", "--out", model).seconds / 60, at_most=20)
    # The floor lies within a standard error of 2,000 pushes.
    score(out, "standard", model, [], 10_000, floor=0.11)


def general(out: Path) -> None:
    bundled_meshes(out / "mesh-files")
    score(out, "polyflaps", "general", ["--polyflap", "random"], 6000, floor=0.30)
    score(out, "random", "general", RANDOM_OBJECTS, 2000, floor=0.22)
    score(out, "meshes", "general", ["--object", out / "mesh-files", "--start", "random"], 2000, floor=0.45)


def speed(out: Path) -> None:
    """Whole predictions by `general`, with their radii and probabilities, on one core."""
    scenes = {"standard": [], "random": RANDOM_OBJECTS}
    for name, scene in scenes.items():
        affordlab("collect", out / f"{name}-timed", *scene, "--episodes", 2000, "--seed", TEST_SEED)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    model = load_model("general")
    for name in scenes:
        episodes = PushDataset(out / f"{name}-timed").load()
        model.predict(episodes)
        for count in (1, 100, len(episodes)):
            seconds = []
            for _ in range(REPEATS):
                began = time.perf_counter()
                model.predict(episodes[episodes.outcome != "miss"][:1] if count == 1 else episodes[:count])
                seconds.append(time.perf_counter() - began)
            print(f"  {count} {name}: {1000 * np.median(seconds):.1f} ms, {1000 * np.ptp(seconds):.1f} apart")
        check(f"{name}: rollouts a second", len(episodes) / np.median(seconds), at_least=2000)


def main(parts: tuple[Part, ...] = get_args(Part), out: Path = Path("runs/benchmarks/world-model")) -> None:
    for part in parts:
        {"standard": standard, "general": general, "speed": speed}[part](out)


if __name__ == "__main__":
    tyro.cli(main)

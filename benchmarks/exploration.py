"""How much each drive saves, and what an exploration costs. Runs are kept in --out, so that a second call resumes."""

import tempfile
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from harness import affordlab, check, metrics_of

from affordlab import Episodes, explore

Part = Literal["cost", "plain", "noisy", "baseline", "transfer", "others", "others-noisy"]

FIRST_SEED = 5  # seeds 0 to 4 were for tuning
OTHERS = ("novelty", "progress", "surprise", "mastery")


def explored(run: Path, *flags: object, seeds: int = 10) -> None:
    affordlab("explore", "--out", run, "--seed", FIRST_SEED, "--seeds", seeds, *flags)


def cost() -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def timed(name: str, pushes: int) -> float:
            flags = ["--drive", "curiosity", "--seed", FIRST_SEED, "--pushes", pushes]
            whole = affordlab("explore", "--out", Path(scratch, name), *flags, cores=1)
            test_set_done = max(shard.stat().st_mtime for shard in Path(scratch, name).glob("test/frames/*"))
            loop = Path(scratch, name, "metrics.json").stat().st_mtime - test_set_done
            error = metrics_of(Path(scratch, name))["drives"]["curiosity"]["final_error_mm"]["mean"]
            print(f"  {pushes} pushes: {whole}, {loop / pushes:.3f} s a push, {error:.2f} mm", flush=True)
            if pushes == 500:
                check("one drive and seed on one core, minutes", whole.seconds / 60, at_most=4)
                check("its peak memory, MB", whole.peak_megabytes, at_most=1500)
            return loop / pushes

        short = timed("short", 500)
        long = timed("long", 5000)
    check("time for each push, test set aside, in 5,000 against 500", long / short, at_most=2)


def compared(run: Path, playground: str, most_pushes: int) -> None:
    explored(run, "--playground", playground)
    curiosity = metrics_of(run)["drives"]["curiosity"]
    check(
        f"pushes to match random, {playground}", curiosity["to_match_random"]["pushes"] or np.inf, at_most=most_pushes
    )
    if playground == "noisy":
        check("share in the noise", curiosity["share_in_noise"]["mean"], at_most=0.28)


def baseline(out: Path) -> None:
    """The loop's learner against `train` on the very pushes that `random` chose."""
    online = metrics_of(out / "plain")["drives"]["random"]
    offline = []
    for seed in online["seeds"]:
        model = out / f"offline-{seed}"
        run = out / f"offline-{seed}-scores"
        affordlab("train", out / f"plain/drives/random/seed-{seed}/pushes", "--out", model)
        affordlab("evaluate", model, out / "plain/test", "--out", run)
        offline.append(metrics_of(run)["rollout"]["model"]["final_error_mm"]["mean"])
    print(f"  train: {np.mean(offline):.2f} ± {np.std(offline, ddof=1):.2f} mm")
    check("random against train", online["final_error_mm"]["mean"] / np.mean(offline), at_most=1.15)


def transfer(out: Path) -> None:
    affordlab("collect", out / "discrete", "--actions", "discrete")
    affordlab("train", out / "discrete", "--out", out / "discrete-model")
    flags = ["--drive", "curiosity", "--init", out / "discrete-model", "--actions", "continuous"]
    explored(out / "transfer", *flags, seeds=3)
    affordlab("report", out / "plain", out / "transfer", "--out", out / "transfer-report")


def likes_flips(push: Episodes) -> float:
    return 1 if push.outcome[0] == "flip" else -1


def main(
    parts: tuple[Part, ...] = ("cost", "plain", "noisy", "baseline", "transfer", "others", "others-noisy"),
    out: Path = Path("runs/benchmarks/exploration"),
) -> None:
    """`affordlab inspect` prints the table of each run in --out. `baseline` and `transfer` need `plain` first."""
    for part in parts:
        match part:
            case "cost":
                cost()
            case "plain" | "noisy":
                compared(out / part, part, 300 if part == "plain" else 375)
            case "baseline":
                baseline(out)
            case "transfer":
                transfer(out)
            case "others":
                explored(out / "plain", "--drive", *OTHERS, seeds=3)
                explore(out / "plain", ["interactive"], seeds=3, seed=FIRST_SEED, teacher=likes_flips)
            case "others-noisy":
                explored(out / "noisy", "--playground", "noisy", "--drive", *OTHERS, seeds=3)


if __name__ == "__main__":
    tyro.cli(main)

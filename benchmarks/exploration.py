"""How much each drive saves, and what an exploration costs. Runs are kept in --out, so that a second call resumes."""

import tempfile
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import tyro
from harness import RELEASE, affordlab, check, checked_out, metrics_of

from affordlab import Episodes, explore

Part = Literal["speed", "plain", "noisy", "objects", "steps", "cost", "baseline", "transfer", "others", "others-noisy"]

FIRST_SEED = 5  # seeds 0 to 4 were for tuning
PUBLISHED = ("rnd", "lcmd")
OTHERS = ("touching", "novelty", "progress", "surprise", "mastery")
USUAL_STEPS = 60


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


def speed() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        release = checked_out(RELEASE, Path(scratch, "release"))
        seconds = []
        errors = []
        for name, version in (("before", release), ("now", None)):
            flags = ["--out", Path(scratch, name), "--drive", "random", "--seed", FIRST_SEED]
            seconds.append(affordlab("explore", *flags, cores=1, version=version).seconds)
            errors.append(metrics_of(Path(scratch, name))["drives"]["random"]["final_error_mm"]["mean"])
    check(
        f"{seconds[1]:.0f} s against version 0.1's {seconds[0]:.0f}: times as fast", seconds[0] / seconds[1], at_least=2
    )
    check("random's final error, mm", errors[1], at_most=errors[0])


def pushes_to_match(run: Path, drive: str) -> float:
    return metrics_of(run)["drives"][drive]["to_match_random"]["pushes"] or np.inf


def compared(run: Path, flags: list[str], seeds: int, pushes: int, most_pushes: int) -> None:
    explored(run, *flags, "--pushes", pushes, "--drive", "random", "curiosity", *PUBLISHED, seeds=seeds)
    needed = pushes_to_match(run, "curiosity")
    check(f"{run.name}: pushes to match random", needed, at_most=most_pushes)
    for drive in PUBLISHED:
        check(f"  against {drive}", needed, at_most=pushes_to_match(run, drive))


def objects(run: Path) -> None:
    compared(run, ["--object", "random"], seeds=5, pushes=2000, most_pushes=1000)
    explored(run, "--object", "random", "--pushes", 2000, "--drive", "touching", seeds=5)
    check(
        "  over what touching needs", pushes_to_match(run, "curiosity") / pushes_to_match(run, "touching"), at_most=0.8
    )


def steps(out: Path) -> None:
    """Whether the ranking survives a third and three times the training."""
    for count in (USUAL_STEPS // 3, USUAL_STEPS * 3):
        run = out / f"steps-{count}"
        explored(run, "--steps", count, "--pushes", 200, "--drive", "random", "curiosity", *PUBLISHED, seeds=3)
        areas = {name: round(drive["area_mm"]["mean"], 2) for name, drive in metrics_of(run)["drives"].items()}
        print(f"  {count} steps, by the area under the curve: {sorted(areas.items(), key=lambda item: item[1])}")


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
    parts: tuple[Part, ...] = get_args(Part),
    out: Path = Path("runs/benchmarks/exploration"),
) -> None:
    """`affordlab inspect` prints the table of each run in --out. `baseline` and `transfer` need `plain` first."""
    for part in parts:
        match part:
            case "cost":
                cost()
            case "plain" | "noisy":
                compared(out / part, ["--playground", part], 10, 500, most_pushes=190 if part == "plain" else 140)
            case "speed":
                speed()
            case "objects":
                objects(out / part)
            case "steps":
                steps(out)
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

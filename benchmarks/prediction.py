"""How well pushes are predicted. Runs are kept in --out, so that a second call resumes."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro
from harness import affordlab, check, metrics_of

Part = Literal["continuous", "paper"]
PUBLISHED_SSE = {"all": 0.03, "object": 0.007}


def ratio(scores: dict[str, Any], metric: str, baseline: str) -> float:
    print(f"  {metric}:", "; ".join(f"{name} {spread(own[metric])}" for name, own in scores.items()))
    return scores["model"][metric]["mean"] / scores[baseline][metric]["mean"]


def spread(summary: dict[str, Any]) -> str:
    return f"{summary['mean']:.3g} ± {summary['standard_error']:.2g}"


def continuous(out: Path) -> None:
    affordlab("collect", out / "continuous")
    resumed = (out / "continuous-crossval").exists()
    cost = affordlab("crossval", out / "continuous", "--out", out / "continuous-crossval")
    if not resumed:
        check("crossval of 500 episodes, minutes", cost.seconds / 60, at_most=8)
    metrics = metrics_of(out / "continuous-crossval")
    next_frame = metrics["next"]
    rollout = metrics["rollout"]
    check("next against copying", ratio(next_frame, "mean_position_mm", "copy_last_frame"), at_most=0.25)
    check("next against constant velocity", ratio(next_frame, "mean_position_mm", "constant_velocity"), at_most=0.8)
    check("rollout against no motion", ratio(rollout, "final_error_mm", "no_motion"), at_most=0.3)
    ratio(rollout, "outcome_accuracy", "no_motion")
    check("outcome accuracy", rollout["model"]["outcome_accuracy"]["mean"], at_least=0.87)


def paper(out: Path) -> None:
    affordlab("collect", out / "discrete", "--actions", "discrete")
    for features in ("all", "object"):
        for network in ("default", "paper"):
            run = out / f"discrete-{network}-{features}"
            affordlab("crossval", out / "discrete", "--out", run, "--network", network, "--features", features)
            metrics = metrics_of(run)
            epochs = metrics["epochs"]["next" if network == "default" else "paper"]
            print(f"{network}, {features}: kept epoch {np.mean(epochs['kept']):.0f} of {epochs['trained'][0]}")
            ratio(metrics["rollout"], "final_error_mm", "no_motion")
            ratio(metrics["next"], "sse", "copy_last_frame")
            floor = 0.001 if network == "default" else PUBLISHED_SSE[features]
            check(f"SSE with {features} features", metrics["next"]["model"]["sse"]["mean"], at_most=floor)


def import_cmu(out: Path, logs: Path) -> None:
    columns = ["time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y", "tip_yaw", "skip"]
    flags = ["--length-unit", "mm", "--split-gap", 1, "--group", r"(_(neg)?\d+){3}/", "--columns", *columns]
    affordlab("import", out, *logs.glob("*/*/*.txt"), *flags)


def real(out: Path, logs: Path) -> None:
    import_cmu(out / "real", logs)
    affordlab("crossval", out / "real", "--out", out / "real-crossval")
    rollout = metrics_of(out / "real-crossval")["rollout"]
    ratio(rollout, "final_angle_deg", "rigid_with_pusher")
    check("real logs against moving rigidly", ratio(rollout, "final_position_mm", "rigid_with_pusher"), at_most=1)


def main(
    parts: tuple[Part, ...] = ("continuous", "paper"), out: Path = Path("runs/benchmarks"), logs: Path | None = None
) -> None:
    """`--logs` is the folder of the CMU logs, and adds the part on real data."""
    if "continuous" in parts:
        continuous(out)
    if "paper" in parts:
        paper(out)
    if logs is not None:
        real(out, logs)


if __name__ == "__main__":
    tyro.cli(main)

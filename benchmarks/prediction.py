"""How well pushes are predicted. Runs are kept in --out, so that a second call resumes."""

from pathlib import Path
from typing import Any, Literal, get_args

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
    check("rollout against no motion", ratio(rollout, "final_error_mm", "no_motion"), at_most=0.185)
    ratio(rollout, "outcome_accuracy", "no_motion")
    check("outcome accuracy", rollout["model"]["outcome_accuracy"]["mean"], at_least=0.87)


def paper(out: Path) -> None:
    affordlab("collect", out / "discrete", "--actions", "discrete")
    for features in ("all", "object"):
        for network in ("default", "paper"):
            run = out / f"discrete-{network}-{features}"
            resumed = run.exists()
            cost = affordlab("crossval", out / "discrete", "--out", run, "--network", network, "--features", features)
            if not resumed:
                check(f"{network}, {features}: minutes", cost.seconds / 60, at_most=2)
            metrics = metrics_of(run)
            epochs = metrics["epochs"]["next" if network == "default" else "paper"]
            print(f"{network}, {features}: kept epoch {np.mean(epochs['kept']):.0f} of {epochs['trained'][0]}")
            ratio(metrics["rollout"], "final_error_mm", "no_motion")
            ratio(metrics["next"], "sse", "copy_last_frame")
            floor = 0.001 if network == "default" else PUBLISHED_SSE[features]
            check(f"SSE with {features} features", metrics["next"]["model"]["sse"]["mean"], at_most=floor)


def main(parts: tuple[Part, ...] = get_args(Part), out: Path = Path("runs/benchmarks")) -> None:
    for part in parts:
        {"continuous": continuous, "paper": paper}[part](out)


if __name__ == "__main__":
    tyro.cli(main)

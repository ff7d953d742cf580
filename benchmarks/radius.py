"""How often the 90% radius holds for models of few pushes. Runs are kept in --out, so that a second call resumes."""

from pathlib import Path

import numpy as np
import tyro
from harness import check

import affordlab
from affordlab.analysis.reliability import reliability

TEST_SEED = 1000
TEST_PUSHES = 1000


def main(
    sizes: tuple[int, ...] = (60, 120, 500),
    seeds: int = 20,
    first_seed: int = 0,
    out: Path = Path("runs/benchmarks/radius"),
    workers: int | None = None,
) -> None:
    """Each seed has pushes of its own, and all are tested on the same others."""
    test = affordlab.collect(out / "test", TEST_PUSHES, seed=TEST_SEED, workers=workers).load()
    for size in sizes:
        scores = []
        for seed in range(first_seed, first_seed + seeds):
            pushes = affordlab.collect(out / f"pushes-{seed}", max(sizes), seed=seed, workers=workers).load()
            model = affordlab.train(pushes[:size], out / f"model-{size}-{seed}", seed=seed, workers=workers)
            scores.append(reliability(test, model.roll_out(test)))
        coverage = np.array([100 * own["coverage"] for own in scores])
        radius = np.percentile([own["mean_radius_mm"] for own in scores], [0, 50, 100])
        print(f"{size} episodes: coverage {coverage.mean():.1f} ± {coverage.std(ddof=1):.1f}% over {seeds} seeds")
        print("  mean radius: median {1:.0f} mm, from {0:.0f} to {2:.0f}".format(*radius))
        check("mean coverage, %", coverage.mean(), at_least=88)
        check("least coverage, %", coverage.min(), at_least=75)


if __name__ == "__main__":
    tyro.cli(main)

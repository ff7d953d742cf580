"""Makes the shipped model `general`. Runs are kept in --out, so that a second call resumes."""

from pathlib import Path

import tyro
from harness import affordlab, check

from affordlab import load_model
from affordlab.datasets.sources import open_source
from affordlab.learners.dynamics.memory import Memory
from affordlab.learners.dynamics.storage import model_description, save_model
from affordlab.learners.shipped import SHIPPED

OBJECTS = ["--object", "random", "--start", "random", "--seed", 1800]  # unlike any that a user is likely to test on
POLYFLAPS = ["--polyflap", "random", "--seed", 1801]  # which are larger than those among the random objects
FIRST_STAGE = ["--features", "object", "--epochs", 30, "--next-epochs", 2]
SECOND_STAGE = [
    "--features",
    "object",
    "--epochs",
    14,
    "--next-epochs",
    1,
    "--learning-rate",
    0.003,
    "--batch-size",
    256,
]
BACK_TO_FIRST_STAGE = 0.15  # of the way, which did best on the held-out pushes of both kinds


def ship(trained: Path, first_stage: Path, objects: Path) -> None:
    """Its scene is the first stage's, so it is calibrated there. Of its pushes, it keeps only the fingerprints."""
    model = load_model(trained)
    first = load_model(first_stage).networks.state_dict()
    for name, weights in model.networks.state_dict().items():
        weights.lerp_(first[name], BACK_TO_FIRST_STAGE)
    schedules = model.schedules
    model.calibrate(open_source(objects), seed=0)
    model.schedules = schedules
    model.memory = Memory(trained_on=model.memory.trained_on, held_out=model.memory.held_out)
    model.inheritance = ""
    config = model_description(trained)["config"]
    save_model(model, SHIPPED["general"], config, source=model_description(first_stage)["source"])
    check("size, MB", sum(file.stat().st_size for file in SHIPPED["general"].iterdir()) / 1e6, at_most=5)


def main(out: Path = Path("runs/general")) -> None:
    affordlab("collect", out / "objects", *OBJECTS, "--episodes", 100_000)
    affordlab("collect", out / "some-objects", *OBJECTS, "--episodes", 30_000)
    affordlab("collect", out / "polyflaps", *POLYFLAPS, "--episodes", 24_000)
    affordlab("merge", out / "mixed", out / "some-objects", out / "polyflaps")
    first = affordlab("train", out / "objects", "--out", out / "first", *FIRST_STAGE)
    second = affordlab("train", out / "mixed", "--out", out / "second", "--init", out / "first", *SECOND_STAGE)
    check("training, minutes", (first.seconds + second.seconds) / 60, at_most=90)
    ship(out / "second", out / "first", out / "objects")


if __name__ == "__main__":
    tyro.cli(main)

"""Makes the shipped model `general`. Runs are kept in --out, so that a second call resumes."""

from pathlib import Path

import tyro
from harness import affordlab, check

from affordlab import load_model
from affordlab.learners.dynamics.memory import Memory
from affordlab.learners.dynamics.storage import model_description, save_model
from affordlab.learners.shipped import SHIPPED

PUSHES = 100_000
SEED = 1800  # unlike any that a user is likely to test on
LEARNER = ["--features", "object", "--epochs", 30, "--next-epochs", 2]


def ship(trained: Path) -> None:
    """Of its pushes, the copy keeps only the fingerprints. The rest would be four times the size of its weights."""
    model = load_model(trained)
    model.memory = Memory(trained_on=model.memory.trained_on, held_out=model.memory.held_out)
    description = model_description(trained)
    save_model(model, SHIPPED["general"], description["config"], source=description["source"])
    check("size, MB", sum(file.stat().st_size for file in SHIPPED["general"].iterdir()) / 1e6, at_most=5)


def main(out: Path = Path("runs/general")) -> None:
    scene = ["--object", "random", "--start", "random"]
    collecting = affordlab("collect", out / "pushes", *scene, "--episodes", PUSHES, "--seed", SEED)
    training = affordlab("train", out / "pushes", "--out", out / "model", *LEARNER)
    print(f"  collecting took {collecting.seconds / 60:.1f} minutes")
    check("training, minutes", training.seconds / 60, at_most=90)
    ship(out / "model")


if __name__ == "__main__":
    tyro.cli(main)

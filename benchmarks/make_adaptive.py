"""Makes the shipped model `adaptive`, and the oracle that it is measured against. A second call resumes in --out."""

from pathlib import Path

import tyro
from harness import affordlab, check

from affordlab import load_model
from affordlab.learners.dynamics.memory import Memory
from affordlab.learners.dynamics.storage import model_description, save_model
from affordlab.learners.shipped import SHIPPED

HIDDEN_PHYSICS = ["--object", "random", "--start", "random", "--friction", 0.3, 0.9, "--off-centre", 0.5]
PUSHES = ["--pushes-per-object", 12, "--episodes", 48_000, "--seed", 201]
TRAINING = ["--init", "general", "--features", "object", "--next-epochs", 1]
SCHEDULE = ["--epochs", 16, "--learning-rate", 0.004, "--batch-size", 128]


def ship(trained: Path) -> None:
    """Of its pushes, it keeps only the fingerprints."""
    model = load_model(trained)
    model.memory = Memory(trained_on=model.memory.trained_on, held_out=model.memory.held_out)
    model.inheritance = ""
    description = model_description(trained)
    save_model(model, SHIPPED["adaptive"], description["config"], source=description["source"])
    check("size, MB", sum(file.stat().st_size for file in SHIPPED["adaptive"].iterdir()) / 1e6, at_most=5)


def main(out: Path = Path("runs/adaptive")) -> None:
    affordlab("collect", out / "pushes", *HIDDEN_PHYSICS, *PUSHES)
    affordlab("train", out / "pushes", "--out", out / "model", "--context", 10, *TRAINING, *SCHEDULE)
    affordlab("train", out / "pushes", "--out", out / "oracle", "--oracle", *TRAINING, *SCHEDULE)
    ship(out / "model")


if __name__ == "__main__":
    tyro.cli(main)

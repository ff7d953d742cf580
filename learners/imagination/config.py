"""The settings of a tool model, and where one lies. It imports no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range

MOST_STEPS = 100_000_000

Schedule = Literal["short", "paper"]


@dataclass(frozen=True)
class ToolLearnerConfig:
    """Which network learns, and for how long."""

    network: Literal["default", "paper"] = "default"
    """Ours, which trains on a laptop, or TasMON as published, which needs a GPU."""
    frozen: bool = False
    """Keep the toolkit's encoder as pre-training left it. With the paper's network, this is FroMON."""
    pretraining_steps: int | None = None
    """Batches of toolkits alone. By default 12,000; for the paper's network 50,000, or a million on its schedule."""
    steps: int | None = None
    """Batches of triplets. By default 6,000; for the paper's network 8,000, or 200,000 on its schedule."""
    hold_out: Literal["A", "B", "C", "D"] | None = None
    """Leave this scenario out of training and validation, to see how a model meets a new one."""
    schedule: Schedule | None = None
    """For the paper's network: ours, which converges in minutes on a GPU, or the paper's own. By default the short
    one, unless the folder was begun on the paper's."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.schedule is not None and self.network != "paper":
            raise AffordlabError("--schedule is for the paper's network. Pass --network paper, or leave it out.")
        for flag, steps in (("--pretraining-steps", self.pretraining_steps), ("--steps", self.steps)):
            if steps is not None:
                require_range(flag, steps, 1, MOST_STEPS)


def require_apart(model: str | Path, out: str | Path) -> None:
    """Refuse to write a new model over the one that it starts from.

    That includes a new folder with a shipped model's name, which would hide that model from a command that resumes.
    """
    if Path(model).resolve() == Path(out).resolve():
        raise AffordlabError(f"--out is {out}, the model to start from. Choose another folder for the new one.")

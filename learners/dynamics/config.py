"""The settings of a predictor."""

from dataclasses import dataclass
from typing import Literal

from ...core.errors import require_choices, require_range


@dataclass(frozen=True)
class LearnerConfig:
    """Which network learns, from what, and for how long."""

    network: Literal["default", "paper"] = "default"
    """Our best, or Roa and Kruijff's LSTM of 10 cells."""
    features: Literal["all", "object"] = "all"
    """The object's pose with the arm's joint positions and velocities, or the pose alone."""
    epochs: int | None = None
    """Passes over the training data. By default, fewer as the data grows."""

    def __post_init__(self) -> None:
        require_choices(self)
        if self.epochs is not None:
            require_range("--epochs", self.epochs, 1, 100_000)

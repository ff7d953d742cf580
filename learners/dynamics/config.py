"""The settings of a predictor."""

from dataclasses import asdict, dataclass
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range

Rollouts = Literal["direct", "feedback"]

_MOST_EPOCHS = 100_000


@dataclass(frozen=True)
class LearnerConfig:
    """Which network learns, from what, and for how long."""

    network: Literal["default", "paper"] = "default"
    """Our best, or Roa and Kruijff's LSTM of 10 cells."""
    features: Literal["all", "object"] = "all"
    """The object's pose with the arm's joint positions and velocities, or the pose alone."""
    epochs: int | None = None
    """Passes over the training data. By default, fewer as the data grows."""
    rollouts: Rollouts | None = None
    """The default network's kind of rollout. By default feedback where shapes or starts vary, and otherwise direct."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.rollouts is not None and self.network == "paper":
            raise AffordlabError("--rollouts is for the default network. Leave it out with --network paper.")
        if self.epochs is not None:
            require_range("--epochs", self.epochs, 1, _MOST_EPOCHS)

    @property
    def identity(self) -> dict[str, str | int | None]:
        """What keeps its results apart from others. Stored paper networks without a `loss` minimised another one."""
        settings = asdict(self)
        if self.network == "paper":
            settings["loss"] = "sse"
        return settings

"""The settings of a world model."""

from dataclasses import asdict, dataclass
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range

# The least and the most of each of the default network's hyperparameters.
_LIMITS = {
    "hidden": (1, 1024),
    "layers": (1, 8),
    "members": (1, 32),
    "learning_rate": (1e-7, 1),
    "batch_size": (1, 65_536),
}
_MOST_EPOCHS = 100_000


@dataclass(frozen=True)
class LearnerConfig:
    """Which network learns, from what, and for how long."""

    network: Literal["default", "paper", "no_motion", "rigid_with_pusher"] = "default"
    """Ours, Roa and Kruijff's LSTM of 10 cells, or one of the two trivial predictors."""
    features: Literal["all", "object"] = "all"
    """The object's pose with the arm's joint positions and velocities, or the pose alone."""
    epochs: int | None = None
    """Passes over the training data. By default, fewer as the data grows."""
    hidden: int | None = None
    """The cells of our LSTM. By default 64, and 96 past 2,000 episodes."""
    layers: int | None = None
    """Of our LSTM; 1 unless given."""
    members: int | None = None
    """How many of our networks make the ensemble; 2 unless given."""
    learning_rate: float | None = None
    """At its peak; 0.006 unless given."""
    batch_size: int | None = None
    """By default 32, and up to 256 as the data grows."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.epochs is not None:
            require_range("--epochs", self.epochs, 1, _MOST_EPOCHS)
        for name, limits in _LIMITS.items():
            if getattr(self, name) is None:
                continue
            flag = f"--{name.replace('_', '-')}"
            require_range(flag, getattr(self, name), *limits)
            if self.network != "default":
                raise AffordlabError(f"{flag} is for the default network. Leave it out with --network {self.network}.")

    @property
    def identity(self) -> dict[str, str | float | None]:
        """What keeps its results apart from others. Stored paper networks without a `loss` minimised another one."""
        settings = asdict(self)
        if self.network == "paper":
            settings["loss"] = "sse"
        return settings

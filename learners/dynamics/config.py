"""The settings of a world model."""

from dataclasses import asdict, dataclass
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range

MOST_CONTEXT = 100  # pushes
_MOST_EPOCHS = 100_000
# The least and the most of each hyperparameter of a network.
_LIMITS = {
    "hidden": (1, 1024),
    "layers": (1, 8),
    "members": (1, 32),
    "learning_rate": (1e-7, 1000),
    "batch_size": (1, 65_536),
    "weight_decay": (0, 100),
    "rollout_steps": (1, 100),
    "next_epochs": (1, _MOST_EPOCHS),
    "context": (1, MOST_CONTEXT),
}
_ONLY_OURS = ("rollout_steps", "next_epochs", "context")


@dataclass(frozen=True)
class LearnerConfig:
    """Which network learns, from what, and for how long. A run prints the values that it chooses for itself."""

    network: Literal["default", "paper", "no_motion", "rigid_with_pusher"] = "default"
    """Ours, Roa and Kruijff's LSTM of 10 cells, or one of the two trivial predictors."""
    features: Literal["all", "object"] = "all"
    """The object's pose with the arm's joint positions and velocities, or the pose alone."""
    epochs: int | None = None
    """Passes over the training data. By default, fewer as the data grows."""
    hidden: int | None = None
    """The cells of each LSTM. The paper's has 10. Ours have 40, 64 past 1,000 episodes, and 96 past 2,000."""
    layers: int | None = None
    """Of each LSTM; 1 unless given."""
    members: int | None = None
    """How many networks make the ensemble. By default 3 of ours, or 2 past 1,000 episodes; and 1 of the paper's."""
    learning_rate: float | None = None
    """At its peak."""
    batch_size: int | None = None
    """Episodes in a step. By default, more as the data grows."""
    weight_decay: float | None = None
    """The share of a weight that it loses in a step, over the learning rate."""
    rollout_steps: int | None = None
    """In which our network predicts a long push. By default 6, and 12 past 1,000 episodes."""
    next_epochs: int | None = None
    """Of our network of the next frame, where they are to differ from --epochs."""
    train_size: int | None = None
    """Train on only so many episodes, validation included. Test folds stay whole."""
    bfloat16: bool = True
    """Train in that type where the processor has it, which is faster."""
    context: int | None = None
    """Our network reads up to so many earlier pushes of the same object, and so learns its hidden physics."""
    oracle: bool = False
    """The control for --context: our network is told each object's true mass, frictions and centre."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.epochs is not None:
            require_range("--epochs", self.epochs, 1, _MOST_EPOCHS)
        if self.context == 0:
            object.__setattr__(self, "context", None)
        if self.oracle and (self.context or self.network != "default"):
            raise AffordlabError("--oracle is a control of the default network. Leave --context and --network out.")
        if self.train_size is not None:
            require_range("--train-size", self.train_size, 2)
        for name, limits in _LIMITS.items():
            if getattr(self, name) is None:
                continue
            flag = f"--{name.replace('_', '-')}"
            require_range(flag, getattr(self, name), *limits)
            if self.network != "default" and name in _ONLY_OURS:
                raise AffordlabError(f"{flag} is for the default network. Leave it out with --network {self.network}.")
            if self.network not in ("default", "paper"):
                raise AffordlabError(
                    f"{flag} is for a network that learns. Leave it out with --network {self.network}."
                )

    @property
    def identity(self) -> dict[str, str | float | None]:
        """What keeps its results apart from others. Stored paper networks without a `loss` minimised another one."""
        settings = asdict(self)
        if self.network == "paper":
            settings["loss"] = "sse"
        return settings

"""The settings of an exploration."""

from dataclasses import dataclass
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import require_range

DEFAULT_DRIVES = ("curiosity", "random", "touching")


@dataclass(frozen=True)
class ExploreConfig:
    """The loop, which is the same for every drive."""

    pushes: int = 500
    """How many pushes each drive may make."""
    playground: Literal["plain", "noisy"] = "plain"
    """In the noisy one, pushes from a quarter of the ring also kick the polyflap at random."""
    steps: int = 200
    """Training steps after each batch of 25 pushes."""
    test_pushes: int = 1000
    """The size of the test set."""

    def __post_init__(self) -> None:
        check_fields(self)
        require_range("--pushes", self.pushes, 2, 20_000)
        require_range("--steps", self.steps, 1, 100_000)
        require_range("--test-pushes", self.test_pushes, 1, 100_000)

"""The settings of a pushing scene."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from ...core.errors import require_range

# Beyond this, pushes start inside the polyflap and friction may be drawn below zero.
MOST_NOISE = 3


@dataclass(frozen=True)
class SceneConfig:
    """What is pushed, by which arm, and how."""

    arm: Literal["iiwa"] = "iiwa"
    """The arm: PyBullet's KUKA iiwa."""
    polyflap: Literal["standard"] = "standard"
    """The object: two 100 mm plates at a right angle."""
    start: Literal["fixed"] = "fixed"
    """Where the object lies before each push."""
    actions: Literal["continuous", "discrete"] = "continuous"
    """Start anywhere on a ring about the polyflap, or at one of the paper's 18 points."""
    noise: float = 1.0
    """Scales the noise on the start, the heading and the table's friction; 0 turns it off."""

    def __post_init__(self) -> None:
        require_range("--noise", self.noise, 0, MOST_NOISE)

    @staticmethod
    def within(config: dict[str, Any]) -> "SceneConfig":
        """The scene among the settings of a dataset."""
        return SceneConfig(**{field.name: config[field.name] for field in fields(SceneConfig)})

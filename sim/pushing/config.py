"""The settings of a pushing scene."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from ...core.errors import require_range

# Beyond this, pushes start inside the polyflap and friction may be drawn below zero.
MOST_NOISE = 3

ArmName = Literal["iiwa"]
PolyflapName = Literal["standard"]
Start = Literal["fixed"]
Actions = Literal["continuous", "discrete"]


@dataclass(frozen=True)
class SceneConfig:
    """What is pushed, by which arm, and how."""

    arm: ArmName = "iiwa"
    """The arm: PyBullet's KUKA iiwa."""
    polyflap: PolyflapName = "standard"
    """The object: two 100 mm plates at a right angle."""
    start: Start = "fixed"
    """Where the object lies before each push."""
    actions: Actions = "continuous"
    """Start anywhere on a ring about the polyflap, or at one of the paper's 18 points."""
    noise: float = 1.0
    """Scales the noise on the start, the heading and the table's friction; 0 turns it off."""

    def __post_init__(self) -> None:
        require_range("--noise", self.noise, 0, MOST_NOISE)

    @staticmethod
    def within(config: dict[str, Any]) -> "SceneConfig":
        """The scene among the settings of a dataset."""
        return SceneConfig(**{field.name: config[field.name] for field in fields(SceneConfig)})


@dataclass(frozen=True)
class SceneChanges:
    """As for collect. What is not given is that of the model's scene or, without a model, collect's default."""

    arm: ArmName | None = None
    polyflap: PolyflapName | None = None
    start: Start | None = None
    actions: Actions | None = None
    noise: float | None = None

    def applied_to(self, scene: SceneConfig) -> SceneConfig:
        return replace(scene, **{name: value for name, value in asdict(self).items() if value is not None})

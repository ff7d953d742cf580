"""The settings of a pushing scene."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from ..arguments import check_fields
from ..errors import AffordlabError, require_range

# Beyond this, pushes start inside the polyflap and friction may be drawn below zero.
MOST_NOISE = 3

BUNDLED_ARMS = {"iiwa": "kuka_iiwa/model.urdf", "panda": "franka_panda/panda.urdf", "xarm6": "xarm/xarm6_robot.urdf"}
Start = Literal["fixed", "random"]
Actions = Literal["continuous", "discrete"]


@dataclass(frozen=True)
class SceneConfig:
    """What is pushed, by which arm, and how."""

    arm: str = "iiwa"
    """The arm: iiwa, panda, xarm6, or FILE.urdf. The scene is placed, and if need be scaled and slowed, to suit it."""
    polyflap: str = "standard"
    """The object: standard, two 100 mm plates at a right angle; random, a new one for each episode; or FILE.toml."""
    start: Start = "fixed"
    """With random, each episode draws the position, the heading, the resting pose and the length of the push."""
    actions: Actions = "continuous"
    """Start anywhere on a ring about the polyflap, or at one of the paper's 18 points."""
    noise: float = 1.0
    """Scales the noise on the start, the heading and the table's friction, from 0 to 3."""
    tip: str | None = None
    """For FILE.urdf, the link at the end of the arm. The finger is mounted beyond it, and beyond any gripper."""

    def __post_init__(self) -> None:
        check_fields(self)
        require_range("--noise", self.noise, 0, MOST_NOISE)
        arm = self.arm.lower()
        if arm not in BUNDLED_ARMS:
            arm = str(Path(self.arm).resolve())  # so that a model finds its arm from any working folder
        object.__setattr__(self, "arm", arm)
        object.__setattr__(self, "polyflap", _named_or_described(self.polyflap))

    @staticmethod
    def within(config: dict[str, Any]) -> "SceneConfig":
        """The scene among the settings of a dataset."""
        return SceneConfig(**{field.name: config.get(field.name, field.default) for field in fields(SceneConfig)})


@dataclass(frozen=True)
class SceneChanges:
    """As for collect. What is not given is that of the model's scene or, without a model, collect's default."""

    arm: str | None = None
    """iiwa, panda, xarm6, or FILE.urdf."""
    polyflap: str | None = None
    """standard, random, or FILE.toml."""
    start: Start | None = None
    """How the polyflap lies at first."""
    actions: Actions | None = None
    """Start anywhere on a ring about the polyflap, or at one of the paper's 18 points."""
    noise: float | None = None
    """Scales the noise, from 0 to 3."""
    tip: str | None = None
    """For FILE.urdf, the link at the end of the arm."""

    def applied_to(self, scene: SceneConfig) -> SceneConfig:
        """The scene, with the settings that were given."""
        changes = {name: value for name, value in asdict(self).items() if value is not None}
        if self.arm is not None:
            changes["tip"] = self.tip  # the old arm's tip means nothing on the new one
        return replace(scene, **changes)


def _named_or_described(polyflap: str) -> str:
    """A file gives way to the JSON of its polyflap, so that a run's identity is the shape and not the path."""
    if polyflap in ("standard", "random") or polyflap.startswith('{"outline"'):
        return polyflap
    if not Path(polyflap).is_file():
        raise AffordlabError(f"--polyflap is {polyflap}, but must be standard, random, or a TOML file that exists.")
    from .polyflap_file import read_polyflap

    return read_polyflap(polyflap).to_json()

"""The settings of a pushing scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from ..arguments import check_fields
from ..errors import AffordlabError, require_range

# Beyond this, pushes start inside the polyflap and friction may be drawn below zero.
MOST_NOISE = 3

BUNDLED_ARMS = {"iiwa": "kuka_iiwa/model.urdf", "panda": "franka_panda/panda.urdf", "xarm6": "xarm/xarm6_robot.urdf"}
Start = Literal["fixed", "random"]
Actions = Literal["continuous", "discrete"]


def _setting(default: Any, help: str) -> Any:
    """The help is kept on the field, since the commands that change a model's scene show it too."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class SceneConfig:
    """What is pushed, by which arm, and how."""

    arm: str = _setting(
        "iiwa", "iiwa, panda, xarm6, or FILE.urdf. The scene is placed, and if need be scaled and slowed, to suit it."
    )
    polyflap: str = _setting(
        "standard", "standard, two 100 mm plates at a right angle; random, a new one for each episode; or FILE.toml."
    )
    start: Start = _setting(
        "fixed",
        "With random, each episode draws the position, the heading, the resting pose and the length of the push.",
    )
    actions: Actions = _setting(
        "continuous", "Start anywhere on a ring about the polyflap, or at one of the paper's 18 points."
    )
    noise: float = _setting(
        1.0,
        "Scales the noise on the start, the heading and the table's friction, from 0 to 3.",
    )
    tip: str | None = _setting(
        None, "For FILE.urdf, the link at the end of the arm. The finger is mounted beyond it, and beyond any gripper."
    )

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
        return SceneConfig(**{name: config[name] for name in SCENE_FIELDS if name in config})

    def changed(self, changes: Mapping[str, Any]) -> "SceneConfig":
        """With those of its settings that are given, and not None."""
        if unknown := changes.keys() - set(SCENE_FIELDS):
            raise AffordlabError(
                f"A scene has no {min(map(str, unknown))}. Its settings are {', '.join(SCENE_FIELDS)}."
            )
        given = {name: value for name, value in changes.items() if value is not None}
        if "arm" in given:
            given.setdefault("tip", None)  # the old arm's tip means nothing on the new one
        return replace(self, **given)


SCENE_FIELDS = tuple(setting.name for setting in fields(SceneConfig))


def _named_or_described(polyflap: str) -> str:
    """A file gives way to the JSON of its polyflap, so that a run's identity is the shape and not the path."""
    if polyflap in ("standard", "random") or polyflap.startswith('{"outline"'):
        return polyflap
    if not Path(polyflap).is_file():
        raise AffordlabError(f"--polyflap is {polyflap}, but must be standard, random, or a TOML file that exists.")
    from .polyflap_file import read_polyflap

    return read_polyflap(polyflap).to_json()

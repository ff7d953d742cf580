"""The settings of a pushing scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from ..arguments import check_fields
from ..errors import AffordlabError, require_range

# Beyond this, pushes start inside the object and friction may be drawn below zero.
MOST_NOISE = 3
# The least and the most, within which both engines keep to mechanics.
MASSES = 0.001, 50  # kg
FRICTIONS = 0.05, 2
FINGER_FRICTIONS = 0, 2
FINGER_RADII = 0.002, 0.03  # metres
FRAME_COUNTS = 3, 2000
FRAME_RATES = 2, 240  # Hz

BUNDLED_ARMS = {"iiwa": "kuka_iiwa/model.urdf", "panda": "franka_panda/panda.urdf", "xarm6": "xarm/xarm6_robot.urdf"}
NAMED_OBJECTS = ("polyflap", "box", "cylinder", "tee", "random")
Start = Literal["fixed", "random"]
Actions = Literal["continuous", "discrete"]
EngineName = Literal["pybullet", "mujoco"]
CameraName = Literal["top", "side"]
Range = tuple[float, ...]  # one value, or the least and the most


def _setting(default: Any, help: str, metavar: str | None = None) -> Any:
    """The help is kept on the field, since the commands that change a model's scene show it too."""
    return field(default=default, metadata={"help": help, "metavar": metavar})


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
        "continuous", "Start anywhere on a ring about the object, or at one of the paper's 18 points."
    )
    noise: float = _setting(
        1.0,
        "Scales the noise on the start, the heading and the usual table's friction, from 0 to 3.",
    )
    tip: str | None = _setting(
        None, "For FILE.urdf, the link at the end of the arm. The finger is mounted beyond it, and beyond any gripper."
    )
    object: str = _setting(
        "polyflap",
        "polyflap, as --polyflap says; box, cylinder or tee; random, a new one of any kind for each episode; a TOML, "
        "OBJ, STL or URDF file; or a folder of those, from which each episode draws one.",
    )
    engine: EngineName = _setting("pybullet", "What simulates. MuJoCo is faster, and is the extra 'mujoco'.")
    mass: Range | None = _setting(
        None, "The object's, or a range to draw it from. By default it follows from the shape.", "KG [KG]"
    )
    friction: Range | None = _setting(
        None, "Against the table, or a range. By default the object's own, or else 0.8 with noise.", "MU [MU]"
    )
    finger_friction: Range = _setting((0.5,), "Between finger and object, or a range.", "MU [MU]")
    off_centre: float = _setting(
        0.0, "Draw the centre of mass within this inner share of the shape, from 0 to 1.", "SHARE"
    )
    finger_radius: Range = _setting((0.008,), "Of the finger's ball, or a range. The rod is half as thick.", "M [M]")
    frames: int = _setting(70, "In each episode.")
    frame_rate: float = _setting(30.0, "Frames a second. The physics is no coarser at a low rate.")
    pushes_per_object: int = _setting(
        1, "So many episodes running share one object, one draw of its physics, and one group."
    )

    def __post_init__(self) -> None:
        check_fields(self)
        require_range("--noise", self.noise, 0, MOST_NOISE)
        require_range("--off-centre", self.off_centre, 0, 1)
        require_range("--frames", self.frames, *FRAME_COUNTS)
        require_range("--frame-rate", self.frame_rate, *FRAME_RATES)
        require_range("--pushes-per-object", self.pushes_per_object, 1)
        settled = {
            "arm": _name_or_path(self.arm, tuple(BUNDLED_ARMS)),
            "polyflap": _named_or_described(self.polyflap),
            "object": self.object if is_description(self.object) else _name_or_path(self.object, NAMED_OBJECTS),
            "mass": _checked_range("--mass", self.mass, MASSES),
            "friction": _checked_range("--friction", self.friction, FRICTIONS),
            "finger_friction": _checked_range("--finger-friction", self.finger_friction, FINGER_FRICTIONS),
            "finger_radius": _checked_range("--finger-radius", self.finger_radius, FINGER_RADII),
        }
        if settled["object"] != "polyflap" and self.polyflap != "standard":
            raise AffordlabError("--polyflap says which polyflap, but --object names something else. Give one of them.")
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def draws_physics(self) -> bool:
        """Whether two objects of one shape may differ."""
        spans = (self.mass, self.friction, self.finger_friction, self.finger_radius)
        return self.off_centre > 0 or self.pushes_per_object > 1 or any(span and len(span) > 1 for span in spans)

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
        return replace(self, **outdated_by(given) | given)


SCENE_FIELDS = tuple(setting.name for setting in fields(SceneConfig))


def outdated_by(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of those settings that mean nothing after these changes, such as the old arm's tip."""
    outdated: dict[str, Any] = {}
    if "arm" in changes:
        outdated["tip"] = None
    if "polyflap" in changes:
        outdated["object"] = "polyflap"
    if str(changes.get("object", "polyflap")).lower() != "polyflap":
        outdated["polyflap"] = "standard"
    return outdated


def is_description(value: str) -> bool:
    """Whether it is the JSON that stands for a file, so that a run's identity is the object and not its path."""
    return value.startswith(('{"outline"', '{"shape"'))


def _name_or_path(value: str, names: tuple[str, ...]) -> str:
    """A path is made absolute, so that a model finds its scene from any working folder."""
    if not value.strip():
        raise AffordlabError(f"An empty text names no file. Give one, or one of {', '.join(names)}.")
    return value.lower() if value.lower() in names else str(Path(value).resolve())


def _named_or_described(polyflap: str) -> str:
    if polyflap in ("standard", "random") or is_description(polyflap):
        return polyflap
    if not Path(polyflap).is_file():
        raise AffordlabError(f"--polyflap is {polyflap}, but must be standard, random, or a TOML file that exists.")
    from ..objects.polyflap_file import read_polyflap

    return read_polyflap(polyflap).to_json()


def _checked_range(flag: str, span: Range | None, limits: tuple[float, float]) -> Range | None:
    if span is None:
        return None
    if len(span) not in (1, 2):
        raise AffordlabError(f"{flag} takes one value, or two for a range, and has {len(span)}.")
    for value in span:
        require_range(flag, value, *limits)
    if span[0] > span[-1]:
        raise AffordlabError(f"{flag} {span[0]} {span[1]} is a range the wrong way round. Give the least value first.")
    return span[:1] if span[0] == span[-1] else span

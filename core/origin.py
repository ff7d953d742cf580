"""The scene in which episodes were collected. It travels with them, through exports and into models."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict, cast

import numpy as np

from .pushing.config import SCENE_FIELDS

_ARM_FINGERPRINTS = ("arm_fingerprint", "arm_content")  # format version 1 has the second, which counts the finger in
SCENE_SETTINGS = (*SCENE_FIELDS, *_ARM_FINGERPRINTS, "object_content", "robot")
_FACTS = ("joints", "placing")
_RANGES = ("mass", "friction", "finger_friction", "finger_radius")
_WIDEST = {"polyflap": "random", "object": "random", "start": "random", "actions": "continuous"}

SceneSettings = dict[str, Any]  # those of SCENE_SETTINGS that apply; other settings are merged with them


class Joints(TypedDict):
    """An entry for each of the arm's joints."""

    names: list[str]
    lower: list[float]  # rad
    upper: list[float]  # rad
    max_speed: list[float]  # rad/s
    max_torque: list[float]  # N m


class Placing(TypedDict):
    """Where the scene was placed for the arm, and how it was scaled and slowed."""

    centre: list[float]  # x and y, in metres
    scale: float
    lengths: tuple[float, float]  # of the shortest and the longest push, in metres
    durations: tuple[float, float]  # likewise, in seconds


class SceneFacts(TypedDict, total=False):
    """What a dataset's manifest says about its scene, beyond the settings."""

    joints: Joints
    placing: Placing


@dataclass(frozen=True)
class Origin:
    """The arm and the scene that episodes were collected with."""

    scene: SceneSettings  # the fields of SceneConfig, with the fingerprint of a user's arm and the name of a robot
    facts: SceneFacts

    @classmethod
    def within(cls, config: dict[str, Any], facts: dict[str, Any]) -> Self | None:
        """The origin among the settings and the facts of a dataset's manifest. A log of unknown make has none."""
        if "arm" not in config:
            return None
        scene = {name: config[name] for name in SCENE_SETTINGS if name in config}
        return cls(scene, cast(SceneFacts, {name: facts[name] for name in _FACTS if name in facts}))

    @classmethod
    def shared_by(cls, origins: Sequence[Self | None]) -> Self | None:
        """If one arm made them all, the widest of their scenes. A model of them acts in that by default."""
        known = [origin for origin in origins if origin is not None]
        if len(known) < len(origins) or not known:
            return None
        first = known[0]
        for origin in known:
            if not first.has_arm_of(origin) or first.scene.get("robot") != origin.scene.get("robot"):
                return None
        scene = dict(first.scene)
        for name in _RANGES:
            spans = [origin.scene.get(name) or () for origin in known]
            if all(spans):
                ends = [end for span in spans for end in span]
                scene[name] = sorted({min(ends), max(ends)})
        for name, widest in _WIDEST.items():
            if any(origin.scene.get(name) == widest for origin in known):
                scene[name] = widest
        if scene.get("object", "polyflap") != "polyflap":
            scene["polyflap"] = "standard"
        shared_facts = {}
        for name, fact in first.facts.items():
            if all(origin.facts.get(name) == fact for origin in known):
                shared_facts[name] = fact
        return cls(scene, cast(SceneFacts, shared_facts))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError, LookupError or TypeError unless `to_json` could have written it."""
        fields = json.loads(text)
        origin = cls.within(fields, fields)
        if origin is None or not all(map(_is_setting, origin.scene.values())):
            raise ValueError("it names no arm and scene")
        limits = origin.joint_speed_limits
        if not isinstance(origin.scene["arm"], str) or (limits is not None and not (limits > 0).all()):
            raise ValueError("its arm is damaged")
        return origin

    def to_json(self) -> str:
        return json.dumps({**self.scene, **self.facts})

    def has_arm_of(self, other: "Origin") -> bool:
        """Whether both name one arm. A URDF is known by its fingerprint, wherever its file lies."""
        for key in _ARM_FINGERPRINTS:
            if key in self.scene and key in other.scene:
                return self.scene[key] == other.scene[key]
        if self._fingerprint and other._fingerprint and "joints" in self.facts and "joints" in other.facts:
            return self.facts["joints"] == other.facts["joints"]
        return self.scene["arm"] == other.scene["arm"]

    def without_joints(self) -> Self:
        """For episodes whose joints were left out, or are not all of this arm's."""
        facts = self.facts.copy()
        facts.pop("joints", None)
        return replace(self, facts=facts)

    @property
    def arm(self) -> str:
        """The arm's name, for messages."""
        return self.scene["arm"] + (f" ({self._fingerprint})" if self._fingerprint else "")

    @property
    def _fingerprint(self) -> str | None:
        return next((self.scene[key] for key in _ARM_FINGERPRINTS if key in self.scene), None)

    @property
    def joint_speed_limits(self) -> np.ndarray | None:
        """(joints,), in rad/s."""
        return np.array(self.facts["joints"]["max_speed"], dtype=float) if "joints" in self.facts else None


def _is_setting(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) in (1, 2) and all(isinstance(end, float | int) for end in value)
    return isinstance(value, str | float | int | None)

"""The scene in which episodes were collected. It travels with them, through exports and into models."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

SCENE_SETTINGS = ("arm", "polyflap", "start", "actions", "noise", "tip", "arm_content", "robot")
_FACTS = ("joints", "placing")
_WIDEST = {"polyflap": "random", "start": "random", "actions": "continuous"}


@dataclass(frozen=True)
class Origin:
    scene: dict[str, Any]  # the fields of SceneConfig, with the fingerprint of a user's arm and the name of a robot
    facts: dict[str, Any]  # the arm's `joints`, and the scene's `placing`, where those are known

    @classmethod
    def within(cls, config: dict[str, Any], facts: dict[str, Any]) -> Self | None:
        """Among the settings and the facts of a dataset's manifest. A log of unknown make has none."""
        if "arm" not in config:
            return None
        scene = {name: config[name] for name in SCENE_SETTINGS if name in config}
        return cls(scene, {name: facts[name] for name in _FACTS if name in facts})

    @classmethod
    def shared_by(cls, origins: Sequence[Self | None]) -> Self | None:
        """If one arm made them all, the widest of their scenes. A model of them acts in that by default."""
        known = [origin for origin in origins if origin is not None]
        if len(known) < len(origins) or not known:
            return None
        first = known[0]
        if not all(first.has_arm_of(o) and first.scene.get("robot") == o.scene.get("robot") for o in known):
            return None
        widest = {name: value for name, value in _WIDEST.items() if any(o.scene.get(name) == value for o in known)}
        facts = {name: fact for name, fact in first.facts.items() if all(o.facts.get(name) == fact for o in known)}
        return cls(first.scene | widest, facts)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError, LookupError or TypeError unless `to_json` could have written it."""
        fields = json.loads(text)
        origin = cls.within(fields, fields)
        if origin is None or not all(isinstance(value, str | float | int | None) for value in origin.scene.values()):
            raise ValueError("it names no arm and scene")
        limits = origin.joint_speed_limits
        if not isinstance(origin.scene["arm"], str) or (limits is not None and not (limits > 0).all()):
            raise ValueError("its arm is damaged")
        return origin

    def to_json(self) -> str:
        return json.dumps(self.scene | self.facts)

    def has_arm_of(self, other: "Origin") -> bool:
        """A URDF is known by its fingerprint, wherever its file lies."""
        by = "arm_content" if "arm_content" in self.scene and "arm_content" in other.scene else "arm"
        return self.scene[by] == other.scene[by]

    @property
    def arm(self) -> str:
        """For messages."""
        return self.scene["arm"] + (f" ({self.scene['arm_content']})" if "arm_content" in self.scene else "")

    @property
    def joint_speed_limits(self) -> np.ndarray | None:
        """(joints,), in rad/s."""
        return np.array(self.facts["joints"]["max_speed"], dtype=float) if "joints" in self.facts else None

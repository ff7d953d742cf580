"""Models that are to act in a scene."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ..core.errors import AffordlabError
from ..core.origin import Origin
from ..core.pushing.config import SceneConfig
from ..core.robot import Robot
from ..learners.config import Device
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import load_model, model_description
from ..sim.pushing.scene import Scene

_SIMULATED = ("mass", "friction", "finger_friction", "off_centre", "pushes_per_object")  # settings of a scene


def scene_of(
    model: str | Path | None, given: SceneConfig | Mapping[str, Any] | None = None, robot: Robot | None = None
) -> SceneConfig:
    """The `given` scene, or else the model's with those changes. Without one, as for imported logs, the default.

    A robot's world has its own physics, so that of the model's scene is then left out.
    """
    if isinstance(given, SceneConfig):
        return given
    source = {} if model is None else model_description(model).get("source", {})
    scene = SceneConfig.within(source) if "arm" in source else SceneConfig()
    if robot is not None:
        usual = {name: getattr(SceneConfig(), name) for name in _SIMULATED}
        scene = replace(scene, finger_radius=(fmean(scene.finger_radius),), **usual)
    return scene if given is None else scene.changed(given)


def note_on_arm(model: Model, scene: Scene) -> str:
    """For a summary. Rollouts read no joints, so a model may act with another arm than it learned with."""
    acting = Origin(scene.identity, scene.facts)
    if model.origin is not None and model.origin.has_arm_of(acting):
        return f" The arm is {acting.arm}."
    learned_with = "one that its logs do not name" if model.origin is None else model.origin.arm
    return f" The arm is {acting.arm}, and the model learned with {learned_with}."


def load_for_commands(path: str | Path, device: Device = "cpu") -> Model:
    """A model that can say what a command will do to an object."""
    model = load_model(path, device)
    if not model.signature["pusher"].startswith("a command") or model.signature["polyflap"] is None:
        raise AffordlabError(
            f"{path} was trained without commands or without a shape, so it cannot judge a push beforehand. "
            "Train a model on what collect writes."
        )
    if model.learner.network != "default" or "outcome_weights" not in (model.calibration or {}):
        raise AffordlabError(
            f"{path} is a paper network, or has seen no outcomes. Train the default one on collected pushes."
        )
    return model

"""Models that are to act in a scene."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ..core.errors import AffordlabError
from ..core.objects.descriptions import shape_from_json
from ..core.objects.finger import BALL_RADIUS
from ..core.objects.rigid import RigidObject
from ..core.origin import Origin
from ..core.pushing.config import SceneConfig
from ..core.robot import Robot
from ..learners.config import Device
from ..learners.dynamics.model import Model
from ..learners.dynamics.signature import VARIOUS
from ..learners.dynamics.storage import load_model, model_description
from ..sim.pushing.scene import Scene

_OBJECTS_TRIED = 3
_SIMULATED = ("mass", "friction", "finger_friction", "off_centre", "pushes_per_object")  # settings of a scene


def scene_of(
    model: str | Path | None, given: SceneConfig | Mapping[str, Any] | None = None, robot: Robot | None = None
) -> SceneConfig:
    """The `given` scene, or else the model's with those changes. Without a model it is the default.

    A robot's world has its own physics, so that of the model's scene is then left out.
    """
    if isinstance(given, SceneConfig):
        return given
    scene = SceneConfig() if model is None else _own_scene(model, given or {}, robot)
    if robot is not None:
        usual = {name: getattr(SceneConfig(), name) for name in _SIMULATED}
        scene = replace(scene, finger_radius=(fmean(scene.finger_radius),), **usual)
    return scene if given is None else scene.changed(given)


def _own_scene(model: str | Path, changes: Mapping[str, Any], robot: Robot | None) -> SceneConfig:
    """That in which the model learned. For one of logs, the default scene with its finger and its object."""
    description = model_description(model)
    source = description.get("source", {})
    if "arm" in source:
        return SceneConfig.within(source)
    signature = description["signature"]
    if signature["pusher"].startswith("a command") or signature["polyflap"] is None:
        return SceneConfig()
    scene = SceneConfig(start="random", finger_radius=(signature.get("finger_radius", BALL_RADIUS),))
    if signature["polyflap"] != VARIOUS:
        return replace(scene, object=RigidObject.of(shape_from_json(signature["polyflap"])).to_json())
    if robot is None and not (changes.get("object") or changes.get("polyflap")):
        raise AffordlabError(
            f"{model} has learned from logs of several objects. Say which to push, with --object FILE."
        )
    return scene


def note_on_arm(model: Model, scene: Scene) -> str:
    """For a summary. Rollouts read no joints, so a model may act with another arm than it learned with."""
    acting = Origin(scene.identity, scene.facts)
    if model.origin is not None and model.origin.has_arm_of(acting):
        return f" The arm is {acting.arm}."
    learned_with = "one that its logs do not name" if model.origin is None else model.origin.arm
    return f" The arm is {acting.arm}, and the model learned with {learned_with}."


def require_predictable(model: Model, scene: Scene) -> None:
    """Try the model on a few of the scene's objects, so that it refuses them before anything is written."""
    rng = np.random.default_rng(0)
    for _ in range(1 if scene.is_fixed else _OBJECTS_TRIED):
        state = scene.draw_lying(rng)
        model.predict_from(state, np.array([scene.draw_command(state.ring, rng)]))


def load_for_commands(path: str | Path, device: Device = "cpu") -> Model:
    """A model that can say what a command will do to an object."""
    model = load_model(path, device)
    if model.is_oracle:
        raise AffordlabError(f"{path} is an --oracle, which only scores simulated pushes that have been carried out.")
    if not model.predicts_commands:
        raise AffordlabError(
            f"{path} cannot judge a push beforehand: it was trained without a shape or a pusher, or it needs a logged "
            "path or the joints. Train it on what collect writes, or on logs that were imported with --objects. Give "
            "the paper's network --features object."
        )
    return model

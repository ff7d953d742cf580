"""Models that are to act in a scene."""

from pathlib import Path

from ..core.errors import AffordlabError
from ..learners.config import Device
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import load_model, model_description
from ..sim.pushing.config import SceneConfig


def scene_of(model: str | Path | None) -> SceneConfig:
    """The default scene, where there is no model or it was trained on imported logs."""
    source = {} if model is None else model_description(model).get("source", {})
    return SceneConfig.within(source) if "arm" in source else SceneConfig()


def load_for_commands(path: str | Path, device: Device = "cpu") -> Model:
    """A model that can say what a command will do to a polyflap."""
    model = load_model(path, device)
    if not model.signature["pusher"].startswith("a command") or model.signature["polyflap"] is None:
        raise AffordlabError(
            f"{path} was trained without commands or without a polyflap, so it cannot judge a push beforehand. "
            "Train a model on what collect writes."
        )
    if model.learner.network != "default" or "outcome_weights" not in (model.calibration or {}):
        raise AffordlabError(
            f"{path} is a paper network, or has seen no outcomes. Train the default one on collected pushes."
        )
    return model

"""The scene that a model was trained in."""

from pathlib import Path

from ..datasets.folder import MODEL, read_description
from ..sim.pushing.config import SceneConfig


def scene_of(model: str | Path | None) -> SceneConfig:
    """The default scene, where there is no model or it was trained on imported logs."""
    source = {} if model is None else read_description(Path(model), MODEL).get("source", {})
    return SceneConfig.within(source) if "arm" in source else SceneConfig()

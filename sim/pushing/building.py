"""From a scene's settings to the scene, with its arm loaded, placed and tried."""

from functools import lru_cache
from pathlib import Path

from ...core.errors import AffordlabError
from ...core.polyflap import STANDARD_POLYFLAP, Polyflap
from ...core.pushing.config import BUNDLED_ARMS, SceneConfig
from ...robots.loading import read_arm
from ..world import BUNDLED_MODELS
from .placing import Workspace, place
from .push import require_strength
from .scene import Scene


def build_scene(config: SceneConfig) -> Scene:
    """The scene of these settings. An arm that cannot be loaded, or cannot push, is refused."""
    is_bundled = config.arm in BUNDLED_ARMS
    path = BUNDLED_MODELS / BUNDLED_ARMS[config.arm] if is_bundled else Path(config.arm)
    if not path.is_file():
        raise AffordlabError(f"--arm must be {', '.join(BUNDLED_ARMS)}, or a URDF file, and there is none at {path}.")
    tip = config.tip or None
    if tip is None and not is_bundled:
        tip = ""  # which asks the user to name it: in their file, the last joint that turns may be a jaw's
    workspace = _workspace(path, tip, path.stat().st_mtime_ns)
    if config.polyflap == "random":
        return Scene(config, None, *workspace)
    polyflap = STANDARD_POLYFLAP if config.polyflap == "standard" else Polyflap.from_json(config.polyflap)
    return Scene(config, polyflap.scaled(workspace.scale), *workspace)


@lru_cache(maxsize=8)
def _workspace(path: Path, tip: str | None, _saved_at: int) -> Workspace:
    workspace = place(read_arm(path, tip))
    if tip is not None:  # a bundled arm needs no tip, and the tests prove its strength
        require_strength(Scene(SceneConfig(noise=0), STANDARD_POLYFLAP.scaled(workspace.scale), *workspace))
    return workspace

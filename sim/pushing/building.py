"""From a scene's settings to the scene, with its arm and its objects loaded, placed and tried."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...core.errors import AffordlabError
from ...core.objects.descriptions import shape_from_json
from ...core.objects.polyflap import STANDARD_POLYFLAP
from ...core.objects.rigid import RigidObject
from ...core.objects.solids import STANDARD_BOX, STANDARD_CYLINDER, STANDARD_TEE
from ...core.pushing.config import BUNDLED_ARMS, NAMED_OBJECTS, EngineName, SceneConfig, is_description
from ...robots.loading import bundled_arm, read_arm
from ..backends.simulation import engine_class
from .placing import Workspace, place
from .scene import Scene
from .trials import keeps_to_plan, require_pushable

_STANDARD_SHAPES = {
    "polyflap": STANDARD_POLYFLAP,
    "box": STANDARD_BOX,
    "cylinder": STANDARD_CYLINDER,
    "tee": STANDARD_TEE,
}


def build_scene(config: SceneConfig) -> Scene:
    """The scene of these settings. An arm or an object that cannot be loaded, or cannot serve, is refused."""
    is_bundled = config.arm in BUNDLED_ARMS
    path = bundled_arm(config.arm) if is_bundled else Path(config.arm)
    if not path.is_file():
        raise AffordlabError(f"--arm must be {', '.join(BUNDLED_ARMS)}, or a URDF file, and there is none at {path}.")
    tip = config.tip or None
    if tip is None and not is_bundled:
        tip = ""  # which asks the user to name it: in their file, the last joint that turns may be a jaw's
    engine_class(config.engine)  # a missing extra is refused before anything is written
    return _scene(config, (path, tip, path.stat().st_mtime_ns), _own_objects(config.object))


@lru_cache(maxsize=8)
def _scene(config: SceneConfig, arm: tuple[Path, str | None, int], own_objects: tuple[RigidObject, ...]) -> Scene:
    bare = _bare_scene(*arm, config.engine)
    scene = replace(bare, config=config, objects=own_objects or _named_objects(config, bare.scale))
    longest = scene.strokes.durations[1]
    if scene.times[-1] < longest:
        raise AffordlabError(
            f"--frames {config.frames} at --frame-rate {config.frame_rate:g} last {scene.times[-1]:.3g} s, but a push "
            f"takes up to {longest:g} s. Give {int(longest * config.frame_rate) + 2} frames or more, or a lower rate."
        )
    for body in own_objects:
        require_pushable(scene, body)
    return scene


@lru_cache(maxsize=8)
def _bare_scene(path: Path, tip: str | None, _saved_at: int, engine: EngineName) -> Scene:
    workspace: Workspace = place(read_arm(path, tip))
    config = SceneConfig(noise=0, engine=engine)
    scene = Scene(config, _named_objects(config, workspace.scale), *workspace)
    if tip is None:  # a bundled arm needs no tip, and the tests prove that it keeps to its plan
        return scene
    return replace(scene, keeps_to_plan=keeps_to_plan(scene))


def _named_objects(config: SceneConfig, scale: float) -> tuple[RigidObject, ...]:
    """They shrink with the scene. There are none where each episode draws a new shape."""
    if "random" in (config.object, config.polyflap):
        return ()
    shape = shape_from_json(config.polyflap) if is_description(config.polyflap) else _STANDARD_SHAPES[config.object]
    return (RigidObject.of(shape.scaled(scale), config.object),)


def _own_objects(setting: str) -> tuple[RigidObject, ...]:
    """Those of a user's files, which keep their size."""
    if setting in NAMED_OBJECTS:
        return ()
    if is_description(setting):
        return (_described(setting),)
    from ..objects.files import read_objects  # only these need trimesh

    return read_objects(Path(setting))


@lru_cache(maxsize=8)
def _described(text: str) -> RigidObject:
    try:
        return RigidObject.from_json(text)
    except (ValueError, LookupError, TypeError) as error:
        raise AffordlabError(
            f"The description of the object is damaged ({error!r}). Give its file to --object."
        ) from error

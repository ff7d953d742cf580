"""Random pushes, and one of a user's own."""

from dataclasses import replace

import numpy as np

from ..core.arguments import checked
from ..core.command import Command
from ..core.episodes import Episodes
from ..core.errors import require_seed
from ..core.origin import Origin
from ..core.pushing.config import SceneConfig
from ..core.pushing.state import SceneState
from ..core.seeds import make_rng
from .backends.backend import Backend, Request
from .backends.simulator import Simulator, checked_command
from .pushing.building import build_scene
from .pushing.push import Pushed, execute
from .pushing.scene import Scene
from .world import World


@checked
def push(command: Command | np.ndarray, scene: SceneConfig = SceneConfig(), seed: int = 0) -> Episodes:
    """Carry out one command of your own. Raises UnreachableError where the arm cannot."""
    require_seed(seed)
    built = build_scene(scene)
    state = _start_of(built, seed, 0)
    with World() as world:
        pushed = execute(world, built, state, checked_command(command), np.random.default_rng(seed))
    return replace(pushed.episode, origin=Origin(built.identity, {}))


def random_pushes(scene: Scene, seed: int, ids: range, backend: Backend | None = None) -> Episodes:
    """Episodes that each depend on the seed and on their own number alone."""
    episodes = []
    with backend or Simulator(scene) as opened:
        for number in ids:
            state = _start_of(scene, seed, number)
            rng = np.random.default_rng([seed, number])
            episodes.append(random_push(opened, scene, state, rng, number).episode)
    return Episodes.concatenate(episodes)


def random_push(backend: Backend, scene: Scene, state: SceneState, rng: np.random.Generator, episode: int) -> Pushed:
    """One of the scene's pushes that the arm can carry out."""
    return backend.push(Request(str(episode), episode, state, scene.draw_commands, rng=rng, noise=rng))


def _start_of(scene: Scene, seed: int, episode: int) -> SceneState:
    # Scenes that differ in their pushes get other shapes too, so that `evaluate` knows a shape by its command.
    return scene.draw_state(make_rng(seed, f"{scene.config.start} {scene.config.actions} setup", episode))

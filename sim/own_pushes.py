"""Commands of a user's own, one at a time."""

from dataclasses import replace

import numpy as np

from ..core.arguments import checked, converted
from ..core.command import Command
from ..core.episodes import Episodes
from ..core.errors import require_seed
from ..core.objects.shape import Shape
from ..core.origin import Origin
from ..core.pushing.config import SceneConfig
from ..core.pushing.state import SceneState
from ..core.robot import Recording
from ..core.seeds import make_rng
from .backends.backend import Pushed, Request
from .backends.simulator import Simulator
from .pushing.building import build_scene
from .pushing.scene import Scene
from .random_pushes import starts_of


@checked
def push(command: Command | np.ndarray, scene: SceneConfig = SceneConfig(), seed: int = 0) -> Episodes:
    """Carry out one command of your own. Raises UnreachableError where the arm cannot."""
    require_seed(seed)
    built = build_scene(scene)
    (state,) = starts_of(built, seed, range(1))
    pushed = _push_once(built, state, command, np.random.default_rng(seed))
    return replace(pushed.episodes, origin=Origin(built.identity, {}))


class SimulatedRobot:
    """The simulator as a Robot, for trying a program out before it drives a real arm."""

    @checked
    def __init__(self, scene: SceneConfig = SceneConfig(), seed: int = 0) -> None:
        require_seed(seed)
        self._scene = build_scene(scene)
        self._rng = make_rng(seed, "robot")
        self.reset()

    def reset(self) -> None:
        """Lay an object out, as for a new episode of the scene."""
        self._state = self._scene.draw_state(self._rng)

    def look(self) -> tuple[Shape, np.ndarray]:
        """The object's shape, and the pose (7,) in which it lies now."""
        return self._state.shape, self._state.pose

    def execute(self, command: Command) -> Recording:
        """Push, and leave the object where it comes to rest."""
        episode, (self._state,) = _push_once(self._scene, self._state, command, self._rng)
        return Recording(*(getattr(episode, name)[0] for name in Recording._fields))


def _push_once(scene: Scene, state: SceneState, command: Command | np.ndarray, noise: np.random.Generator) -> Pushed:
    numbers = converted("The command", command, tuple[float, float, float, float, float, float])
    with Simulator(scene) as simulator:
        return simulator.push([Request.single(state, Command(*numbers), noise)])

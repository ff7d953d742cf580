"""PyBullet as a backend, and as a stand-in for a user's robot."""

from typing import Self

import numpy as np

from ...core.arguments import checked, converted
from ...core.command import Command
from ...core.errors import require_seed
from ...core.pushing.config import SceneConfig
from ...core.pushing.state import SceneState
from ...core.robot import Recording
from ...core.seeds import make_rng
from ..pushing.building import build_scene
from ..pushing.push import Pushed, execute
from ..pushing.scene import Scene
from ..world import World
from .backend import Backend, Request


class Simulator(Backend):
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def __enter__(self) -> Self:
        self._world = World()
        return self

    def __exit__(self, *_: object) -> None:
        self._world.close()

    def push(self, request: Request) -> Pushed:
        _, episode, setup, choose, rng, noise, _, kicked = request
        return self.first_reachable(
            choose(setup, rng),
            lambda command: execute(self._world, self._scene, setup, command, noise, episode, kicked),
        )


class SimulatedRobot:
    """The simulator as a Robot, for trying a program out before it drives a real arm."""

    @checked
    def __init__(self, scene: SceneConfig = SceneConfig(), seed: int = 0) -> None:
        require_seed(seed)
        self._scene, self._rng = build_scene(scene), make_rng(seed, "robot")
        self.reset()

    def reset(self) -> None:
        self._setup = self._scene.draw_setup(self._rng)

    def look(self) -> SceneState:
        return self._setup

    def execute(self, command: Command) -> Recording:
        with World() as world:
            episode, self._setup = execute(world, self._scene, self._setup, checked_command(command), self._rng)
        return Recording(*(getattr(episode, name)[0] for name in Recording._fields))


def checked_command(command: Command | np.ndarray) -> Command:
    """Its values are for `execute` to judge."""
    return Command(*converted("The command", command, tuple[float, float, float, float, float, float]))

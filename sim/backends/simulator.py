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
    """Carries out a scene's pushes in one PyBullet world, which is rebuilt for each."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def __enter__(self) -> Self:
        self._world = World()
        return self

    def __exit__(self, *_: object) -> None:
        self._world.close()

    def push(self, request: Request) -> Pushed:
        def carry_out(command: Command) -> Pushed:
            return execute(
                self._world, self._scene, request.state, command, request.noise, request.episode, request.kicked
            )

        return self.first_reachable(request.choose(request.state, request.rng), carry_out)


class SimulatedRobot:
    """The simulator as a Robot, for trying a program out before it drives a real arm."""

    @checked
    def __init__(self, scene: SceneConfig = SceneConfig(), seed: int = 0) -> None:
        require_seed(seed)
        self._scene = build_scene(scene)
        self._rng = make_rng(seed, "robot")
        self.reset()

    def reset(self) -> None:
        """Lay a polyflap out, as for a new episode of the scene."""
        self._state = self._scene.draw_state(self._rng)

    def look(self) -> SceneState:
        """The polyflap, and the pose (7,) in which it lies now."""
        return self._state

    def execute(self, command: Command) -> Recording:
        """Push, and leave the polyflap where it comes to rest."""
        with World() as world:
            episode, self._state = execute(world, self._scene, self._state, checked_command(command), self._rng)
        return Recording(*(getattr(episode, name)[0] for name in Recording._fields))


def checked_command(command: Command | np.ndarray) -> Command:
    """A Command, from any six numbers. Their values are for `execute` to judge."""
    return Command(*converted("The command", command, tuple[float, float, float, float, float, float]))

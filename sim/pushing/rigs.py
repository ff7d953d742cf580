"""Whatever carries out an experiment's pushes: the simulator, unless a real arm is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...core.arguments import checked, converted
from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import UnreachableError, require_seed
from ...core.origin import Origin
from ...core.robot import Recording
from ...core.streams import stream
from ..world import World
from .config import SceneConfig
from .push import Pushed, execute
from .scene import Scene, Setup, build_scene


class Request(NamedTuple):
    """One push of an experiment."""

    name: str  # which no other push of its folder has
    episode: int
    setup: Setup  # how the polyflap is to lie; on a real table it lies as it does
    choose: Callable[[Setup, np.random.Generator], Iterable[Command]]  # best first, for the polyflap as it lies
    rng: np.random.Generator  # for `choose`
    noise: np.random.Generator
    continues: bool = False  # from where the last push left the polyflap
    kicked: bool = False


class Rig(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def push(self, request: Request) -> Pushed: ...

    @staticmethod
    def first_reachable(commands: Iterable[Command], carry_out: Callable[[Command], Pushed]) -> Pushed:
        """An arm finds out that it cannot reach before it moves."""
        refusal = ""
        for command in commands:
            try:
                return carry_out(command)
            except UnreachableError as error:
                refusal = str(error)
        raise UnreachableError(f"The arm can make none of the pushes at this polyflap, where it lies. {refusal}")


class Simulator(Rig):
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
        self._scene, self._rng = build_scene(scene), stream(seed, "robot")
        self.reset()

    def reset(self) -> None:
        self._setup = self._scene.draw_setup(self._rng)

    def look(self) -> Setup:
        return self._setup

    def execute(self, command: Command) -> Recording:
        with World() as world:
            episode, self._setup = execute(world, self._scene, self._setup, _one_command(command), self._rng)
        return Recording(*(getattr(episode, name)[0] for name in Recording._fields))


@checked
def push(command: Command | np.ndarray, scene: SceneConfig = SceneConfig(), seed: int = 0) -> Episodes:
    """Carry out one command of your own. Raises UnreachableError where the arm cannot."""
    require_seed(seed)
    built = build_scene(scene)
    with World() as world:
        pushed = execute(world, built, _setup_of(built, seed, 0), _one_command(command), np.random.default_rng(seed))
    return replace(pushed.episode, origin=Origin(built.identity, {}))


def _one_command(command: Command | np.ndarray) -> Command:
    """Its values are for `execute` to judge."""
    return Command(*converted("The command", command, tuple[float, float, float, float, float, float]))


def random_pushes(scene: Scene, seed: int, ids: range, rig: Rig | None = None) -> Episodes:
    """Episodes that each depend on the seed and on their own number alone."""
    with rig or Simulator(scene) as opened:
        pushes = [
            random_push(opened, scene, _setup_of(scene, seed, n), np.random.default_rng([seed, n]), n) for n in ids
        ]
    return Episodes.concatenate([each.episode for each in pushes])


def random_push(rig: Rig, scene: Scene, setup: Setup, rng: np.random.Generator, episode: int) -> Pushed:
    """One of the scene's pushes that the arm can carry out."""
    return rig.push(Request(str(episode), episode, setup, scene.draw_commands, rng, rng))


def _setup_of(scene: Scene, seed: int, episode: int) -> Setup:
    # Scenes that differ in their pushes get other shapes too, so that `evaluate` knows a shape by its command.
    return scene.draw_setup(stream(seed, f"{scene.config.start} {scene.config.actions} setup", episode))

"""A physics engine as a backend."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from ...core.errors import AffordlabError
from ...core.pushing.config import EngineName
from ..pushing.push import episodes_of, prepare
from ..pushing.scene import Scene
from .backend import Backend, Pushed, Request
from .engine import Engine
from .motion import Motion, Record
from .stepping import simulate


class Simulation:
    """Carries out any motions. Use it in a `with` block, outside which it can travel to a worker."""

    def __init__(self, engine: EngineName = "pybullet") -> None:
        self._engine_name: EngineName = engine

    def __enter__(self) -> Self:
        self._engine = engine_class(self._engine_name)()
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.close()
        del self._engine

    def move(self, motions: Sequence[Motion]) -> list[Record]:
        """Each from its own start. Raises UnreachableError if the arm cannot follow one's trajectory."""
        self._engine.expect(motions)
        return [simulate(self._engine, motion) for motion in motions]


class Simulator(Simulation, Backend):
    """Carries out a scene's pushes, as motions of its finger."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.config.engine)
        self._scene = scene

    def push(self, requests: Sequence[Request]) -> Pushed:
        pushes = []
        for request in requests:
            commands = request.choose(request.state, request.rng)
            pushes.append(self.first_reachable(commands, partial(prepare, self._scene, request)))
        records = self.move([push.motion for push in pushes])
        after = [request.state.at(record.at_rest) for request, record in zip(requests, records, strict=True)]
        return Pushed(episodes_of(self._scene, pushes, records), after)


def engine_class(name: EngineName) -> type[Engine]:
    """Only the engine that is asked for is imported."""
    if name == "pybullet":
        from .pybullet_engine import PybulletEngine

        return PybulletEngine
    try:
        from .mujoco_engine import MujocoEngine
    except ImportError as error:
        raise AffordlabError(
            f"--engine mujoco needs the extra of that name ({error}). In affordlab's folder, run "
            "pip install '.[mujoco]'."
        ) from error
    return MujocoEngine

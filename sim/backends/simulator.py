"""A physics engine as a backend."""

from collections.abc import Sequence
from functools import partial

from ..pushing.push import episodes_of, prepare
from ..pushing.scene import Scene
from .backend import Backend, Pushed, Request
from .simulation import Simulation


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

"""Where a robot explores: the pushes on offer, their execution, and the pushes that it is tested on."""

from dataclasses import dataclass

import numpy as np

from ...core.command import Command
from ...core.episodes import Episodes
from ...core.streams import stream
from ..world import World
from .actions import draw_command
from .push import execute
from .scene import Scene

CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Playground:
    scene: Scene
    noisy: bool

    def in_noise(self, commands: np.ndarray) -> np.ndarray:
        """Which commands (..., 6) bring a kick: those from the quarter of the ring behind the raised plate."""
        offset = commands[..., :2] - self.scene.centre
        return self.noisy & (-offset[..., 0] > np.abs(offset[..., 1]))

    def candidates(self, seed: int, batch: int) -> np.ndarray:
        rng, ring = stream(seed, "candidates", batch), self.scene.fixed.ring
        return np.array([draw_command(self.scene.config, ring, rng) for _ in range(CANDIDATES)])

    def push(self, commands: np.ndarray, seed: int, first: int) -> Episodes:
        """Episodes numbered from `first`. The noise on each depends on the seed and its number alone."""
        pushes = []
        with World() as world:
            for number, row in enumerate(commands, first):
                rng, kicked = stream(seed, "noise", number), bool(self.in_noise(row))
                pushes.append(execute(world, self.scene, self.scene.fixed, Command(*row), rng, number, kicked).episode)
        return Episodes.concatenate(pushes)

    def test_pushes(self, ids: range) -> Episodes:
        """Drawn uniformly, outside the noise. They are the same for every seed, and no `collect` repeats them."""
        pushes, ring = [], self.scene.fixed.ring
        with World() as world:
            for number in ids:
                rng = stream(0, "test", number)
                while self.in_noise(np.array(command := draw_command(self.scene.config, ring, rng))):
                    pass
                pushes.append(execute(world, self.scene, self.scene.fixed, command, rng, number).episode)
        return Episodes.concatenate(pushes)

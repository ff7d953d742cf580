"""Where a robot explores: the pushes on offer, their execution, and the pushes that it is tested on."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..core.command import Command
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.goals import is_near
from ..core.pushing.state import SceneState
from ..core.seeds import make_rng
from .backends.backend import Backend, Request
from .backends.simulator import Simulator
from .pushing.scene import Scene

CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Playground:
    scene: Scene
    noisy: bool
    exact: bool = False  # or else a random push replaces one that the arm cannot reach

    def in_noise(self, commands: np.ndarray) -> np.ndarray:
        """Which commands (..., 6) bring a kick: those from the quarter of the ring behind the raised plate."""
        offset = commands[..., :2] - self.scene.centre
        return self.noisy & (-offset[..., 0] > np.abs(offset[..., 1]))

    def candidates(self, seed: int, batch: int) -> np.ndarray:
        rng, ring = make_rng(seed, "candidates", batch), self.scene.fixed.ring
        return np.array([self.scene.draw_command(ring, rng) for _ in range(CANDIDATES)])

    def push(self, commands: np.ndarray, seed: int, first: int, backend: Backend | None = None) -> Episodes:
        """Episodes numbered from `first`. The noise on each depends on the seed and its number alone."""
        with backend or Simulator(self.scene) as opened:
            pushes = [self._push(opened, row, n, make_rng(seed, "noise", n)) for n, row in enumerate(commands, first)]
        return Episodes.concatenate(pushes)

    def test_pushes(self, ids: range, backend: Backend | None = None) -> Episodes:
        """Drawn uniformly, outside the noise. They are the same for every seed, and no `collect` repeats them."""
        pushes, ring = [], self.scene.fixed.ring
        with backend or Simulator(self.scene) as opened:
            for number in ids:
                rng = make_rng(0, "test", number)
                while self.in_noise(command := np.array(self.scene.draw_command(ring, rng))):
                    pass
                pushes.append(self._push(opened, command, number, rng))
        return Episodes.concatenate(pushes)

    def _push(self, backend: Backend, command: np.ndarray, number: int, noise: np.random.Generator) -> Episodes:
        fixed = self.scene.fixed

        def choose(setup: SceneState, rng: np.random.Generator) -> Iterable[Command]:
            if setup.polyflap != fixed.polyflap or not is_near(setup.pose, fixed.pose):
                raise AffordlabError(
                    f"Exploring needs one polyflap in one place, and it lies at {setup.pose.round(3)}. Let reset() put "
                    f"it back within 10 mm and 10° of {fixed.pose.round(3)}, and repeat the call."
                )
            return chain([Command(*command)], [] if self.exact else self.scene.draw_commands(setup, rng))

        kicked = bool(self.in_noise(command))
        return backend.push(Request(str(number), number, fixed, choose, noise, noise, kicked=kicked)).episode

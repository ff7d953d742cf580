"""Where a robot explores: the pushes on offer, their execution, and the pushes that it is tested on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..core.command import Command
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.goals import is_near
from ..core.origin import Origin
from ..core.pushing.state import SceneState
from ..core.seeds import make_rng
from .backends.backend import Backend, Request
from .backends.simulator import Simulator
from .pushing.scene import Scene

CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Playground:
    """A scene with one object in one place, for a learner to explore."""

    scene: Scene
    noisy: bool  # whether a quarter of the ring brings a random kick, which nothing can learn
    exact: bool = False  # or else a random push replaces one that the arm cannot reach

    def in_noise(self, commands: np.ndarray) -> np.ndarray:
        """Which commands (..., 6) bring a kick: those from the quarter of the ring towards −x."""
        offset = commands[..., :2] - self.scene.centre
        return self.noisy & (-offset[..., 0] > np.abs(offset[..., 1]))

    def candidates(self, seed: int, batch: int) -> np.ndarray:
        """The commands (CANDIDATES, 6) that a drive chooses this batch's pushes from."""
        rng = make_rng(seed, "candidates", batch)
        ring = self.scene.fixed.ring
        return np.array([self.scene.draw_command(ring, rng) for _ in range(CANDIDATES)])

    def push(self, commands: np.ndarray, seed: int, first: int, backend: Backend | None = None) -> Episodes:
        """Carry out commands (N, 6), as episodes numbered from `first`.

        The noise on each depends on the seed and its number alone.
        """
        requests = []
        for number, command in enumerate(commands, first):
            requests.append(self._request(command, number, make_rng(seed, "noise", number)))
        return self._carry_out(requests, backend)

    def test_pushes(self, ids: range, backend: Backend | None = None) -> Episodes:
        """Drawn uniformly, outside the noise. They are the same for every seed, and no `collect` repeats them."""
        requests = []
        for number in ids:
            rng = make_rng(0, "test", number)
            requests.append(self._request(self._draw_outside_noise(rng), number, rng))
        return self._carry_out(requests, backend)

    def planned(self, commands: np.ndarray) -> Episodes:
        """The openings of commands (N, 6) that have not been carried out."""
        fixed = self.scene.fixed
        times = self.scene.times
        planned = Episodes.planned(commands, fixed.pose, fixed.shape, times, fixed.finger_radius, fixed.object.name)
        return replace(planned, origin=Origin(self.scene.identity, {}))

    def _carry_out(self, requests: list[Request], backend: Backend | None) -> Episodes:
        with backend or Simulator(self.scene) as opened:
            return opened.push(requests).episodes

    def _draw_outside_noise(self, rng: np.random.Generator) -> np.ndarray:
        ring = self.scene.fixed.ring
        while True:
            command = np.array(self.scene.draw_command(ring, rng))
            if not self.in_noise(command):
                return command

    def _request(self, command: np.ndarray, number: int, noise: np.random.Generator) -> Request:
        fixed = self.scene.fixed

        def choose(state: SceneState, rng: np.random.Generator) -> Iterable[Command]:
            if state.shape != fixed.shape or not is_near(fixed.shape, state.pose, fixed.pose):
                raise AffordlabError(
                    f"Exploring needs one object in one place, and it lies at {state.pose.round(3)}. Let reset() put "
                    f"it back within 10 mm and 10° of {fixed.pose.round(3)}, and repeat the call."
                )
            replacements = [] if self.exact else self.scene.draw_commands(state, rng)
            return chain([Command(*command)], replacements)

        start = fixed if self.scene.seen else self.scene.draw_state(noise)  # which may draw its physics
        return Request(str(number), number, start, choose, rng=noise, noise=noise, kicked=bool(self.in_noise(command)))

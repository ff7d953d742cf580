"""Where a robot explores: how its pushes are carried out, and the pushes that it is tested on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ..core.command import Command
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.goals import is_near
from ..core.objects.batches import Shapes
from ..core.origin import Origin
from ..core.pushing.candidates import CENTRE, have_setups
from ..core.pushing.state import SceneState
from ..core.seeds import make_rng
from .backends.backend import Backend, Request
from .backends.simulator import Simulator
from .pushing.scene import Scene

TEST_OBJECT_IN = 5  # of a folder's objects, the last of every so many is kept for the test


@dataclass(frozen=True, eq=False)
class Playground:
    """A scene for a learner to explore."""

    scene: Scene
    noisy: bool  # whether a quarter of the ring brings a random kick, which nothing can learn
    exact: bool = False  # or else a random push replaces one that the arm cannot reach

    @property
    def is_varied(self) -> bool:
        """Whether there is more than one object, start or finger, so that a drive chooses among those too."""
        config = self.scene.config
        has_one_setup = len(self.scene.objects) == 1 and config.start == "fixed" and len(config.finger_radius) == 1
        return self.scene.seen is None and not has_one_setup

    @cached_property
    def for_learning(self) -> Scene:
        """The scene without the objects that are kept for the test."""
        kept = self._for_testing.objects if len(self.scene.objects) >= TEST_OBJECT_IN else ()
        learned = tuple(body for body in self.scene.objects if not any(body is other for other in kept))
        return replace(self.scene, objects=learned)

    @cached_property
    def _for_testing(self) -> Scene:
        kept = self.scene.objects[TEST_OBJECT_IN - 1 :: TEST_OBJECT_IN]
        return replace(self.scene, objects=kept) if kept else self.scene

    def in_noise(self, candidates: np.ndarray) -> np.ndarray:
        """Which candidates (..., 6 or 12) bring a kick: those from the quarter of the ring towards −x."""
        centre = candidates[..., CENTRE] if have_setups(candidates) else self.scene.centre
        return self._in_noise(candidates, centre)

    def push(
        self,
        commands: np.ndarray,
        seed: int,
        first: int,
        backend: Backend | None = None,
        states: Sequence[SceneState] | None = None,
    ) -> Episodes:
        """Carry out commands (N, 6), as episodes numbered from `first`. In a varied scene, each has its `states`.

        The noise on each depends on the seed and its number alone.
        """
        requests = []
        for row, command in enumerate(commands):
            noise = make_rng(seed, "noise", first + row)
            if states is None:
                requests.append(self._fixed_request(command, first + row, noise))
            else:
                requests.append(self._varied_request(command, states[row], first + row, noise))
        return self._carry_out(requests, backend)

    def test_pushes(self, ids: range, backend: Backend | None = None) -> Episodes:
        """Drawn uniformly, outside the noise. They are the same for every seed, and no `collect` repeats them."""
        requests = []
        for number in ids:
            rng = make_rng(0, "test", number)
            if self.is_varied:
                state = self._for_testing.placed(self._for_testing.draw_lying(rng, number), rng)
                requests.append(Request(str(number), number, state, self._outside_noise, rng=rng, noise=rng))
            else:
                command = np.array(next(self._outside_noise(self.scene.fixed, rng)))
                requests.append(self._fixed_request(command, number, rng))
        return self._carry_out(requests, backend)

    def planned(self, commands: np.ndarray, states: Sequence[SceneState] | None = None) -> Episodes:
        """The openings of commands (N, 6) that have not been carried out, each in its `states` or the fixed one."""
        states = states or [self.scene.fixed] * len(commands)
        poses = np.array([state.pose for state in states])
        return replace(
            Episodes.planned(commands, poses, states[0].shape, self.scene.times),
            shapes=Shapes(tuple(state.shape for state in states)),
            object=np.array([state.object.name for state in states]),
            finger_radius=np.array([state.finger_radius for state in states]),
            origin=Origin(self.scene.identity, {}),
        )

    def _in_noise(self, commands: np.ndarray, centre: np.ndarray) -> np.ndarray:
        offset = commands[..., :2] - centre
        return self.noisy & (-offset[..., 0] > np.abs(offset[..., 1]))

    def _carry_out(self, requests: list[Request], backend: Backend | None) -> Episodes:
        with backend or Simulator(self.scene) as opened:
            return opened.push(requests).episodes

    def _outside_noise(self, state: SceneState, rng: np.random.Generator) -> Iterator[Command]:
        commands = self.scene.draw_commands(state, rng)
        return (command for command in commands if not self._in_noise(np.array(command), state.ring.centre))

    def _fixed_request(self, command: np.ndarray, number: int, noise: np.random.Generator) -> Request:
        fixed = self.scene.fixed

        def choose(state: SceneState, rng: np.random.Generator) -> Iterable[Command]:
            if not _lies_as(state, fixed):
                raise AffordlabError(
                    f"Exploring needs one object in one place, and it lies at {state.pose.round(3)}. Let reset() put "
                    f"it back within 10 mm and 10° of {fixed.pose.round(3)}, and repeat the call. Where it may lie "
                    "anywhere, explore in a scene whose start is random."
                )
            replacements = [] if self.exact else self.scene.draw_commands(state, rng)
            return chain([Command(*command)], replacements)

        draws_physics = not (self.scene.seen or self.scene.is_fixed)
        start = self.scene.placed(self.scene.draw_lying(noise, number), noise) if draws_physics else fixed
        return Request(str(number), number, start, choose, rng=noise, noise=noise, kicked=bool(self.in_noise(command)))

    def _varied_request(
        self, command: np.ndarray, setup: SceneState, number: int, noise: np.random.Generator
    ) -> Request:
        def choose(state: SceneState, rng: np.random.Generator) -> Iterable[Command]:
            # A robot's failed attempt may have moved the object from where the push was chosen for it.
            chosen = [Command(*command)] if _lies_as(state, setup) else []
            return chain(chosen, self.scene.draw_commands(state, rng))

        kicked = bool(self._in_noise(command, setup.ring.centre))
        return Request(str(number), number, setup, choose, rng=noise, noise=noise, kicked=kicked, was_seen=True)


def _lies_as(state: SceneState, expected: SceneState) -> bool:
    return state is expected or (state.shape == expected.shape and is_near(expected.shape, state.pose, expected.pose))

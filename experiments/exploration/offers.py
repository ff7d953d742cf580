"""What one trial may choose from, and the setups behind those candidates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.pushing.candidates import COMMAND, SETUP, have_setups, in_setup
from ...core.pushing.state import SceneState
from ...core.seeds import make_rng
from ...sim.backends.backend import Backend
from ...sim.backends.real_arm import RealArm
from ...sim.playground import Playground

BATCH = 25  # pushes between two trainings
CANDIDATES = 1000
_PER_SETUP = 8  # candidates, in a varied scene


class Offers:
    """A real robot cannot be told how to lay an object out. So in a varied scene it offers one setup, for one push."""

    def __init__(self, playground: Playground, seed: int, backend: Backend) -> None:
        self._playground = playground
        self._seed = seed
        self._backend = backend
        self._states: dict[int, SceneState] = {}  # by the setup's number
        self.per_offer = 1 if playground.is_varied and isinstance(backend, RealArm) else BATCH  # pushes

    def candidates(self, offer: int) -> np.ndarray:
        """(CANDIDATES, 6 or 12), of the offer with this number."""
        scene = self._playground.scene
        rng = make_rng(self._seed, "candidates", offer)
        if not self._playground.is_varied:
            return np.array([scene.draw_command(scene.fixed.ring, rng) for _ in range(CANDIDATES)])
        count = 1 if self.per_offer == 1 else CANDIDATES // _PER_SETUP
        setups = range(offer * count, (offer + 1) * count)
        rows = []
        for setup in setups:
            ring = self._state(setup).ring
            commands = np.array([scene.draw_command(ring, rng) for _ in range(CANDIDATES // count)])
            rows.append(in_setup(commands, setup, ring))
        return np.concatenate(rows)

    def planned(self, candidates: np.ndarray) -> Episodes:
        """The openings of N candidates. Those of one setup are a group."""
        if not self._playground.is_varied:
            return self._playground.planned(candidates.reshape(-1, 6))
        candidates = np.atleast_2d(candidates)
        if not have_setups(candidates) or not self._states.keys() >= set(candidates[:, SETUP].tolist()):
            raise AffordlabError(
                "In this scene a push needs its setup. Give forecast() whole rows of the candidates or of "
                "history.commands, in which you may change the first 6 columns."
            )
        setups = candidates[:, SETUP].astype(int)
        planned = self._playground.planned(candidates[:, COMMAND], [self._states[setup] for setup in setups])
        return replace(planned, group=setups.astype(str))

    def push(self, candidates: np.ndarray, first: int) -> tuple[Episodes, list[int]]:
        """Carry them out, as episodes numbered from `first`. Returns those, and their setups if the scene has any."""
        setups = candidates[:, SETUP].astype(int).tolist() if have_setups(candidates) else []
        states = [self._state(setup) for setup in setups] or None
        return self._playground.push(candidates[:, COMMAND], self._seed, first, self._backend, states), setups

    def as_candidates(self, episodes: Episodes, setups: Sequence[int]) -> np.ndarray:
        """The pushes that were really made, as rows like those that were offered."""
        commands = np.array(episodes.command)
        if not setups:
            return commands
        rows = [in_setup(commands[[row]], setup, self._state(setup).ring) for row, setup in enumerate(setups)]
        return np.concatenate(rows)

    def forget_all_but(self, candidates: np.ndarray) -> None:
        """Only the setups that were chosen stay in memory."""
        kept = set(candidates[:, SETUP].astype(int).tolist()) if have_setups(candidates) else ()
        self._states = {setup: self._states[setup] for setup in kept}

    def _state(self, setup: int) -> SceneState:
        if setup not in self._states:
            self._states[setup] = self._new_state(setup)
        return self._states[setup]

    def _new_state(self, setup: int) -> SceneState:
        if isinstance(self._backend, RealArm):
            return self._backend.sight_before(str(setup))
        scene = self._playground.for_learning
        rng = make_rng(self._seed, "setup", setup)
        return scene.placed(scene.draw_lying(rng, setup), rng)

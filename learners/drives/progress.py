"""Oudeyer, Kaplan and Hafner's Intelligent Adaptive Curiosity."""

from typing import Any

import numpy as np

from ...core.pushing.candidates import COMMAND, as_the_object_meets
from .drive import Drive, Forecaster, History
from .expert import Expert
from .neighbourhood import CommandSpace
from .regions import Region

RANDOM_SHARE = 0.3  # the ε of ε-greedy


class Progress(Drive):
    """Pushes in the region whose expert's error is falling fastest, and sometimes at random."""

    def __init__(self) -> None:
        self.root = Region(expert=None)
        self._space: CommandSpace | None = None  # fixed by the first candidates
        self._pushes_seen = 0

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if self._space is None:
            self._space = CommandSpace(candidates)
            self.root.expert = Expert(self._space.dimensions, seed=int(rng.integers(2**32)))
        self._update_regions(history, rng)

        indices = np.arange(len(candidates))
        progress = np.empty(len(candidates))
        for region, rows in self.root.assign_to_leaves(_fields(candidates), indices):
            progress[rows] = region.progress

        tie_breaks = rng.random(len(candidates))
        greedy_count = rng.binomial(count, 1 - RANDOM_SHARE)
        greedy = np.lexsort([tie_breaks, -progress])[:greedy_count]
        at_random = rng.choice(np.setdiff1d(indices, greedy), count - len(greedy), replace=False)
        return rng.permutation(np.concatenate([greedy, at_random]))

    def describe(self, history: History) -> dict[str, Any]:
        self._update_regions(history, np.random.default_rng(0))
        return {"regions": self.root.to_json()}

    def _update_regions(self, history: History, rng: np.random.Generator) -> None:
        """Each expert is tested on its new pushes, and only then learns from them."""
        assert self._space is not None
        points = self._space.points(history.commands)
        commands = _fields(history.commands)
        new_rows = np.arange(self._pushes_seen, len(history))
        # As a list, since the loop splits leaves.
        for region, rows in list(self.root.assign_to_leaves(commands, new_rows)):
            assert region.expert is not None
            region.errors += region.expert.errors(points[rows], history.motion[rows]).tolist()
            region.pushes += rows.tolist()
            region.expert.learn(points[region.pushes], history.motion[region.pushes], rng)
            region.split_if_full(commands, history.motion[:, -1])
        self._pushes_seen = len(history)


def _fields(candidates: np.ndarray) -> np.ndarray:
    """(N, 6), along which regions are cut."""
    return as_the_object_meets(candidates)[:, COMMAND]

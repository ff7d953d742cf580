"""Oudeyer, Kaplan and Hafner's Intelligent Adaptive Curiosity."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .drive import Drive, Forecaster, History
from .expert import Expert
from .neighbourhood import command_space
from .regions import Region

RANDOM_SHARE = 0.3


class Progress(Drive):
    """Pushes in the region whose expert's error is falling fastest."""

    def __init__(self) -> None:
        self.root = Region(None)
        self._space: Callable[[np.ndarray], np.ndarray] | None = None
        self._absorbed = 0

    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray:
        if self._space is None:
            self._space = command_space(candidates)
            self.root.expert = Expert(self._space(candidates).shape[1], int(rng.integers(2**32)))
        self._absorb(history, rng)
        progress = np.empty(len(candidates))
        for region, rows in self.root.sort(candidates, np.arange(len(candidates))):
            progress[rows] = region.progress
        best = np.lexsort([rng.random(len(candidates)), -progress])[: rng.binomial(count, 1 - RANDOM_SHARE)]
        others = np.setdiff1d(np.arange(len(candidates)), best)
        return rng.permutation(np.concatenate([best, rng.choice(others, count - len(best), replace=False)]))

    def describe(self, history: History) -> dict[str, Any]:
        self._absorb(history, np.random.default_rng(0))
        return {"regions": self.root.to_json()}

    def _absorb(self, history: History, rng: np.random.Generator) -> None:
        """Each expert is tested on its new pushes, and only then learns from them."""
        assert self._space is not None
        points = self._space(history.commands)
        for region, rows in list(self.root.sort(history.commands, np.arange(self._absorbed, len(history)))):
            assert region.expert is not None
            region.errors += region.expert.errors(points[rows], history.motion[rows]).tolist()
            region.pushes += rows.tolist()
            region.expert.learn(points[region.pushes], history.motion[region.pushes], rng)
            region.split_if_full(history.commands, history.motion[:, -1])
        self._absorbed = len(history)

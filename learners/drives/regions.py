"""The tree of regions of Intelligent Adaptive Curiosity."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.command import Command
from .expert import Expert

CAPACITY = 80
SMALLEST = 20
WINDOW, LAG = 25, 15


@dataclass(eq=False)
class Region:
    """A leaf has an expert, and its pushes with the expert's errors on them. A branch has a cut and two children."""

    expert: Expert | None
    pushes: list[int] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    cut: tuple[int, float] = (0, 0.0)  # a field of the command, and the value below which the first child lies
    children: tuple["Region", ...] = ()

    @property
    def progress(self) -> float:
        """The fall in mean error between two windows. Both shrink in a region too young for them."""
        shrink = min(1, len(self.errors) / (WINDOW + LAG))
        window, lag = int(WINDOW * shrink), int(LAG * shrink)
        if not lag:
            return 0.0
        return float(np.mean(self.errors[-window - lag : -lag]) - np.mean(self.errors[-window:]))

    def sort(self, commands: np.ndarray, rows: np.ndarray) -> Iterator[tuple["Region", np.ndarray]]:
        """Each leaf that holds some of these rows of `commands`, with those rows."""
        if self.children:
            below = commands[rows, self.cut[0]] < self.cut[1]
            yield from self.children[0].sort(commands, rows[below])
            yield from self.children[1].sort(commands, rows[~below])
        elif len(rows):
            yield self, rows

    def split_if_full(self, commands: np.ndarray, outcomes: np.ndarray) -> None:
        """Each child takes its own pushes and errors, and a copy of the expert."""
        if len(self.pushes) <= CAPACITY or (cut := best_cut(commands[self.pushes], outcomes[self.pushes])) is None:
            return
        below, pushes, errors = commands[self.pushes, cut[0]] < cut[1], np.array(self.pushes), np.array(self.errors)
        self.children = tuple(
            Region(copy.deepcopy(self.expert), pushes[side].tolist(), errors[side].tolist()) for side in (below, ~below)
        )
        self.cut, self.expert, self.pushes, self.errors = cut, None, [], []

    def to_json(self) -> dict[str, Any]:
        if not self.children:
            error = float(np.mean(self.errors[-WINDOW:])) if self.errors else 0.0
            return {"pushes": len(self.pushes), "error": error, "progress": self.progress}
        below, above = (child.to_json() for child in self.children)
        return {"field": Command._fields[self.cut[0]], "value": self.cut[1], "below": below, "above": above}


def best_cut(commands: np.ndarray, outcomes: np.ndarray) -> tuple[int, float] | None:
    """The axis and value that leave the least variance of outcomes (N, D) within the two sides."""
    count, best, most = len(commands), None, -np.inf
    sizes = np.arange(1, count)
    for axis, values in enumerate(commands.T):
        order = np.argsort(values)
        sums = np.cumsum(outcomes[order] - outcomes.mean(axis=0), axis=0)[:-1]
        explained = np.square(sums).sum(axis=1) * count / (sizes * (count - sizes))
        explained[(np.diff(values[order]) <= 1e-12) | (np.minimum(sizes, count - sizes) < SMALLEST)] = -np.inf
        if explained.max() > most:
            at = explained.argmax()
            best, most = (axis, float(values[order[at : at + 2]].mean())), explained[at]
    return best

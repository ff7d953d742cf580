"""The tree of regions of Intelligent Adaptive Curiosity."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict, final

import numpy as np

from ...core.command import Command
from .expert import Expert

# All in pushes.
CAPACITY = 80  # a leaf with more is split
MIN_LEAF_SIZE = 20
WINDOW = 25  # over which errors are averaged
LAG = 15  # between the two windows that give the progress

_SAME_VALUE = 1e-12  # no cut passes between commands that differ by less


class Cut(NamedTuple):
    axis: int  # a field of Command
    value: float  # the first child lies below it


@final
class LeafRecord(TypedDict):
    pushes: int
    error: float  # m, over the last window
    progress: float  # m


@final
class BranchRecord(TypedDict):
    field: str  # of Command
    value: float
    below: "RegionRecord"
    above: "RegionRecord"


RegionRecord = LeafRecord | BranchRecord


@dataclass(eq=False)
class Region:
    """A leaf has an expert, and its pushes with the expert's errors on them. A branch has a cut and two children."""

    expert: Expert | None
    pushes: list[int] = field(default_factory=list)  # rows of the history
    errors: list[float] = field(default_factory=list)  # m, for each of them
    cut: Cut = Cut(0, 0.0)
    children: tuple["Region", ...] = ()

    @property
    def progress(self) -> float:
        """The fall in mean error between two windows, in metres. Both shrink in a region too young for them."""
        shrink = min(1, len(self.errors) / (WINDOW + LAG))
        window = int(WINDOW * shrink)
        lag = int(LAG * shrink)
        if lag == 0:
            return 0.0
        earlier = np.mean(self.errors[-window - lag : -lag])
        recent = np.mean(self.errors[-window:])
        return float(earlier - recent)

    def assign_to_leaves(self, commands: np.ndarray, rows: np.ndarray) -> Iterator[tuple["Region", np.ndarray]]:
        """Each leaf that holds some of these `rows` of the commands (N, 6), with the rows that it holds."""
        if self.children:
            is_below = commands[rows, self.cut.axis] < self.cut.value
            yield from self.children[0].assign_to_leaves(commands, rows[is_below])
            yield from self.children[1].assign_to_leaves(commands, rows[~is_below])
        elif len(rows):
            yield self, rows

    def split_if_full(self, commands: np.ndarray, outcomes: np.ndarray) -> None:
        """Turn a full leaf into a branch. Each child takes its pushes and errors, and a copy of the expert.

        Args:
            commands: (N, 6), of the whole history.
            outcomes: (N, D), their final motions.
        """
        if len(self.pushes) <= CAPACITY:
            return
        cut = best_cut(commands[self.pushes], outcomes[self.pushes])
        if cut is None:
            return
        is_below = commands[self.pushes, cut.axis] < cut.value
        self.children = (self._child(is_below), self._child(~is_below))
        self.cut = cut
        self.expert = None
        self.pushes = []
        self.errors = []

    def to_json(self) -> RegionRecord:
        if not self.children:
            error = float(np.mean(self.errors[-WINDOW:])) if self.errors else 0.0
            return LeafRecord(pushes=len(self.pushes), error=error, progress=self.progress)
        below, above = self.children
        return BranchRecord(
            field=Command._fields[self.cut.axis], value=self.cut.value, below=below.to_json(), above=above.to_json()
        )

    def _child(self, is_kept: np.ndarray) -> "Region":
        pushes = np.array(self.pushes)[is_kept]
        errors = np.array(self.errors)[is_kept]
        return Region(copy.deepcopy(self.expert), pushes.tolist(), errors.tolist())


def best_cut(commands: np.ndarray, outcomes: np.ndarray) -> Cut | None:
    """The cut of commands (N, 6) that leaves the least variance of outcomes (N, D) within its two sides.

    With k pushes below a cut, whose centred outcomes sum to s, it explains the sum of squares |s|² N / (k (N − k)).
    There is none if every cut would leave a side with fewer than MIN_LEAF_SIZE pushes.
    """
    count = len(commands)
    count_below = np.arange(1, count)
    count_above = count - count_below
    is_too_small = np.minimum(count_below, count_above) < MIN_LEAF_SIZE

    best = None
    most_explained = -np.inf
    for axis, values in enumerate(commands.T):
        order = np.argsort(values)
        sums_below = np.cumsum(outcomes[order] - outcomes.mean(axis=0), axis=0)[:-1]
        explained = np.square(sums_below).sum(axis=1) * count / (count_below * count_above)
        is_tied = np.diff(values[order]) <= _SAME_VALUE
        explained[is_tied | is_too_small] = -np.inf
        gap = explained.argmax()
        if explained[gap] > most_explained:
            most_explained = explained[gap]
            best = Cut(axis, float(values[order[gap : gap + 2]].mean()))
    return best

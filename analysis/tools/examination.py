"""After practice: one-shot imagination on test tasks, from sticks and hooks, beside the control."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from ...core.reaching.applicability import Probe
from ...core.reaching.controls import SNUG, best_of, try_tool
from ...core.reaching.task import Task, longest_chord
from ...core.seeds import make_rng
from ...learners.imagination.compact import CompactTasMON
from ...learners.imagination.practice.archive import RatedTool, Tool, ToolArchive
from ...learners.imagination.practice.workshop import decode_tools, imagined_paths, known_tools
from .metrics import share
from .tables import PracticeScores

_MOST_DRAWS = 100  # in search of a start that fails


class Examination(NamedTuple):
    """Test tasks, each with the tool that imagination starts from."""

    tasks: list[Task]
    pictures: np.ndarray  # (tasks, 64, 64, 3) bytes
    shortest: np.ndarray | None  # (tasks,) metres: the catalogue's shortest tool for each, which only a scenario has
    starts: list[Tool]
    random: np.random.Generator  # every model gets a copy, and so the same search

    @staticmethod
    def of(tasks: list[Task], pictures: np.ndarray, shortest: np.ndarray | None) -> "Examination":
        """Draw the starts, which are the same on every call."""
        random = make_rng(0, "test starts")
        starts = [_start_for(task, random) for task in tasks]
        return Examination(tasks, pictures, shortest, starts, random)

    def count_trivial(self) -> int:
        """The tasks on which no failing start was found."""
        return sum(Probe(start.corners).reaches(task) for start, task in zip(self.starts, self.tasks, strict=True))

    @torch.no_grad()
    def imagine(self, network: CompactTasMON) -> list[np.ndarray | None]:
        """Each task's one-shot outline in metres, or None where nothing could be made."""
        paths = imagined_paths(network, self.pictures, self.starts, candidates=1, random=deepcopy(self.random))
        tools, _ = decode_tools(network, paths[-1, :, 0], self.starts)
        return [tool.outline for tool in tools]

    def scores(self, outlines: Sequence[np.ndarray | None]) -> PracticeScores:
        """How well one outline for each task does."""
        shortest = self._any_length() if self.shortest is None else self.shortest
        passes = np.zeros(len(self.tasks), dtype=bool)
        snug = np.zeros(len(self.tasks), dtype=bool)
        lengths = []
        for row, (outline, task) in enumerate(zip(outlines, self.tasks, strict=True)):
            passes[row], snug[row] = try_tool(outline, task, shortest[row])
            if outline is not None and passes[row]:
                lengths.append(longest_chord(outline))
        mean_length = 100 * float(np.mean(lengths)) if lengths else None
        scores = PracticeScores(reaches=share(passes).value, length_cm=mean_length)
        if self.shortest is not None:
            scores["snug"] = share(snug).value
        return scores

    def control_scores(self, control: ToolArchive) -> PracticeScores:
        """For each score the control's best single tool, chosen in hindsight on these very tasks, which favours it."""
        outlines = _distinct_by_merit(control)

        def scores_of_best(longest_allowed: np.ndarray) -> PracticeScores:
            best, _ = best_of(outlines, self.tasks, longest_allowed)
            return self.scores([best] * len(self.tasks))

        scores = scores_of_best(self._any_length())
        if self.shortest is not None:
            scores["snug"] = scores_of_best(SNUG * self.shortest).get("snug", 0.0)
        return scores

    def _any_length(self) -> np.ndarray:
        return np.full(len(self.tasks), np.inf)


def _distinct_by_merit(archive: ToolArchive) -> list[np.ndarray]:
    """Each outline once, the best first."""
    distinct: dict[bytes, RatedTool] = {}
    for found in archive.rounds:
        for rated in found:
            distinct[rated.tool.corners.tobytes()] = rated
    return [rated.tool.corners for rated in sorted(distinct.values(), key=lambda rated: -rated.merit)]


def _start_for(task: Task, random: np.random.Generator) -> Tool:
    """A stick or a hook that fails, if one does."""
    for _ in range(_MOST_DRAWS):
        (tool,) = known_tools(1, random)
        if not Probe(tool.corners).reaches(task):
            return tool
    return known_tools(1, random)[0]

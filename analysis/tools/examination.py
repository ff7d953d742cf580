"""After practice: one-shot imagination on test tasks, from sticks and hooks, beside the control."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch

from ...core.reaching.applicability import Probe
from ...core.reaching.controls import SNUG, best_of, try_tool
from ...core.reaching.task import Task, longest_chord
from ...core.seeds import make_rng
from ...learners.imagination.compact import CompactTasMON
from ...learners.imagination.practice.archive import Tool, ToolArchive
from ...learners.imagination.practice.workshop import imagined_paths, known_tools, made
from .metrics import share

_MOST_DRAWS = 100


class Examination(NamedTuple):
    tasks: list[Task]
    pictures: np.ndarray
    shortest: np.ndarray | None  # each task's shortest tool from the catalogue, which only a scenario has
    starts: list[Tool]
    random: np.random.Generator  # every model gets a copy, and so the same search

    @staticmethod
    def of(tasks: list[Task], pictures: np.ndarray, shortest: np.ndarray | None) -> "Examination":
        random = make_rng(0, "test starts")
        starts = [_start_for(task, random) for task in tasks]
        return Examination(tasks, pictures, shortest, starts, random)

    def count_trivial(self) -> int:
        """The tasks on which no failing start was found."""
        return sum(map(_reaches, self.starts, self.tasks))

    @torch.no_grad()
    def imagine(self, network: CompactTasMON) -> list[np.ndarray | None]:
        starts, random = self.starts, deepcopy(self.random)
        ends = imagined_paths(network, self.pictures, starts, 1, random)[-1, :, 0]
        return [tool.outline for tool in made(network, ends, starts)[0]]

    def scores(self, outlines: Sequence[np.ndarray | None]) -> dict[str, Any]:
        shortest = np.full(len(self.tasks), np.inf) if self.shortest is None else self.shortest
        passes, snug = np.transpose(list(map(try_tool, outlines, self.tasks, shortest)))
        lengths = [longest_chord(np.asarray(outline)) for outline, works in zip(outlines, passes, strict=True) if works]
        scores = {"reaches": share(passes).value, "length_cm": 100 * float(np.mean(lengths)) if lengths else None}
        return scores | ({} if self.shortest is None else {"snug": share(snug).value})

    def control_scores(self, control: ToolArchive) -> dict[str, Any]:
        """For each score its best single tool, chosen in hindsight on these very tasks, which favours it."""
        found = {np.asarray(tool.outline).tobytes(): (tool, merit) for own in control.rounds for tool, merit in own}
        outlines = [np.asarray(tool.outline) for tool, _ in sorted(found.values(), key=lambda each: -each[1])]
        limits = {"reaches": np.full(len(self.tasks), np.inf)}
        limits |= {} if self.shortest is None else {"snug": SNUG * self.shortest}
        scores = {
            name: self.scores([best_of(outlines, self.tasks, own)[0]] * len(self.tasks)) for name, own in limits.items()
        }
        return scores["reaches"] | {name: own[name] for name, own in scores.items()}


def _start_for(task: Task, random: np.random.Generator) -> Tool:
    """A stick or a hook that fails, if one does."""
    draws = (known_tools(1, random)[0] for _ in range(_MOST_DRAWS))
    return next((tool for tool in draws if not _reaches(tool, task)), None) or known_tools(1, random)[0]


def _reaches(tool: Tool, task: Task) -> bool:
    return Probe(np.asarray(tool.outline)).reaches(task)

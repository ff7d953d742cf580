"""The tools that practice has found to work, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from ....core.reaching.edits import edit
from ....core.reaching.task import longest_chord

_ROUNDS_REMEMBERED = 4
_AREA_AS_LENGTH, _NEARLY_AS_GOOD = 5.0, 0.02  # metres for each square metre; and metres


@dataclass(frozen=True, eq=False)
class Tool:
    outline: np.ndarray | None  # None where the decoder drew nothing that could be made
    how: str  # a kind from the catalogue, an edit's name, or "imagined"
    parent: "Tool | None" = None

    def line_of_descent(self) -> list["Tool"]:
        line: list[Tool] = [self]
        while line[-1].parent is not None:
            line.append(line[-1].parent)
        return line[::-1]


@dataclass
class ToolArchive:
    rounds: list[list[tuple[Tool, float]]] = field(default_factory=list)  # those that worked, with their merit

    def __bool__(self) -> bool:
        return any(self.rounds)

    def note(self, tools: Sequence[Tool], reaches: np.ndarray) -> None:
        """Each task (a row of `reaches`) shares one point among the tools that solve it, most going to the smallest."""
        working = [(tool, own) for tool, own in zip(tools, reaches.T, strict=True) if own.any()]
        if working:
            sizes = np.array([_size(np.asarray(tool.outline)) for tool, _ in working])
            claims = np.array([own for _, own in working]).T * np.exp((sizes.min() - sizes) / _NEARLY_AS_GOOD)
            merits = (claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
            self.rounds[-1] += [(tool, merit) for (tool, _), merit in zip(working, merits.tolist(), strict=True)]

    def favourites(self, count: int, random: np.random.Generator) -> list[Tool]:
        """Drawn by merit from the last rounds in which any worked; none before then."""
        recent = [each for own in [own for own in self.rounds if own][-_ROUNDS_REMEMBERED:] for each in own]
        if not recent:
            return []
        tools, merits = zip(*recent, strict=True)
        return [tools[n] for n in random.choice(len(tools), count, p=np.divide(merits, sum(merits)))]

    def variants(self, fresh: Sequence[Tool], count: int, random: np.random.Generator) -> list[Tool]:
        """Edits of the favourites and, for a quarter or until there are any, of the `fresh` tools."""
        usable = [tool for tool in fresh if tool.outline is not None]
        parents = self.favourites(count - count // 4, random)
        parents += [usable[n] for n in random.integers(len(usable), size=count - len(parents))]
        variants = []
        for parent, other in zip(parents, random.permutation(count), strict=True):
            how, outline = edit(np.asarray(parent.outline), np.asarray(parents[other].outline), random)
            variants.append(Tool(outline, how, parent))
        return variants

    def to_json(self) -> dict[str, Any]:
        places: dict[Tool | None, int | None] = {None: None}
        for tool in (each for own in self.rounds for last, _ in own for each in last.line_of_descent()):
            places.setdefault(tool, len(places) - 1)
        tools = [[np.asarray(t.outline).tolist(), t.how, places[t.parent]] for t in places if t is not None]
        return {"tools": tools, "rounds": [[[places[tool], merit] for tool, merit in own] for own in self.rounds]}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "ToolArchive":
        tools: list[Tool] = []
        for outline, how, parent in stored["tools"]:
            tools.append(Tool(np.array(outline), how, None if parent is None else tools[parent]))
        return ToolArchive([[(tools[place], merit) for place, merit in own] for own in stored["rounds"]])

    def forget(self) -> None:
        """All but the rounds that it still draws from."""
        self.rounds = [own for own in self.rounds if own][-_ROUNDS_REMEMBERED:]


def _size(outline: np.ndarray) -> float:
    return longest_chord(outline) + _AREA_AS_LENGTH * shapely.Polygon(outline).area

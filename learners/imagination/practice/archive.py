"""The tools that practice has found to work, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np
import shapely

from ....core.reaching.edits import edit
from ....core.reaching.task import longest_chord

_ROUNDS_REMEMBERED = 4
_LENGTH_PER_AREA = 5.0  # metres of a tool's size for each square metre
_SIZE_TEMPERATURE = 0.02  # metres; a tool that is this much larger gets 1/e as much merit

Corners = list[list[float]]  # an outline in JSON, in metres


@dataclass(frozen=True, eq=False)
class Tool:
    """A tool that is tried in practice."""

    outline: np.ndarray | None  # (corners, 2), metres; None where the decoder drew nothing that could be made
    how: str  # a kind from the catalogue, an edit's name, or "imagined"
    parent: "Tool | None" = None

    @property
    def corners(self) -> np.ndarray:
        """The outline of a tool that is known to have one."""
        assert self.outline is not None
        return self.outline

    def line_of_descent(self) -> list["Tool"]:
        """Its ancestors, the oldest first, and then itself."""
        line: list[Tool] = [self]
        while line[-1].parent is not None:
            line.append(line[-1].parent)
        return line[::-1]


class RatedTool(NamedTuple):
    """A tool that worked."""

    tool: Tool
    merit: float  # its shares of the tasks that it solved, summed


class StoredArchive(TypedDict):
    """An archive in JSON. A tool is named by its index in `tools`, where parents come before their children."""

    tools: list[tuple[Corners, str, int | None]]  # outline, how, parent
    rounds: list[list[tuple[int, float]]]  # tool, merit


@dataclass
class ToolArchive:
    """For each round, the tools that worked. It is true once it holds any."""

    rounds: list[list[RatedTool]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(self.rounds)

    def add(self, tools: Sequence[Tool], reaches: np.ndarray) -> None:
        """Add the tools that worked to the latest round, from `reaches` (tasks, tools).

        Each task shares one point of merit among the tools that solve it, in proportion to exp(-size / temperature).
        """
        working: list[int] = np.flatnonzero(reaches.any(axis=0)).tolist()
        if not working:
            return
        sizes = np.array([_size(tools[index].corners) for index in working])
        claims = reaches[:, working] * np.exp((sizes.min() - sizes) / _SIZE_TEMPERATURE)
        shares = claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-300)
        for index, merit in zip(working, shares.sum(axis=0).tolist(), strict=True):
            self.rounds[-1].append(RatedTool(tools[index], merit))

    def favourites(self, count: int, random: np.random.Generator) -> list[Tool]:
        """Tools drawn by merit from the last rounds in which any worked; none before then."""
        recent = [rated for found in self._recent_rounds() for rated in found]
        if not recent:
            return []
        merits = [rated.merit for rated in recent]
        picks = random.choice(len(recent), count, p=np.divide(merits, sum(merits)))
        return [recent[index].tool for index in picks]

    def variants(self, fresh: Sequence[Tool], count: int, random: np.random.Generator) -> list[Tool]:
        """Edits of the favourites and, for a quarter or until there are any, of the `fresh` tools."""
        usable = [tool for tool in fresh if tool.outline is not None]
        parents = self.favourites(count - count // 4, random)
        parents += [usable[index] for index in random.integers(len(usable), size=count - len(parents))]
        variants = []
        for parent, partner in zip(parents, random.permutation(count), strict=True):
            how, outline = edit(parent.corners, parents[partner].corners, random)
            variants.append(Tool(outline, how, parent))
        return variants

    def forget_old_rounds(self) -> None:
        """Keep only those that `favourites` draws from."""
        self.rounds = self._recent_rounds()

    def to_json(self) -> StoredArchive:
        """Its tools with all their ancestors, each once."""
        indices: dict[Tool, int] = {}
        rounds = []
        for found in self.rounds:
            for rated in found:
                for ancestor in rated.tool.line_of_descent():
                    indices.setdefault(ancestor, len(indices))
            rounds.append([(indices[tool], merit) for tool, merit in found])
        tools = []
        for tool in indices:
            parent = None if tool.parent is None else indices[tool.parent]
            tools.append((tool.corners.tolist(), tool.how, parent))
        return {"tools": tools, "rounds": rounds}

    @staticmethod
    def from_json(stored: StoredArchive) -> "ToolArchive":
        """The inverse of `to_json`."""
        tools: list[Tool] = []
        for outline, how, parent in stored["tools"]:
            tools.append(Tool(np.array(outline), how, None if parent is None else tools[parent]))
        archive = ToolArchive()
        for found in stored["rounds"]:
            archive.rounds.append([RatedTool(tools[index], merit) for index, merit in found])
        return archive

    def _recent_rounds(self) -> list[list[RatedTool]]:
        return [found for found in self.rounds if found][-_ROUNDS_REMEMBERED:]


def _size(outline: np.ndarray) -> float:
    return longest_chord(outline) + _LENGTH_PER_AREA * shapely.Polygon(outline).area

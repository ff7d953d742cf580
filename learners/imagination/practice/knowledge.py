"""What a model already knows, and goes on rehearsing: scenarios A to G, and whatever it has practised before."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np

from ....core.reaching.families import Family, Scenario, family_from
from ....core.reaching.task import SCENARIOS
from .archive import Corners, Tool, ToolArchive
from .workshop import known_tools

_TOOLS_KEPT = 100  # of each practice
_DECIMALS = 4  # of their corners, in metres


class PastPractice(TypedDict):
    """One practice, as a model's weights note it."""

    family: Any  # its identity
    tools: list[Corners]  # some that worked


@dataclass(frozen=True)
class Knowledge:
    """The families of tasks and the tools that a practice rehearses."""

    practised: list[PastPractice] = field(default_factory=list)

    @property
    def families(self) -> list[Family]:
        """Every scenario but H, which needs a claw, and then those that it has practised."""
        scenarios: list[Family] = [Scenario(name) for name in SCENARIOS[:-1]]
        return scenarios + [family_from(practice["family"]) for practice in self.practised]

    def tools(self, count: int, random: np.random.Generator) -> list[Tool]:
        """Sticks and hooks and, for a third, those of its own invention."""
        invented = [outline for practice in self.practised for outline in practice["tools"]]
        picks = random.integers(len(invented), size=count // 3) if invented else []
        remembered = [Tool(np.array(invented[index]), "remembered") for index in picks]
        return remembered + known_tools(count - len(remembered), random)

    def after(self, family: Family, archive: ToolArchive, random: np.random.Generator) -> "Knowledge":
        """What it knows once it has practised on `family`. A practice in which no tool worked adds nothing."""
        tools = [tool.corners.round(_DECIMALS).tolist() for tool in archive.favourites(_TOOLS_KEPT, random)]
        if not tools:
            return self
        return Knowledge([*self.practised, PastPractice(family=family.identity, tools=tools)])

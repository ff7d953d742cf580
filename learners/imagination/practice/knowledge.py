"""What a model already knows, and goes on rehearsing: scenarios A to G, and whatever it has practised before."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....core.reaching.families import Family, Scenario, family_from
from ....core.reaching.task import SCENARIOS
from .archive import Tool, ToolArchive
from .workshop import known_tools

_KEPT = 100  # tools of each practice


@dataclass(frozen=True)
class Knowledge:
    practised: list[dict[str, Any]] = field(default_factory=list)  # each family's identity, and tools that worked

    @property
    def families(self) -> list[Family]:
        return [*map(Scenario, SCENARIOS[:-1]), *(family_from(each["family"]) for each in self.practised)]

    def tools(self, count: int, random: np.random.Generator) -> list[Tool]:
        """Sticks and hooks and, for a third, those of its own invention."""
        own = [outline for each in self.practised for outline in each["tools"]]
        picks = random.integers(len(own), size=count // 3) if own else []
        return [Tool(np.array(own[n]), "remembered") for n in picks] + known_tools(count - len(picks), random)

    def after(self, family: Family, stock: ToolArchive, random: np.random.Generator) -> "Knowledge":
        tools = [np.asarray(tool.outline).round(4).tolist() for tool in stock.favourites(_KEPT, random)]
        return Knowledge(self.practised + [{"family": family.identity, "tools": tools}] * bool(tools))

"""A round of practice: imagine, vary, try, and retrain. The controls vary and try as much, and never retrain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core.errors import AffordlabError
from ....core.reaching.applicability import Probe
from ....core.reaching.families import Family
from ....core.reaching.task import Task
from ....core.seeds import make_rng
from ...weights import read_tensors, write_tensors
from ..compact import SCALES, CompactTasMON
from ..relearning import Tables, relearn
from ..storage import CHECKPOINT
from .archive import Tool, ToolArchive
from .knowledge import Knowledge
from .workshop import imagined_paths, known_tools, latents_of, made, seen

TABLES, TASKS, TOOLS = 8, 16, 96  # of a round, and in each table
REHEARSED_TABLES = 2  # for each family that it knows
STEPS = 300
CONTROLS = {"edits alone": False, "edits and selection": True}  # whether it goes on from the tools that worked
TRIED = "tried"  # the folder of each round's tables
_IMAGINED_FOR, _IMAGINED_FOR_REHEARSAL = 5, 4  # tasks of a table
_ENDS, _MIDWAY = 3, 12  # proposals for each, and the frame from which a fourth tool is taken
_KNOWN, _KEPT, _REDRAWN = 8, 8, 16
_LATENT_NOISE = 0.3
_TO_DRAW = 512


@dataclass
class Practice:
    network: CompactTasMON
    family: Family
    rounds: int
    seed: int
    folder: Path
    photograph: Callable[[Sequence[Task]], np.ndarray]  # the pictures (tasks, 64, 64, 3) that the network sees
    known: Knowledge = field(default_factory=Knowledge)
    log: list[dict[str, Any]] = field(default_factory=list)
    stock: ToolArchive = field(default_factory=ToolArchive)
    controls: dict[str, ToolArchive] = field(default_factory=lambda: {name: ToolArchive() for name in CONTROLS})
    descent: list[list[Any]] = field(default_factory=list)  # how each tool of it came about, and its outline
    _new: list[Tables] = field(default_factory=list)
    _rehearsed: list[Tables] = field(default_factory=list)

    def resume(self) -> None:
        weights, notes = read_tensors(self.folder / CHECKPOINT)
        self.network.load_state_dict(weights)
        self.log, self.descent = notes["log"], notes["descent"]
        self.stock = ToolArchive.from_json(notes["stock"])
        for number in range(len(self.log)):
            try:
                tensors, found = read_tensors(self._tried(number))
            except AffordlabError as error:
                raise AffordlabError(
                    f"{self._tried(number)} is missing or damaged. Delete {self.folder / CHECKPOINT} to begin again."
                ) from error
            for name, control in self.controls.items():
                control.rounds.append([(Tool(np.array(outline), name), merit) for outline, merit in found[name]])
            for kind, rounds in (("new", self._new), ("rehearsed", self._rehearsed)):
                if f"{kind} tasks" in tensors:
                    rounds.append(Tables(*(tensors[f"{kind} {name}"] for name in Tables._fields)))

    def next_round(self) -> None:
        """It depends on the seed, its number and the rounds before, so a resumed practice ends the same."""
        number = len(self.log)
        random, tasks = make_rng(self.seed, "practice", number), make_rng(self.seed, "practice tasks", number)
        self.stock.forget()
        for stock in (self.stock, *self.controls.values()):
            stock.rounds.append([])
        tables = [[self.family.draw(tasks) for _ in range(TASKS)] for _ in range(TABLES)]
        with torch.no_grad():
            tried, shares = zip(*(self._try_new(own, random) for own in tables), strict=True)
            latest = {"new": _stacked(tried)}
            if self.stock:
                families = self.known.families * REHEARSED_TABLES
                latest["rehearsed"] = _stacked(
                    [self._rehearse([f.draw(tasks) for _ in range(TASKS)], random) for f in families]
                )
        self._new.append(latest["new"])
        if self.stock:
            self._rehearsed.append(latest["rehearsed"])
            self._retrain(number, random)
        solved = dict(zip(("one shot", "any try"), np.mean(shares, axis=0).tolist(), strict=True))
        solved |= {
            name: self._try_without_learning(name, tables, make_rng(self.seed, name, number)) for name in CONTROLS
        }
        self.log.append({"tries": (number + 1) * TABLES * TASKS * TOOLS, "solved": solved})
        self._trace_descent()
        tensors = {f"{kind} {name}": tensor for kind, own in latest.items() for name, tensor in own._asdict().items()}
        # The controls never forget, so what they find stays out of the checkpoint, which would grow with every round.
        found = {
            name: [[np.asarray(tool.outline).tolist(), merit] for tool, merit in control.rounds[-1]]
            for name, control in self.controls.items()
        }
        write_tensors(self._tried(number), tensors, **found)
        notes = {"stock": self.stock.to_json(), "descent": self.descent}
        write_tensors(self.folder / CHECKPOINT, self.network.state_dict(), log=self.log, **notes)

    def _try_new(self, tasks: list[Task], random: np.random.Generator) -> tuple[Tables, tuple[float, float]]:
        """And the shares of the tasks that the one-shot tool solves, and that any does."""
        pictures = self.photograph(tasks)
        drawn, patches = self._imagine(pictures[:_IMAGINED_FOR], random)
        known = known_tools(_KNOWN, random)
        others = [*known, *self.stock.favourites(_KEPT, random)]
        others += self.stock.variants([*drawn, *known], TOOLS - len(drawn) - len(others), random)
        reaches = _tried_on(tasks, [*drawn, *others])
        self.stock.note([*drawn, *others], reaches)
        table = _table(pictures, torch.cat([patches, seen(others, random)]), reaches)
        return table, (reaches.diagonal()[:_IMAGINED_FOR].mean(), reaches.any(axis=1).mean())

    def _rehearse(self, tasks: list[Task], random: np.random.Generator) -> Tables:
        """The new tools are tried on familiar tasks too, lest imagination there be fooled by them."""
        pictures = self.photograph(tasks)
        drawn, patches = self._imagine(pictures[:_IMAGINED_FOR_REHEARSAL], random)
        known = self.known.tools(TOOLS - len(drawn), random)
        return _table(pictures, torch.cat([patches, seen(known, random)]), _tried_on(tasks, [*drawn, *known]))

    def _imagine(self, pictures: np.ndarray, random: np.random.Generator) -> tuple[list[Tool], Tensor]:
        """First each task's one-shot tool; then its other proposals, and the favourites as the decoder draws them."""
        starts = known_tools(len(pictures), random)
        paths = imagined_paths(self.network, pictures, starts, _ENDS, random)
        latents, parents = [*paths[-1].unbind(dim=1), paths[_MIDWAY, :, 0]], starts * (_ENDS + 1)
        if favourites := self.stock.favourites(_REDRAWN, random):
            exact = latents_of(self.network, favourites, random)
            latents.append(exact + _LATENT_NOISE * exact.new_tensor(random.standard_normal(exact.shape)))
        return made(self.network, torch.cat(latents), parents + favourites)

    def _try_without_learning(self, control: str, tables: list[list[Task]], random: np.random.Generator) -> float:
        """The share of the tasks that any of its tools solves."""
        found, solved = self.controls[control], []
        parents = found if CONTROLS[control] else ToolArchive()
        for tasks in tables:
            known = known_tools(_KNOWN, random)
            tools = [*known, *parents.favourites(_KEPT, random)]
            tools += parents.variants(known, TOOLS - len(tools), random)
            found.note(tools, reaches := _tried_on(tasks, tools))
            solved.append(reaches.any(axis=1))
        return float(np.mean(solved))

    def _retrain(self, number: int, random: np.random.Generator) -> None:
        kinds = self.stock.favourites(_TO_DRAW, random), self.known.tools(_TO_DRAW, random)
        to_draw = [seen(tools, random, SCALES).to(self.network.device) for tools in kinds]
        steps = (np.arange(STEPS) + 0.5) / STEPS
        # Each round's optimiser is new, and so warms up. The last rounds settle.
        paces = np.minimum(steps / 0.1, 1) * np.minimum(1.5 * (1 - (number + steps) / self.rounds), 1)
        # What it knew counts double, having far more to keep.
        relearn(self.network, [self._new, *[self._rehearsed] * 2], [*to_draw, to_draw[1]], paces, random)

    def _trace_descent(self) -> None:
        """That of this round's best tool among those that descend from where the first success began."""
        lines = [(merit, tool.line_of_descent()) for tool, merit in self.stock.rounds[-1]]
        kin = [
            (merit, line)
            for merit, line in lines
            if not self.descent or np.array_equal(np.asarray(line[0].outline), self.descent[0][1])
        ]
        if kin:
            self.descent = [
                [tool.how, np.asarray(tool.outline).tolist()] for tool in max(kin, key=lambda each: each[0])[1]
            ]

    def _tried(self, number: int) -> Path:
        return self.folder / TRIED / f"{number}.safetensors"


def _tried_on(tasks: Sequence[Task], tools: Sequence[Tool]) -> np.ndarray:
    """(tasks, tools)."""
    probes = [None if tool.outline is None else Probe(tool.outline) for tool in tools]
    return np.array([[probe is not None and probe.reaches(task) for probe in probes] for task in tasks])


def _table(pictures: np.ndarray, patches: Tensor, reaches: np.ndarray) -> Tables:
    return Tables(torch.tensor(pictures), (255 * patches).round().byte(), torch.tensor(reaches))


def _stacked(tables: Sequence[Tables]) -> Tables:
    return Tables(*map(torch.stack, zip(*tables, strict=True)))

"""A round of practice: imagine, vary, try, and retrain. The controls vary and try as much, and never retrain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict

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
from ..storage import CHECKPOINT
from .archive import Corners, RatedTool, Tool, ToolArchive
from .knowledge import Knowledge
from .retraining import Tables, joined, retrain
from .workshop import decode_tools, encode_tools, imagined_paths, known_tools, render_patches

TABLES = 8  # of new tasks, in a round
REHEARSED_TABLES = 2  # for each family that it knows
TASKS = 16  # in a table
TOOLS = 96  # in a table
STEPS = 300  # of retraining, in a round
CONTROLS = {"edits alone": False, "edits and selection": True}  # whether it goes on from the tools that worked
TRIED = "tried"  # the folder of each round's tables

# Where a table's tools come from. Edits make up the rest.
_IMAGINED_TASKS = 5  # of a new table, for which it imagines
_IMAGINED_REHEARSED_TASKS = 4
_CANDIDATES = 3  # for each of those tasks
_MIDWAY_FRAME = 12  # of the one-shot ascent, which gives one tool more
_KNOWN_TOOLS = 8
_FAVOURITES = 8
_REDRAWN_FAVOURITES = 16
_REDRAWING_NOISE = 0.3  # a standard deviation, in latents

_VAE_TOOLS = 512  # that the decoder learns in a round: so many favourites, and so many known ones
_WARM_UP = 0.1  # of a round's steps, since each round's optimiser is new
_DECAY_SLOPE = 1.5  # the learning rates fall to zero over the last 1 / 1.5 of the practice


class RoundRecord(TypedDict):
    """A round, as `metrics.json` holds it."""

    tries: int  # so far; a try is one tool on one task
    solved: dict[str, float]  # shares of its tasks: by "one shot", by "any try", and by each control


class Ancestor(NamedTuple):
    """A tool in the line of descent."""

    how: str
    outline: Corners


@dataclass
class Practice:
    """A model that practises on one family of tasks. After each round, `folder` has all that `resume` needs."""

    network: CompactTasMON
    family: Family
    rounds: int
    seed: int
    folder: Path
    photograph: Callable[[Sequence[Task]], np.ndarray]  # the pictures (tasks, 64, 64, 3) that the network sees
    known: Knowledge = field(default_factory=Knowledge)
    log: list[RoundRecord] = field(default_factory=list)
    archive: ToolArchive = field(default_factory=ToolArchive)
    controls: dict[str, ToolArchive] = field(default_factory=lambda: {name: ToolArchive() for name in CONTROLS})
    descent: list[Ancestor] = field(default_factory=list)
    _replay_buffers: dict[str, list[Tables]] = field(default_factory=lambda: {"new": [], "rehearsed": []})

    def next_round(self) -> None:
        """Run a round. It depends on the seed, its number and the rounds before, so a resumed practice ends alike."""
        number = len(self.log)
        random = make_rng(self.seed, "practice", number)
        task_random = make_rng(self.seed, "practice tasks", number)
        self.archive.forget_old_rounds()
        for archive in (self.archive, *self.controls.values()):
            archive.rounds.append([])

        task_sets = [_draw_tasks(self.family, task_random) for _ in range(TABLES)]
        new_tables = joined([self._try_new(tasks, random) for tasks in task_sets])
        tables = {"new": new_tables}
        if self.archive:
            families = self.known.families * REHEARSED_TABLES
            rehearsed = [self._rehearse(_draw_tasks(family, task_random), random) for family in families]
            tables["rehearsed"] = joined(rehearsed)
        for kind, latest in tables.items():
            self._replay_buffers[kind].append(latest)
        if self.archive:
            self._retrain(number, random)

        solved = _shares_solved(new_tables.reaches.numpy())
        for control in CONTROLS:
            solved[control] = self._try_without_learning(control, task_sets, make_rng(self.seed, control, number))
        self.log.append(RoundRecord(tries=(number + 1) * TABLES * TASKS * TOOLS, solved=solved))
        self._update_descent()
        self._save(number, tables)

    def resume(self) -> None:
        """Take up the state after the last round that was saved."""
        weights, notes = read_tensors(self.folder / CHECKPOINT)
        self.network.load_state_dict(weights)
        self.log = notes["log"]
        self.descent = [Ancestor(how, outline) for how, outline in notes["descent"]]
        self.archive = ToolArchive.from_json(notes["stock"])
        for number in range(len(self.log)):
            self._load_round(number)

    @torch.no_grad()
    def _try_new(self, tasks: list[Task], random: np.random.Generator) -> Tables:
        """One table on the family that is practised. The tools that work go into the archive."""
        pictures = self.photograph(tasks)
        imagined, imagined_patches = self._imagine(pictures[:_IMAGINED_TASKS], random)
        known = known_tools(_KNOWN_TOOLS, random)
        others = known + self.archive.favourites(_FAVOURITES, random)
        others += self.archive.variants(imagined + known, TOOLS - len(imagined) - len(others), random)
        reaches = _try_tools(tasks, imagined + others)
        self.archive.add(imagined + others, reaches)
        return _one_table(pictures, torch.cat([imagined_patches, render_patches(others, random)]), reaches)

    @torch.no_grad()
    def _rehearse(self, tasks: list[Task], random: np.random.Generator) -> Tables:
        """One table on a familiar family. The new tools are tried too, lest imagination there be fooled by them."""
        pictures = self.photograph(tasks)
        imagined, imagined_patches = self._imagine(pictures[:_IMAGINED_REHEARSED_TASKS], random)
        known = self.known.tools(TOOLS - len(imagined), random)
        patches = torch.cat([imagined_patches, render_patches(known, random)])
        return _one_table(pictures, patches, _try_tools(tasks, imagined + known))

    def _imagine(self, pictures: np.ndarray, random: np.random.Generator) -> tuple[list[Tool], Tensor]:
        """Tools and their patches: first each task's one-shot tool, then other proposals, then redrawn favourites."""
        starts = known_tools(len(pictures), random)
        paths = imagined_paths(self.network, pictures, starts, _CANDIDATES, random)
        latents = [*paths[-1].unbind(dim=1), paths[_MIDWAY_FRAME, :, 0]]
        parents = starts * len(latents)
        favourites = self.archive.favourites(_REDRAWN_FAVOURITES, random)
        if favourites:
            exact = encode_tools(self.network, favourites, random)
            noise = exact.new_tensor(random.standard_normal(exact.shape))
            latents.append(exact + _REDRAWING_NOISE * noise)
        return decode_tools(self.network, torch.cat(latents), parents + favourites)

    def _try_without_learning(self, control: str, task_sets: list[list[Task]], random: np.random.Generator) -> float:
        """Run a control's round, and return the share of the tasks that any of its tools solves."""
        archive = self.controls[control]
        parents = archive if CONTROLS[control] else ToolArchive()
        solved = []
        for tasks in task_sets:
            known = known_tools(_KNOWN_TOOLS, random)
            tools = known + parents.favourites(_FAVOURITES, random)
            tools += parents.variants(known, TOOLS - len(tools), random)
            reaches = _try_tools(tasks, tools)
            archive.add(tools, reaches)
            solved.append(reaches.any(axis=1))
        return float(np.mean(solved))

    def _retrain(self, number: int, random: np.random.Generator) -> None:
        favourites = self.archive.favourites(_VAE_TOOLS, random)
        known = self.known.tools(_VAE_TOOLS, random)
        new_patches = render_patches(favourites, random, SCALES).to(self.network.device)
        known_patches = render_patches(known, random, SCALES).to(self.network.device)

        round_progress = (np.arange(STEPS) + 0.5) / STEPS
        practice_progress = (number + round_progress) / self.rounds
        warm_up = np.minimum(round_progress / _WARM_UP, 1)
        decay = np.minimum(_DECAY_SLOPE * (1 - practice_progress), 1)

        # What it knew counts double, having far more to keep.
        replay_buffers = [self._replay_buffers[kind] for kind in ("new", "rehearsed", "rehearsed")]
        patch_sets = [new_patches, known_patches, known_patches]
        retrain(self.network, replay_buffers, patch_sets, warm_up * decay, random)

    def _update_descent(self) -> None:
        """Follow this round's best tool among those that descend from where the first success began."""
        related = self.archive.rounds[-1]
        if self.descent:
            founder = self.descent[0].outline
            related = [rated for rated in related if np.array_equal(rated.tool.line_of_descent()[0].corners, founder)]
        if related:
            best = max(related, key=lambda rated: rated.merit)
            self.descent = [Ancestor(tool.how, tool.corners.tolist()) for tool in best.tool.line_of_descent()]

    def _save(self, number: int, tables: dict[str, Tables]) -> None:
        tensors = {}
        for kind, latest in tables.items():
            for name, tensor in latest._asdict().items():
                tensors[f"{kind} {name}"] = tensor
        # The controls never forget, so what they find stays out of the checkpoint, which would grow with every round.
        found = {}
        for control, archive in self.controls.items():
            found[control] = [(tool.corners.tolist(), merit) for tool, merit in archive.rounds[-1]]
        write_tensors(self._round_file(number), tensors, **found)
        notes = {"log": self.log, "stock": self.archive.to_json(), "descent": self.descent}
        write_tensors(self.folder / CHECKPOINT, self.network.state_dict(), **notes)

    def _load_round(self, number: int) -> None:
        path = self._round_file(number)
        try:
            tensors, found = read_tensors(path)
        except AffordlabError as error:
            message = f"{path} is missing or damaged. Delete {self.folder / CHECKPOINT} to begin again."
            raise AffordlabError(message) from error
        for control, archive in self.controls.items():
            rated = [RatedTool(Tool(np.array(outline), control), merit) for outline, merit in found[control]]
            archive.rounds.append(rated)
        for kind, replay_buffer in self._replay_buffers.items():
            if f"{kind} tasks" in tensors:
                replay_buffer.append(Tables(*(tensors[f"{kind} {name}"] for name in Tables._fields)))

    def _round_file(self, number: int) -> Path:
        return self.folder / TRIED / f"{number}.safetensors"


def _draw_tasks(family: Family, random: np.random.Generator) -> list[Task]:
    return [family.draw(random) for _ in range(TASKS)]


def _try_tools(tasks: Sequence[Task], tools: Sequence[Tool]) -> np.ndarray:
    """The check's verdicts (tasks, tools)."""
    reaches = np.zeros((len(tasks), len(tools)), dtype=bool)
    for column, tool in enumerate(tools):
        if tool.outline is not None:
            probe = Probe(tool.outline)
            reaches[:, column] = [probe.reaches(task) for task in tasks]
    return reaches


def _shares_solved(reaches: np.ndarray) -> dict[str, float]:
    """From verdicts (tables, tasks, tools), where the one-shot tool for task i is tool i."""
    by_table = [(table.diagonal()[:_IMAGINED_TASKS].mean(), table.any(axis=1).mean()) for table in reaches]
    one_shot, any_try = np.mean(by_table, axis=0).tolist()
    return {"one shot": one_shot, "any try": any_try}


def _one_table(pictures: np.ndarray, patches: Tensor, reaches: np.ndarray) -> Tables:
    patch_bytes = (255 * patches).round().byte()
    return Tables(torch.tensor(pictures)[None], patch_bytes[None], torch.tensor(reaches)[None])

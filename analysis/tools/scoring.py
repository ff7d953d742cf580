"""One scenario's share of `tools evaluate`: a model's scores and pictures, or the controls that need no model."""

from typing import NamedTuple, TypedDict

import numpy as np
import torch
from PIL import Image

from ...core.reaching.applicability import pose_to_show
from ...core.reaching.controls import SNUG, best_constant_tool, try_tool
from ...core.reaching.outlines import from_wkt, to_wkt
from ...core.reaching.task import longest_chord
from ...core.seeds import make_rng
from ...datasets.instances import Instances
from ...learners.imagination.ascent import evenly_along, plain_ascent, random_walk
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork
from ...learners.imagination.proposals import first_that_reaches, propose, traced
from ...learners.imagination.tasmon import TasMON
from . import overlays
from .metrics import Score, chance_scores, judging_scores, overlaps, share
from .sheets import Cell, coloured, sheet

_STRIP_FRAMES = 6  # of a tool that changes
_DECOMPOSITIONS = 4  # toolkits that are pictured

Scores = dict[str, dict[str, Score]]  # by method, then by metric


class Starts(NamedTuple):
    """Where imagination begins: rows of the instances, and in each a tool's or a slot's index."""

    rows: np.ndarray
    tools: np.ndarray


class ImaginedTool(TypedDict):
    """A row of `imagined.parquet`, less its scenario and model."""

    metric: str
    row: int  # of the scenario's instances
    tool: str | None  # WKT
    passes: bool
    snug: bool


def shared_starts(truth: Instances, tasks: int) -> tuple[Starts, Starts]:
    """For Table 1: a tool of each infeasible toolkit, and the one that works in each feasible toolkit.

    No infeasible start is a claw, which would hand the model what scenario H asks it to invent.
    """
    usable = (truth.kinds != "") & (truth.kinds != "claw")
    failing = np.flatnonzero(~truth.feasible & usable.any(axis=1))[:tasks]
    working = np.flatnonzero(truth.feasible)[:tasks]
    return Starts(failing, usable[failing].argmax(axis=1)), Starts(working, truth.applicable[working].argmax(axis=1))


def control_scores(truth: Instances, tasks: int, seed: int) -> Scores:
    """Chance on all of one scenario's instances, and the best constant tool on at most `tasks` infeasible ones."""
    failing, _ = shared_starts(truth, tasks)
    infeasible = truth[failing.rows]
    constant = {}
    if len(infeasible):
        shortest = np.array([longest_chord(from_wkt(text)) for text in infeasible.shortest])
        for metric, slack in (("TI-Infeasible", np.inf), ("snug", SNUG)):
            random = make_rng(seed, "constant tool")
            solved = best_constant_tool(truth.scenario[0], list(infeasible.geometry), slack * shortest, random)
            constant[metric] = share(solved)
    return {"chance": chance_scores(truth), "best constant tool": constant}


class Trial:
    """A model on one scenario. In `scores`, methods are named by what follows the model's name; its own is "".

    Args:
        network: the model.
        truth: the scenario's instances. The model judges them all.
        tasks: at most how many infeasible instances it imagines for, and how many feasible ones.
        seed: of imagination and the random walk.
    """

    def __init__(self, network: ToolNetwork, truth: Instances, tasks: int, seed: int) -> None:
        self.network = network
        self.truth = truth
        self.seed = seed
        self.judgement = judge(network, truth.tasks, truth.toolkits)
        self.starts = self._starting_slots(tasks)
        self.scores: Scores = {"": judging_scores(truth, self.judgement.slots, self.judgement.utility)}
        self.imagined: list[ImaginedTool] = []
        self.moves: list[list[float]] = []  # of the latents, from each infeasible start
        self.strip: Image.Image | None = None

    def imagine(self, candidates: int) -> None:
        """Score the model's own imagination: its one shot and, if there are more `candidates`, the check's pick."""
        rows, slots, indices = self._distinct_starts()
        origins = self.judgement.tools.select(rows, slots)
        paths = propose(self.network, self.judgement.tasks[rows], origins.latents, self.seed, candidates)
        by_candidate = [traced(self.network, ends, origins) for ends in paths[-1].unbind(dim=1)]
        one_shot = by_candidate[0]

        def best_for(start: int) -> np.ndarray | None:
            options = [outlines[start] for outlines in by_candidate]
            row = int(rows[start])
            return options[first_that_reaches(self.truth.geometry[row], options)]

        for metric, starts in indices.items():
            self._score("", metric, [one_shot[start] for start in starts])
            if candidates > 1:
                self._score(f"best of {candidates}", metric, [best_for(start) for start in starts])
        failing = indices["TI-Infeasible"]
        self.moves = (paths[-1, failing, 0] - paths[0, failing, 0]).tolist()
        if len(failing) > 1:
            self._score("swapped", "TI-Infeasible", [one_shot[start] for start in np.roll(failing, 1)])
        if len(failing):
            self.strip = self._film(paths[:, failing[0], 0])

    def compare(self, with_walk: bool) -> None:
        """Score the other ways of moving a tool's latents, for Table 1."""
        failing = self.starts["TI-Infeasible"]
        rows, slots = np.hstack([failing, self.starts["TI-Feasible"]])
        tasks = self.judgement.tasks[rows]
        origins = self.judgement.tools.select(rows, slots)
        ends = {"unchanged": origins.latents}
        if not isinstance(self.network, TasMON):
            ends["plain ascent"] = plain_ascent(self.network, tasks, origins.latents)[-1]
        if with_walk:
            ends["random walk"] = random_walk(self.network, tasks, origins.latents, make_rng(self.seed, "walk"))[-1]
        for method, latents in ends.items():
            outlines = traced(self.network, latents, origins)
            self._score(method, "TI-Infeasible", outlines[: len(failing.rows)])
            self._score(method, "TI-Feasible", outlines[len(failing.rows) :])

    def decompositions(self) -> Image.Image:
        """A strip of the first toolkits, each beside the slots that its pixels went to."""
        cells: list[Cell] = []
        for row in range(min(_DECOMPOSITIONS, len(self.truth))):
            cells.append((f"toolkit in {self.truth.scenario[row]}", self.truth.toolkits[row]))
            cells.append(("slots", coloured(self.judgement.slots[row])))
        return sheet([cells])

    def _starting_slots(self, tasks: int) -> dict[str, Starts]:
        """For each metric. Table 1 starts from the slots nearest to true tools, and TI from the model's own choice."""
        slot_of_tool = overlaps(self.truth.masks, self.judgement.slots).argmax(axis=2)
        failing, working = shared_starts(self.truth, tasks)
        feasible = self.truth.feasible
        rows = np.concatenate([np.flatnonzero(~feasible)[:tasks], np.flatnonzero(feasible)[:tasks]])
        return {
            "TI-Infeasible": Starts(failing.rows, slot_of_tool[failing.rows, failing.tools]),
            "TI-Feasible": Starts(working.rows, slot_of_tool[working.rows, working.tools]),
            "TI": Starts(rows, self.judgement.utility[rows].argmax(axis=1)),
        }

    def _distinct_starts(self) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The rows and slots of all starts, each once, and where each metric's starts are among those."""
        (rows, slots), inverse = np.unique(np.hstack(list(self.starts.values())), axis=1, return_inverse=True)
        ends = np.cumsum([len(starts.rows) for starts in self.starts.values()])
        return rows, slots, dict(zip(self.starts, np.split(inverse, ends[:-1]), strict=True))

    def _score(self, method: str, metric: str, outlines: list[np.ndarray | None]) -> None:
        rows: list[int] = self.starts[metric].rows.tolist()
        if not rows:
            return
        all_passes = []
        all_snug = []
        for row, outline in zip(rows, outlines, strict=True):
            shortest = longest_chord(from_wkt(self.truth.shortest[row]))
            passes, snug = try_tool(outline, self.truth.geometry[row], shortest)
            all_passes.append(passes)
            all_snug.append(snug)
            if method == "":
                text = None if outline is None else to_wkt(outline)
                self.imagined.append(ImaginedTool(metric=metric, row=row, tool=text, passes=passes, snug=snug))
        scores = self.scores.setdefault(method, {})
        scores[metric] = share(np.array(all_passes))
        if metric == "TI-Infeasible":
            scores["snug"] = share(np.array(all_snug))

    def _film(self, path: torch.Tensor) -> Image.Image:
        """A strip of the first infeasible start, as it changes along its path (frames, 16)."""
        starts = self.starts["TI-Infeasible"]
        row = int(starts.rows[0])
        origins = self.judgement.tools.select(np.full(_STRIP_FRAMES, row), np.full(_STRIP_FRAMES, starts.tools[0]))
        outlines = traced(self.network, evenly_along(path, _STRIP_FRAMES), origins)
        pose, works = (None, False) if outlines[-1] is None else pose_to_show(self.truth.geometry[row], outlines[-1])
        task = self.truth.tasks[row]
        frames = overlays.changing(task, outlines, pose, works, zoom=2)
        cells: list[Cell] = [(f"task of {self.truth.scenario[row]}", task), ("toolkit", self.truth.toolkits[row])]
        cells.append(("start", frames[0]))
        cells += [("", frame) for frame in frames[1:-1]]
        cells.append(("reaches" if works else "fails", frames[-1]))
        return sheet([cells])

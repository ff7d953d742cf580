"""One scenario's share of `tools evaluate`: a model's scores and pictures, or the controls that need no model."""

from typing import Any, NamedTuple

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
from .metrics import MATCHING_IOU, Score, chance_scores, judging_scores, overlaps, share
from .sheets import Cell, coloured, sheet

_FRAMES, _DECOMPOSITIONS = 6, 4
_GLANCED_AT = 64

Scores = dict[str, dict[str, Score]]  # by method, then by metric


class Starts(NamedTuple):
    """Where imagination begins: rows of the instances, and in each a tool's or a slot's index."""

    rows: np.ndarray
    tools: np.ndarray


def shared_starts(truth: Instances, tasks: int) -> tuple[Starts, Starts]:
    """For Table 1: a tool of each infeasible toolkit, and the one that works in each feasible toolkit.

    No infeasible start is a claw, which would hand the model what scenario H asks it to invent.
    """
    usable = (truth.kinds != "") & (truth.kinds != "claw")
    failing = np.flatnonzero(~truth.feasible & usable.any(axis=1))[:tasks]
    working = np.flatnonzero(truth.feasible)[:tasks]
    return Starts(failing, usable[failing].argmax(axis=1)), Starts(working, truth.applicable[working].argmax(axis=1))


def control_scores(truth: Instances, tasks: int, seed: int) -> Scores:
    own, constant = truth[shared_starts(truth, tasks)[0].rows], {}
    shortest = np.array([longest_chord(from_wkt(text)) for text in own.shortest])
    for metric, slack in (("TI-Infeasible", np.inf), ("snug", SNUG)) if len(own) else ():
        random = make_rng(seed, "constant tool")
        constant[metric] = share(best_constant_tool(truth.scenario[0], list(own.geometry), slack * shortest, random))
    return {"chance": chance_scores(truth), "best constant tool": constant}


class Trial:
    """A model on one scenario. Methods are named by what follows the model's name; its own is ""."""

    def __init__(self, network: ToolNetwork, truth: Instances, tasks: int, seed: int) -> None:
        self.network, self.truth, self.seed = network, truth, seed
        self.seen = judge(network, truth.tasks, truth.toolkits)
        slot_of = overlaps(truth.masks, self.seen.slots).argmax(axis=2)
        failing, working = (Starts(rows, slot_of[rows, tools]) for rows, tools in shared_starts(truth, tasks))
        rows = np.concatenate([np.flatnonzero(truth.feasible == wanted)[:tasks] for wanted in (False, True)])
        chosen = Starts(rows, self.seen.utility[rows].argmax(axis=1))
        self.starts = {"TI-Infeasible": failing, "TI-Feasible": working, "TI": chosen}
        self.scores: Scores = {"": judging_scores(truth, self.seen.slots, self.seen.utility)}
        self.imagined: list[dict[str, Any]] = []
        self.moves: list[list[float]] = []  # of the latents, from each infeasible start
        self.strip: Image.Image | None = None

    def imagine(self, candidates: int) -> None:
        """The model's own imagination. A start that Tables 1 and 2 share is imagined from once."""
        pairs, inverse = np.unique(np.hstack(list(self.starts.values())), axis=1, return_inverse=True)
        rows, origins = pairs[0], self.seen.tools.select(*pairs)
        paths = propose(self.network, self.seen.tasks[rows], origins.latents, self.seed, candidates)
        outlines = [traced(self.network, paths[-1, :, each], origins) for each in range(paths.shape[2])]
        ends = np.cumsum([len(starts.rows) for starts in self.starts.values()])
        for metric, part in zip(self.starts, np.split(inverse, ends[:-1]), strict=True):
            self._score("", metric, [outlines[0][index] for index in part])
            if len(outlines) > 1:
                options = [[each[index] for each in outlines] for index in part]
                picks = map(first_that_reaches, self.truth.geometry[rows[part]], options)
                self._score(f"best of {candidates}", metric, [own[i] for own, i in zip(options, picks, strict=True)])
        failing = inverse[: ends[0]]
        self.moves = (paths[-1, failing, 0] - paths[0, failing, 0]).tolist()
        if len(failing) > 1:
            self._score("swapped", "TI-Infeasible", [outlines[0][index] for index in np.roll(failing, 1)])
        if len(failing):
            self.strip = self._film(paths[:, failing[0], 0])

    def compare(self, with_walk: bool) -> None:
        """Table 1 for the other ways of moving a tool's latents."""
        failing, working = self.starts["TI-Infeasible"], self.starts["TI-Feasible"]
        rows, slots = np.hstack([failing, working])
        tasks, origins = self.seen.tasks[rows], self.seen.tools.select(rows, slots)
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
        shown = range(min(_DECOMPOSITIONS, len(self.truth)))
        caption, slots = f"toolkit in {self.truth.scenario[0]}", coloured(self.seen.slots[: len(shown)])
        return sheet([[cell for row in shown for cell in ((caption, self.truth.toolkits[row]), ("slots", slots[row]))]])

    def _score(self, method: str, metric: str, outlines: list[np.ndarray | None]) -> None:
        results = []
        rows: list[int] = self.starts[metric].rows.tolist()
        for row, outline in zip(rows, outlines, strict=True):
            passes, snug = try_tool(
                outline, self.truth.geometry[row], longest_chord(from_wkt(self.truth.shortest[row]))
            )
            results.append((passes, snug))
            if method == "":
                text = None if outline is None else to_wkt(outline)
                self.imagined.append({"metric": metric, "row": row, "tool": text, "passes": passes, "snug": snug})
        if results:
            passing, snug_ones = np.transpose(results)
            own = self.scores.setdefault(method, {})
            own |= {metric: share(passing)} | ({"snug": share(snug_ones)} if metric == "TI-Infeasible" else {})

    def _film(self, path: torch.Tensor) -> Image.Image:
        row, slot = (int(values[0]) for values in self.starts["TI-Infeasible"])
        origins = self.seen.tools.select(np.full(_FRAMES, row), np.full(_FRAMES, slot))
        outlines, task = traced(self.network, evenly_along(path, _FRAMES), origins), self.truth.tasks[row]
        pose, works = (None, False) if outlines[-1] is None else pose_to_show(self.truth.geometry[row], outlines[-1])
        captions = ["start", *[""] * (_FRAMES - 2), "reaches" if works else "fails"]
        cells: list[Cell] = [(f"task of {self.truth.scenario[row]}", task), ("toolkit", self.truth.toolkits[row])]
        return sheet([cells + list(zip(captions, overlays.changing(task, outlines, pose, works, zoom=2), strict=True))])


def validation_scores(scenarios: list[Instances], network: ToolNetwork, chooses: bool) -> dict[str, float]:
    """In per cent. Unless the score `chooses` a checkpoint, a few instances of each scenario serve."""
    scores = []
    for whole in scenarios:
        own = whole if chooses else whole[:_GLANCED_AT]
        judgement = judge(network, own.tasks, own.toolkits)
        matched = overlaps(own.masks, judgement.slots).max(axis=2)[own.kinds != ""] >= MATCHING_IOU
        scores.append(judging_scores(own, judgement.slots, judgement.utility) | {"matched": share(matched)})
    names = list(scores[0]) if chooses else ["TD", "TD-foreground", "matched"]
    return {name: float(np.mean([own[name].value for own in scores])) for name in names}

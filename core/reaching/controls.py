"""What keeps a success rate honest, since one long thin hook passes nearly every task."""

from collections.abc import Iterable, Sequence

import numpy as np

from .applicability import Probe
from .catalogue import draw_tool, kinds_in
from .task import Task, longest_chord

SNUG = 1.15  # times the longest chord of the shortest applicable tool among a task's 50
CATALOGUE = 1000


def try_tool(outline: np.ndarray | None, task: Task, shortest: float) -> tuple[bool, bool]:
    """Whether a tool passes, and whether it is snug too."""
    if outline is None or not Probe(outline).reaches(task):
        return False, False
    return True, longest_chord(outline) <= SNUG * shortest


def best_constant_tool(
    scenario: str, tasks: Sequence[Task], allowed: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Which tasks the catalogue's best single tool solves, within each task's `allowed` chord.

    It is chosen in hindsight on these very tasks, which favours it.
    """
    kinds = kinds_in(scenario)
    outlines = (draw_tool(kinds[number % len(kinds)], random) for number in range(CATALOGUE))
    _, solved = best_of(outlines, tasks, allowed)
    return solved


def best_of(
    outlines: Iterable[np.ndarray], tasks: Sequence[Task], allowed: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """The one that solves the most tasks within their `allowed` chords, if any solves one; and which those are."""
    winner = None
    best = np.zeros(len(tasks), dtype=bool)
    failures = np.zeros(len(tasks))
    for outline in outlines:
        probe = Probe(outline)
        solved = longest_chord(outline) <= allowed
        lead = int(solved.sum() - best.sum())
        # The hardest tasks come first, so that most tools are out after a few.
        for row in np.argsort(-failures):
            if lead <= 0:
                break
            if solved[row] and not probe.reaches(tasks[row]):
                solved[row] = False
                lead -= 1
                failures[row] += 1
        if lead > 0:
            winner = outline
            best = solved
    return winner, best

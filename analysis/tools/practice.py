"""The report on a tool model's practice."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...core.reaching.task import Placement
from ...learners.imagination.practice.rounds import CONTROLS, RoundRecord
from ..plots import COLOURS, panels
from ..report import Section
from .overlays import changing
from .tables import practice_table

_COLUMNS = 8  # of a grid of small pictures
_ROOM = 1.05  # a panel's side over the largest tool's

Shown = tuple[np.ndarray, np.ndarray, Placement, bool]  # a task's picture, a tool, its pose, and whether it reaches


def practice_sections(
    practice: Mapping[str, Any], descent: Sequence[tuple[str, np.ndarray]], shown: Sequence[Shown]
) -> list[Section]:
    """The sections of a practice's report.

    Args:
        practice: the "tasks", "scores" and "rounds" that `metrics.json` holds under "practice".
        descent: how each tool in the line of descent came about, and its outline in metres.
        shown: the imagined tools to picture.
    """
    sections = [
        Section(
            "On test tasks",
            "The model starts from a stick or a hook, and has one shot, without the check, by the same search before "
            "and after practice. The controls make the same edits and as many tries, and retrain nothing. One edits "
            "sticks and hooks alone; the other goes on from the tools that worked, as practice does. Each one's best "
            "single tool is chosen in hindsight, for each score.",
            [practice_table(practice)],
            [("imagined", _imagined(shown))] if shown else [],
        ),
        Section(
            "Success against tries",
            "Each round's fresh practice tasks, before it learns from them. A try is one tool on one task. These "
            "shots have only as many starts as the model took before it practised.",
            plots=[("success_by_tries", _success(practice["rounds"]))],
        ),
    ]
    if descent:
        text = "From the tool with which the first success began, to the best that descends from it."
        sections.append(Section("The line of descent", text, plots=[("descent", _descent(descent))]))
    return sections


def _success(rounds: Sequence[RoundRecord]) -> Figure:
    figure, (panel,) = panels(1, width=6)
    tries = [record["tries"] / 1000 for record in rounds]
    for number, name in enumerate(rounds[0]["solved"]):
        solved = [100 * record["solved"][name] for record in rounds]
        if name in CONTROLS:
            panel.plot(tries, solved, "--", color=COLOURS[number], label=f"control, any try: {name}")
        else:
            panel.plot(tries, solved, "o-", ms=3, color=COLOURS[number], label=f"practice: {name}")
    panel.set(xlabel="tries, thousands", ylabel="tasks solved, %", ylim=(-2, 102), xlim=(0, None))
    panel.legend(frameon=False)
    return figure


def _descent(descent: Sequence[tuple[str, np.ndarray]]) -> Figure:
    figure, axes = _grid(len(descent))
    half = _ROOM * max(np.ptp(outline, axis=0).max() for _, outline in descent) / 2
    for panel, (how, outline) in zip(axes, descent, strict=False):
        centred = outline - (outline.min(axis=0) + outline.max(axis=0)) / 2
        panel.fill(centred[:, 0], centred[:, 1], color=COLOURS[0])
        panel.set(xlim=(-half, half), ylim=(-half, half), aspect="equal")
        panel.set_title(how, size=9)
    return figure


def _imagined(shown: Sequence[Shown]) -> Figure:
    figure, axes = _grid(len(shown))
    for panel, (picture, outline, pose, works) in zip(axes, shown, strict=False):
        panel.imshow(changing(picture, [outline], pose, works, zoom=4)[0], interpolation="none")
        panel.set_title("reaches" if works else "fails", size=9)
    return figure


def _grid(count: int) -> tuple[Figure, list[Any]]:
    figure, axes = panels(min(count, _COLUMNS), math.ceil(count / _COLUMNS), width=1.3, height=1.5)
    for panel in axes:
        panel.set_axis_off()
    return figure, axes

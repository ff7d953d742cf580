"""Which tool to hand over: the kit's own, else an imagined one, else one from a plain search. The check decides."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...core.reaching import Task
from ...sim.reaching.applicability import Probe
from ...sim.reaching.outlines import as_written
from ...sim.reaching.search import searched_tools

_ROOM = 0.002  # metres; PyBullet pads a tool by 1 mm, and a picture's edges are as uncertain

Source = Literal["toolkit", "imagination", "search"]


class Choice(NamedTuple):
    found_by: Source
    number: int  # its place among the tools of that source
    outline: np.ndarray  # (corners, 2), metres


def choose_tool(task: Task, kit: Sequence[np.ndarray], imagined: Sequence[np.ndarray | None]) -> Choice | None:
    """A tool that passes the check, from the first source that has one; or None.

    Args:
        task: what the tool is for.
        kit: the outlines of the toolkit's tools, the preferred first.
        imagined: the model's proposals, likewise. None stands for one of which nothing could be made.
    """
    return (
        _first_that_passes(task, "toolkit", kit)
        or _first_that_passes(task, "imagination", imagined)
        or _first_that_passes(task, "search", searched_tools(task))
    )


def _first_that_passes(task: Task, source: Source, outlines: Iterable[np.ndarray | None]) -> Choice | None:
    """The first that passes with room to spare, or failing that the first that passes at all."""
    tight = None
    for number, outline in enumerate(outlines):
        if outline is None:
            continue
        choice = Choice(source, number, as_written(outline))
        probe = Probe(choice.outline)
        if probe.reaches(task):
            if probe.reaches(task, margin=_ROOM):
                return choice
            tight = tight or choice
    return tight

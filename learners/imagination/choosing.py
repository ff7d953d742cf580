"""Which tool to hand over: the kit's own, else an imagined one, else one from a plain search. The check decides."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...core.reaching.applicability import Probe
from ...core.reaching.outlines import as_written
from ...core.reaching.search import searched_tools
from ...core.reaching.task import Task, confined_to_picture

_ROOM = 0.002  # metres; PyBullet pads a tool by 1 mm

Source = Literal["toolkit", "imagination", "search"]


class Choice(NamedTuple):
    """A tool to hand over, and where it came from."""

    found_by: Source
    number: int  # its place among the tools of that source
    outline: np.ndarray  # (corners, 2), metres


def choose_tool(
    task: Task, kit: Sequence[np.ndarray], imagined: Sequence[np.ndarray | None], uncertainty: float = 0.0
) -> Choice | None:
    """A tool that passes the check without leaving the picture, from the first source that has one; or None.

    Args:
        task: what the tool is for.
        kit: the outlines of the toolkit's tools, the preferred first.
        imagined: the model's proposals, likewise. None stands for one of which nothing could be made.
        uncertainty: how far the obstacles' edges may be out, in metres. A tool with less room than that may fail the
            true task, so it is a last resort.
    """
    sources: dict[Source, Iterable[np.ndarray | None]] = {
        "toolkit": kit,
        "imagination": imagined,
        "search": searched_tools(task),
    }
    confined = confined_to_picture(task)
    last_resort = None
    for source, outlines in sources.items():
        choice = _first_that_passes(confined, source, outlines, max(_ROOM, uncertainty))
        if choice is not None and Probe(choice.outline).reaches(confined, margin=uncertainty):
            return choice
        last_resort = last_resort or choice
    return last_resort


def _first_that_passes(task: Task, source: Source, outlines: Iterable[np.ndarray | None], room: float) -> Choice | None:
    """The first that passes with `room` metres to spare, or failing that the first that passes at all."""
    tight = None
    for number, outline in enumerate(outlines):
        if outline is None:
            continue
        choice = Choice(source, number, as_written(outline))
        probe = Probe(choice.outline)
        if probe.reaches(task):
            if probe.reaches(task, margin=room):
                return choice
            tight = tight or choice
    return tight

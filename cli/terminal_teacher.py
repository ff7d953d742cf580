"""A person at the terminal, as the teacher of the interactive drive."""

import sys
from pathlib import Path

import numpy as np

from ..analysis.animation import sketch
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.objects.batches import separation
from ..core.pose import place
from ..datasets.folder import write_atomically
from ..learners.drives.user_code import Teacher

_ANSWERS = {"+": 1.0, "y": 1.0, "yes": 1.0, "-": -1.0, "n": -1.0, "no": -1.0, "": 0.0, "0": 0.0}
_COLUMNS = 56  # a character is about twice as high as it is wide
_ROWS = 20


def terminal_teacher(drive: str, film: Path) -> Teacher:
    if not sys.stdin.isatty():
        raise AffordlabError(
            f"The drive {drive} needs a teacher, and there is no terminal to ask. "
            "Run it in a terminal, or call affordlab.explore with teacher=a_function."
        )

    def teach(episode: Episodes) -> float:
        write_atomically(film, sketch(episode, None, (400, 300)))
        print(f"\n{top_view(episode)}\n{_in_words(episode)} Film: {film}")
        while True:
            try:
                answer = input("Reward (+), punish (-), neither (Enter), or quit (q)? ").strip().lower()
            except EOFError:
                answer = "q"
            if answer == "q":
                raise KeyboardInterrupt
            if answer in _ANSWERS:
                return _ANSWERS[answer]

    return teach


def top_view(episode: Episodes) -> str:
    """The object before and after, and the finger's line, in characters."""
    assert episode.shapes is not None and episode.tip is not None
    ends = episode.shapes.each[0].edges
    edges = np.linspace(ends[:, 0], ends[:, 1], 40).reshape(-1, 3)
    start = episode.tip[0, 0]
    end = episode.tip[0, -1]
    layers = {
        ".": place(episode.pose[0, 0], edges),
        "#": place(episode.pose[0, -1], edges),
        "*": np.linspace(start, end, 60),
        "S": start[None],
    }
    points = np.concatenate(list(layers.values()))[:, :2]
    left_top = np.array([points[:, 0].min(), points[:, 1].max()])
    cell = max(*np.ptp(points, axis=0) / [_COLUMNS - 1, 2 * (_ROWS - 1)], 0.006) * np.array([1, -2])
    canvas = np.full((_ROWS, _COLUMNS), " ")
    for character, layer in layers.items():
        columns, rows = np.round((layer[:, :2] - left_top) / cell).astype(int).T
        canvas[rows, columns] = character
    picture = "\n".join("".join(row).rstrip() for row in canvas).rstrip()
    return f"{picture}\nFrom above: the object before (.) and after (#), and the finger's line (*) from S."


def _in_words(episode: Episodes) -> str:
    assert episode.shapes is not None and episode.command is not None and episode.outcome is not None
    first = episode.pose[:, :1]
    last = episode.pose[:, -1:]
    _, angle = separation(episode.shapes, first, last)
    return (
        f"Push {episode.ids[0]}, {1000 * episode.command[0, 2]:.0f} mm high: a {episode.outcome[0]}. "
        f"The object moved {1000 * episode.shapes.distance(first, last).item():.0f} mm and turned "
        f"{np.degrees(angle.item()):.0f}°."
    )

"""A task from either kind of file that a user may give."""

from pathlib import Path

from ..core.reaching.task import Task
from ..core.reaching.task_file import read_task
from ..core.reaching.task_picture import task_in
from .pictures import read_picture

_PICTURE_UNCERTAINTY = 0.003  # metres; a third of a pixel, in the smallest picture


def read_task_or_picture(path: Path) -> Task:
    """A file is TOML if its name ends in .toml, and else a picture."""
    if _is_toml(path):
        return read_task(path)
    return task_in(read_picture(path, is_task=True), str(path))


def edge_uncertainty(path: Path) -> float:
    """How far the edges of the obstacles that were read from a file may be out, in metres."""
    return 0.0 if _is_toml(path) else _PICTURE_UNCERTAINTY


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"

"""A task from either kind of file that a user may give."""

from pathlib import Path

from ...core.reaching import Task
from ...datasets.pictures import read_picture
from ...sim.reaching.task_file import read_task
from ...sim.reaching.task_picture import task_in


def read_task_or_picture(path: Path) -> Task:
    """A file is TOML if its name ends in .toml, and else a picture."""
    if path.suffix.lower() == ".toml":
        return read_task(path)
    return task_in(read_picture(path, allow_black_ink=False), str(path))

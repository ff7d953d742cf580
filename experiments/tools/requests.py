"""The files given to `tools imagine`, read into tasks and toolkits."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import AffordlabError, require_range
from ...core.reaching.task import Task
from ...core.reaching.task_file import write_task
from ...datasets.folder import METRICS, RUN
from ...datasets.task_input import read_task_or_picture
from ...learners.imagination.storage import load_shipped
from ...learners.imagination.toolkit_file import read_toolkit
from ...sim.reaching.photographs import photograph_task, with_thin_walls_widened
from ...sim.studio import Studio

MOST_TASKS = 10_000
_RESERVED_NAMES = (RUN.file, METRICS, "report.html", "figures")


class Request(NamedTuple):
    """A task and its toolkit, as they were read."""

    source: Path
    task: Task
    picture: np.ndarray  # (64, 64, 3): the task, drawn afresh, so that the model sees none of a file's noise
    toolkit: np.ndarray  # (64, 64, 3)
    kit: list[np.ndarray]  # the toolkit's tools as outlines in metres, the shortest first

    @property
    def fingerprint(self) -> str:
        """Tells whether a stored result is of the same task and toolkit."""
        return hashlib.sha256(write_task(self.task).encode() + self.toolkit.tobytes()).hexdigest()[:16]


def read_requests(tasks: Sequence[Path], toolkits: Sequence[Path]) -> tuple[list[Request], list[str]]:
    """Those that can be read, and what is wrong with the others."""
    require_range("The number of --task files", len(tasks), 1, MOST_TASKS)
    if len(toolkits) not in (1, len(tasks)):
        raise AffordlabError(
            f"There are {len(tasks)} tasks and {len(toolkits)} toolkits. Give one for each, or one for all."
        )
    if len(toolkits) == 1:
        toolkits = [toolkits[0]] * len(tasks)
    stems = Counter(path.stem.casefold() for path in tasks)  # some file systems ignore case
    network = load_shipped()
    toolkit_in = cache(lambda path: read_toolkit(path, network))
    requests = []
    faults = []
    with Studio() as world:
        for path, toolkit in zip(tasks, toolkits, strict=True):
            try:
                _require_usable_stem(path, stems)
                task = read_task_or_picture(path)
                picture = photograph_task(world, with_thin_walls_widened(task))
                requests.append(Request(path, task, picture, *toolkit_in(toolkit)))
            except AffordlabError as error:
                faults.append(str(error))
            except OSError as error:
                faults.append(f"{error.filename}: {error.strerror}. Check the path.")
    return requests, list(dict.fromkeys(faults))


def _require_usable_stem(path: Path, stems: Counter[str]) -> None:
    if stems[path.stem.casefold()] > 1:
        raise AffordlabError(f"{path} shares the stem '{path.stem}' with another task. Rename one of them.")
    if path.stem.casefold() in _RESERVED_NAMES or path.stem.startswith("."):
        raise AffordlabError(f"{path} has the stem '{path.stem}', which cannot name its folder. Rename it.")

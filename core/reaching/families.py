"""A family of tasks: one of the scenarios, or a user's own, as a task's TOML with ranges in place of numbers."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AffordlabError
from ..toml_files import numbers, read_entries
from .scenarios import draw_task
from .task import SCENARIOS, VIEW, Task
from .task_file import checked_task, listed_obstacles, require_in_picture

_EXAMPLE = (
    "such as target = [0, [0.2, 0.3]], obstacles = [[[-0.1, -0.05], 0.1, 0.1, 0.15]] and shift = [[-0.1, 0.1], 0]"
)
_UNSUPPORTED: dict[str, str] = dict.fromkeys(
    ("polygons", "circles"), "A family to practise on takes boxes only, as obstacles."
)
_TRIAL_DRAWS, _FEWEST_TASKS = 400, 20


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str

    @property
    def identity(self) -> Any:
        return self.name

    def draw(self, random: np.random.Generator) -> Task:
        return draw_task(self.name, random)


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each array's last axis holds the least and the most, in metres."""

    path: Path
    target: np.ndarray
    obstacles: np.ndarray
    shift: np.ndarray

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def identity(self) -> Any:
        return {name: getattr(self, name).round(9).tolist() for name in ("target", "obstacles", "shift")}

    def draw(self, random: np.random.Generator) -> Task:
        """Half the tasks are mirrored. One that is no task, as when the target lies in an obstacle, is drawn again."""
        while True:
            with suppress(AffordlabError):
                return self._attempt(random)

    def require_drawable(self) -> None:
        if not any(np.ptp(each, axis=-1).any() for each in (self.target, self.obstacles, self.shift)):
            raise AffordlabError(
                f"{self.path} has no range, so the test would repeat the task of practice. Write some, {_EXAMPLE}."
            )
        if self.shift.any() and not np.ptp(self.shift, axis=-1).any():
            raise AffordlabError(f"{self.path}: shift is a fixed [x, y]. For a range in x, write [[least, most], 0].")
        for farthest in (self.target + self.shift).T:
            require_in_picture(farthest, f"{self.path}: with any shift, the target may be")
        random, problems = np.random.default_rng(0), Counter[str]()
        for _ in range(_TRIAL_DRAWS):
            try:
                self._attempt(random)
            except AffordlabError as error:
                problems[str(error)] += 1
        if (tasks := _TRIAL_DRAWS - problems.total()) < _FEWEST_TASKS:
            raise AffordlabError(
                f"Only {tasks} of {_TRIAL_DRAWS} draws are tasks. Most often, in {problems.most_common(1)[0][0]}"
            )

    def _attempt(self, random: np.random.Generator) -> Task:
        target, corners, shift = (
            random.uniform(a[..., 0], a[..., 1]) for a in (self.target, self.obstacles, self.shift)
        )
        # A wall that meets the picture's edge stays there.
        at_edge = np.abs(corners - np.tile(np.add(VIEW[:2], VIEW[2:]) / 2, 2)) >= (VIEW[2] - VIEW[0]) / 2 - 1e-9
        side = np.array([random.choice([-1, 1]), 1])
        corners = np.tile(side, 2) * (corners + np.tile(shift, 2) * ~at_edge)
        return checked_task(Task(side * (target + shift), corners), str(self.path), edge_gap=0)


Family = Scenario | Ranges


def family_from(identity: Any) -> Family:
    if isinstance(identity, str):
        return Scenario(identity)
    return Ranges(
        Path(), np.array(identity["target"]), np.reshape(identity["obstacles"], (-1, 4, 2)), np.array(identity["shift"])
    )


def find_family(scenario: str | Path) -> Family:
    if str(scenario).upper() in SCENARIOS:
        return Scenario(str(scenario).upper())
    if not (path := Path(scenario)).is_file():
        raise AffordlabError(f"--scenario is {scenario}, but must be one of A to H, or a TOML file that exists.")
    entries, per_metre = read_entries(path, ("target",), ("obstacles", "shift"), _EXAMPLE, _UNSUPPORTED)
    listed = listed_obstacles(entries, "obstacles", path, _EXAMPLE)
    boxes = [_ranges(box, "x0, y0, x1, y1", f"{path}: obstacle {n}") for n, box in enumerate(listed, start=1)]
    target, shift = (_ranges(entries.get(name, [0, 0]), "x, y", f"{path}: {name}") for name in ("target", "shift"))
    family = Ranges(path, target / per_metre, np.reshape(boxes, (-1, 4, 2)) / per_metre, shift / per_metre)
    family.require_drawable()
    return family


def _ranges(listed: Any, names: str, what: str) -> np.ndarray:
    if not isinstance(listed, list) or len(listed) != len(names.split(", ")):
        raise AffordlabError(f"{what} is {str(listed)[:80]}, but must be [{names}], each a number or a range.")
    ranges = []
    for name, value in zip(names.split(", "), listed, strict=True):
        ranges.append(
            numbers([value] * 2 if isinstance(value, int | float) else value, "least, most", f"{what}'s {name}")
        )
        if ranges[-1][0] > ranges[-1][1]:
            raise AffordlabError(f"{what}'s {name} is the empty range {value}. Write the least first.")
    return np.array(ranges)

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
from .task import LEFT, RIGHT, SCENARIOS, VIEW, Task
from .task_file import checked_task, listed_obstacles, require_in_picture

_EXAMPLE = (
    "such as target = [0, [0.2, 0.3]], obstacles = [[[-0.1, -0.05], 0.1, 0.1, 0.15]] and shift = [[-0.1, 0.1], 0]"
)
_UNSUPPORTED: dict[str, str] = dict.fromkeys(
    ("polygons", "circles"), "A family to practise on takes boxes only, as obstacles."
)
_TRIAL_DRAWS = 400
_FEWEST_TASKS = 20  # among the trial draws
_ROUNDING = 1e-9  # metres


@dataclass(frozen=True, eq=False)
class Scenario:
    """One of the scenarios A to H."""

    name: str

    @property
    def identity(self) -> Any:
        """What a run stores, and `family_from` reads."""
        return self.name

    def draw(self, random: np.random.Generator) -> Task:
        return draw_task(self.name, random)


@dataclass(frozen=True, eq=False)
class Ranges:
    """A user's family. Each array's last axis holds the least and the most, in metres.

    Attributes:
        path: the file that it was read from.
        target: (2, 2), x and y.
        obstacles: (boxes, 4, 2), each x0, y0, x1, y1.
        shift: (2, 2), x and y, by which the target and the obstacles move together.
    """

    path: Path
    target: np.ndarray
    obstacles: np.ndarray
    shift: np.ndarray

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def identity(self) -> Any:
        """What a run stores, and `family_from` reads."""
        return {name: getattr(self, name).round(9).tolist() for name in ("target", "obstacles", "shift")}

    def draw(self, random: np.random.Generator) -> Task:
        """Half the tasks are mirrored. One that is no task, as when the target lies in an obstacle, is drawn again."""
        while True:
            with suppress(AffordlabError):
                return self._attempt(random)

    def require_drawable(self) -> None:
        """Refuse ranges that give only one task, or hardly ever a valid one."""
        if not any(np.ptp(ranges, axis=-1).any() for ranges in (self.target, self.obstacles, self.shift)):
            raise AffordlabError(
                f"{self.path} has no range, so the test would repeat the task of practice. Write some, {_EXAMPLE}."
            )
        if self.shift.any() and not np.ptp(self.shift, axis=-1).any():
            raise AffordlabError(f"{self.path}: shift is a fixed [x, y]. For a range in x, write [[least, most], 0].")
        for farthest in (self.target + self.shift).T:
            require_in_picture(farthest, f"{self.path}: with any shift, the target may be")
        random = np.random.default_rng(0)
        problems = Counter[str]()
        for _ in range(_TRIAL_DRAWS):
            try:
                self._attempt(random)
            except AffordlabError as error:
                problems[str(error)] += 1
        tasks = _TRIAL_DRAWS - problems.total()
        if tasks < _FEWEST_TASKS:
            raise AffordlabError(
                f"Only {tasks} of {_TRIAL_DRAWS} draws are tasks. Most often, in {problems.most_common(1)[0][0]}"
            )

    def _attempt(self, random: np.random.Generator) -> Task:
        target = _uniform(self.target, random)
        corners = _uniform(self.obstacles, random)
        shift = _uniform(self.shift, random)
        mirror = np.array([random.choice([-1, 1]), 1])
        # A wall that meets the picture's edge stays there.
        middle = np.add(VIEW[:2], VIEW[2:]) / 2
        at_edge = np.abs(corners - np.tile(middle, 2)) >= (RIGHT - LEFT) / 2 - _ROUNDING
        corners = np.tile(mirror, 2) * (corners + np.tile(shift, 2) * ~at_edge)
        return checked_task(Task(mirror * (target + shift), corners), str(self.path), edge_gap=0)


Family = Scenario | Ranges


def family_from(identity: Any) -> Family:
    """The family that has this `identity`."""
    if isinstance(identity, str):
        return Scenario(identity)
    return Ranges(
        Path(), np.array(identity["target"]), np.reshape(identity["obstacles"], (-1, 4, 2)), np.array(identity["shift"])
    )


def find_family(scenario: str | Path) -> Family:
    """The family that a letter from A to H names, or that a TOML file describes."""
    if str(scenario).upper() in SCENARIOS:
        return Scenario(str(scenario).upper())
    path = Path(scenario)
    if not path.is_file():
        raise AffordlabError(f"--scenario is {scenario}, but must be one of A to H, or a TOML file that exists.")
    entries, per_metre = read_entries(path, ("target",), ("obstacles", "shift"), _EXAMPLE, _UNSUPPORTED)
    listed = listed_obstacles(entries, "obstacles", path, _EXAMPLE)
    boxes = [_ranges(box, "x0, y0, x1, y1", f"{path}: obstacle {n}") for n, box in enumerate(listed, start=1)]
    target = _ranges(entries["target"], "x, y", f"{path}: target")
    shift = _ranges(entries.get("shift", [0, 0]), "x, y", f"{path}: shift")
    family = Ranges(path, target / per_metre, np.reshape(boxes, (-1, 4, 2)) / per_metre, shift / per_metre)
    family.require_drawable()
    return family


def _uniform(ranges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.uniform(ranges[..., 0], ranges[..., 1])


def _ranges(listed: Any, names: str, what: str) -> np.ndarray:
    """The least and the most (names, 2), from a list of numbers and ranges."""
    if not isinstance(listed, list) or len(listed) != len(names.split(", ")):
        raise AffordlabError(f"{what} is {str(listed)[:80]}, but must be [{names}], each a number or a range.")
    ranges = []
    for name, value in zip(names.split(", "), listed, strict=True):
        pair = [value, value] if isinstance(value, int | float) else value
        least, most = numbers(pair, "least, most", f"{what}'s {name}")
        if least > most:
            raise AffordlabError(f"{what}'s {name} is the empty range {value}. Write the least first.")
        ranges.append((least, most))
    return np.array(ranges)

"""Random instances: a task, with one toolkit that solves it and one that does not."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import shapely

from ...core.reaching.applicability import Probe
from ...core.reaching.catalogue import draw_tool, kinds_in
from ...core.reaching.families import Family, Scenario
from ...core.reaching.outlines import to_wkt
from ...core.reaching.scenarios import draw_task
from ...core.reaching.task import MOST_TOOLS, SPLITS, Task, longest_chord
from ...core.reaching.toolkits import draw_colour, scatter
from ...core.seeds import make_rng
from ..studio import Studio
from .photographs import photograph_task, photograph_tasks, photograph_toolkit

TOOLS_TRIED = 50
FEWEST_APPLICABLE = 5  # of those tried, for a task to be kept
MOST_APPLICABLE = 40


class _Tool(NamedTuple):
    kind: str
    outline: np.ndarray
    applicable: bool


def random_instances(seed: int, split: str, scenario: str, numbers: range) -> list[dict[str, Any]]:
    """Two rows for each task. A task depends on nothing but the seed, its split, its scenario and its number."""
    rows = []
    with Studio() as world:
        for number in numbers:
            random = make_rng(seed, f"{split} {scenario}", number)
            task, picture, tools = _fair_task(world, split, scenario, random)
            working = [tool for tool in tools if tool.applicable]
            failing = [tool for tool in tools if not tool.applicable]
            about_task = {
                "split": split,
                "scenario": scenario,
                "task_number": number,
                "task": picture,
                "target": task.target.tolist(),
                "obstacles": to_wkt(shapely.union_all(shapely.box(*task.obstacles.T))),
                "boxes": task.obstacles.tolist(),
                "applicable_of_50": len(working),
                "shortest": to_wkt(_shortest_applicable(tools)),
            }
            feasible_size, infeasible_size = random.integers(1, MOST_TOOLS + 1, size=2)
            feasible_kit = [working[0], *failing[: feasible_size - 1]]
            infeasible_kit = failing[-infeasible_size:]
            for kit in (feasible_kit, infeasible_kit):
                shuffled = [kit[index] for index in random.permutation(len(kit))]
                rows.append(about_task | _toolkit(world, shuffled, random))
    return rows


def tasks_to_test_on(family: Family, count: int) -> tuple[list[Task], np.ndarray, np.ndarray | None]:
    """A scenario's are those of the test split that `tools generate` writes by default.

    Returns:
        The tasks; their pictures (count, 64, 64, 3); and, for a scenario, the length (count,) in metres of each one's
        shortest applicable tool.
    """
    if not isinstance(family, Scenario):
        drawn = [family.draw(make_rng(0, "test family", number)) for number in range(count)]
        return drawn, photograph_tasks(drawn), None
    tasks = []
    pictures = []
    lengths = []
    with Studio() as world:
        for number in range(count):
            task, picture, shortest = task_to_test_on(world, family.name, number)
            tasks.append(task)
            pictures.append(picture)
            lengths.append(longest_chord(shortest))
    return tasks, np.array(pictures), np.array(lengths)


def task_to_test_on(world: Studio, scenario: str, number: int) -> tuple[Task, np.ndarray, np.ndarray]:
    """That of the test split of seed 0, with its picture and its shortest applicable tool."""
    task, picture, tools = _fair_task(world, "test", scenario, make_rng(0, f"test {scenario}", number))
    return task, picture, _shortest_applicable(tools)


def _shortest_applicable(tools: list[_Tool]) -> np.ndarray:
    return min((tool.outline for tool in tools if tool.applicable), key=longest_chord)


def _fair_task(
    world: Studio, split: str, scenario: str, random: np.random.Generator
) -> tuple[Task, np.ndarray, list[_Tool]]:
    """A task that some but not most of 50 random tools solve; its picture; and those tools."""
    kinds = kinds_in(scenario)
    while True:
        task = draw_task(scenario, random)
        tools = []
        for turn in random.integers(len(kinds)) + random.permutation(TOOLS_TRIED):
            kind = kinds[turn % len(kinds)]
            outline = draw_tool(kind, random)
            tools.append(_Tool(kind, outline, Probe(outline).reaches(task)))
        if not FEWEST_APPLICABLE <= sum(tool.applicable for tool in tools) <= MOST_APPLICABLE:
            continue
        picture = photograph_task(world, task)
        # A bare table has so few pictures that some come up twice, so each belongs to one split.
        if len(task.obstacles) or SPLITS[zlib.crc32(picture.tobytes()) % len(SPLITS)] == split:
            return task, picture, tools


def _toolkit(world: Studio, tools: list[_Tool], random: np.random.Generator) -> dict[str, Any]:
    outlines = scatter([tool.outline for tool in tools], random)
    picture, masks = photograph_toolkit(world, outlines, [draw_colour(random) for _ in tools])
    return {
        "toolkit": picture,
        "feasible": any(tool.applicable for tool in tools),
        "masks": masks,
        "tools": [to_wkt(outline) for outline in outlines],
        "kinds": [tool.kind for tool in tools],
        "applicable": [tool.applicable for tool in tools],
    }

from pathlib import Path

import numpy as np
import pytest
import shapely

from affordlab import Task
from affordlab.core.reaching.applicability import pose_to_use
from affordlab.core.reaching.families import find_family
from affordlab.core.reaching.regions import region_of
from affordlab.core.reaching.search import searched_tools
from affordlab.core.reaching.task import VIEW, box_outline, longest_chord, obstacle_outlines
from affordlab.learners.imagination.choosing import choose_tool

CRANK = Path(__file__).parents[2] / "examples/crank.toml"
SOLVABLE = {
    "longer than the catalogue": Task([0.2, 0.54]),
    "crank": find_family(CRANK).draw(np.random.default_rng(0)),
    "cup": find_family("H").draw(np.random.default_rng(0)),
    "narrow gap": Task([0, 0.3], [[-2, 0.1, -0.009, 0.2], [0.009, 0.1, 2, 0.2]]),
    "against a wall": Task([0, 0.151], [[-0.05, 0.1, 0.05, 0.15]]),
    "slalom": Task([0, 0.45], circles=[[-0.2, 0.12, 0.23], [0.3, 0.4, 0.25]]),
    "gap of 1.55 cm": Task([0.05, 0.25], [[-2, 0.1, 0.04225, 0.14], [0.05775, 0.1, 2, 0.14]]),
    "far corner": Task([0.098, 0.448], [[-0.2, 0.45, 0.12, 0.47], [0.1, 0.3, 0.12, 0.47]]),
    "wall just behind the line": Task([0, 0.5], [[-2, -2, 2, -0.003]]),
    "gap at the edge": Task([0, 0.3], [[-2, 0.1, 0.3, 0.12]]),
    "long winding way": Task(
        [-0.2, 0.47], [[-2, 0.1, 0.25, 0.25], [-0.25, 0.28, 2, 0.43], [0.28, 0, 2, 0.3], [-2, 0.2, -0.28, 0.5]]
    ),
}


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_search_finds_a_tool_that_shapely_accepts(name):
    task = SOLVABLE[name]
    choice = choose_tool(task, [], [])
    placed = shapely.Polygon(pose_to_use(task, choice.outline).apply(choice.outline))
    assert choice.found_by == "search"
    assert placed.contains(shapely.Point(task.target)) and placed.bounds[1] <= 0
    assert not placed.intersects(region_of(obstacle_outlines(task)))
    assert shapely.box(*VIEW).covers(placed & shapely.box(-2, 0, 2, 2))


def test_no_tool_goes_round_a_wall_outside_the_picture():
    task = Task([0.25, 0.2], [[-2, 0.1, 0.31, 0.12]])
    hook = np.array([[0, 0], [0.02, 0], [0.02, 0.24], [0.12, 0.24], [0.12, 0.26], [0, 0.26]])
    assert pose_to_use(task, hook) is not None
    assert choose_tool(task, [hook], [hook]) is None


def test_nothing_is_tried_for_a_target_that_is_walled_off():
    assert not list(searched_tools(Task([0, 0.2], [[-2, 0.1, 2, 0.1001]])))


def test_the_kit_comes_first_then_imagination_and_room_to_spare_is_preferred():
    task = Task([0, 0.2], [[-2, 0.05, -0.015, 0.15], [0.015, 0.05, 2, 0.15]])
    short = box_outline((0, 0, 0.02, 0.1))
    tight = box_outline((0, 0, 0.028, 0.25))
    slim = box_outline((0, 0, 0.02, 0.3))
    assert choose_tool(task, [short, tight], [slim])[:2] == ("toolkit", 1)
    assert choose_tool(task, [short], [None, tight, slim])[:2] == ("imagination", 2)
    assert choose_tool(task, [tight], [slim], uncertainty=0.003)[:2] == ("imagination", 0)
    searched = choose_tool(task, [short], [short])
    assert searched.found_by == "search" and longest_chord(searched.outline) < 0.28

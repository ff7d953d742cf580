import json
import runpy
import shutil

import numba
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from affordlab import AffordlabError, Task, working_pose
from affordlab.core.reaching import collision
from affordlab.core.reaching.applicability import ANGLES, POINTS, Probe
from affordlab.core.reaching.catalogue import KINDS, dimensions, draw_tool
from affordlab.core.reaching.controls import CATALOGUE, best_constant_tool
from affordlab.core.reaching.scenarios import draw_task
from affordlab.core.reaching.task import SCENARIOS, Placement, box_outline, longest_chord
from affordlab.core.reaching.tracing import trace_tool

seeds = st.integers(0, 2**32).map(np.random.default_rng)
HOOK = np.array([[0, 0], [0.02, 0], [0.02, 0.24], [0.1, 0.24], [0.1, 0.26], [0, 0.26]])


def any_tool(random):
    """From the catalogue, or a spiky star that is stretched."""
    if random.random() < 0.5:
        return draw_tool(random.choice(KINDS), random)
    angles = (np.arange(9) + random.uniform(0, 0.9, 9)) * 2 * np.pi / 9
    return random.uniform(0.1, 1, (9, 1)) * np.column_stack([0.04 * np.cos(angles), 0.22 * np.sin(angles)])


def poses_by_shapely(task, outline, points):
    """Every pose of Appendix B that works, as polygons."""
    turns = np.array([[np.cos(ANGLES), np.sin(ANGLES)], [-np.sin(ANGLES), np.cos(ANGLES)]]).transpose(2, 0, 1)
    about = outline - points[:, None]
    corners = (np.concatenate([about, about * [-1, 1]])[:, None] @ turns).reshape(-1, len(outline), 2) + task.target
    poses = shapely.polygons(corners[corners[..., 1].min(axis=1) <= 0])
    poses = poses[~shapely.intersects(obstacles_of(task), poses)]
    for x, y, radius in task.circles:
        poses = poses[shapely.distance(shapely.Point(x, y), poses) > radius]
    return poses


def clearance_of(task, poses):
    to_circles = [shapely.distance(shapely.Point(x, y), poses) - radius for x, y, radius in task.circles]
    return np.minimum(np.min([shapely.distance(obstacles_of(task), poses), *to_circles], axis=0), 0.05)


def cluttered_task(random):
    """A box, concave polygons and circles, from specks to some that may swallow the target."""
    target = random.uniform([-0.1, 0.12], [0.1, 0.25])
    polygons = []
    for centre in target + random.uniform([-0.12, -0.16], [0.12, 0.04], (3, 2)):
        angles = (np.arange(7) + random.uniform(0, 0.9, 7)) * 2 * np.pi / 7
        radii = random.choice([0.001, 0.04, 0.09]) * random.uniform(0.2, 1, (7, 1))
        polygons.append(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))
    centres = target + random.uniform([-0.12, -0.16], [0.12, 0.04], (3, 2))
    circles = np.column_stack([centres, random.choice([0.0005, 0.02, 0.04], 3)])
    return Task(target, [target[0] + 0.06, 0.05, 2, 0.08], polygons, circles)


def obstacles_of(task):
    union = shapely.union_all([*shapely.box(*task.obstacles.T), *map(shapely.Polygon, task.polygons)])
    shapely.prepare(union)
    return union


def test_the_reference_pairs(shared):
    pairs = [json.loads(line) for line in (shared / "data/applicability.jsonl").read_text().splitlines()]
    answers = [working_pose(Task(pair["target"], pair["obstacles"]), pair["tool"]) is not None for pair in pairs]
    assert len(pairs) == 320 and answers == [pair["applicable"] for pair in pairs]


@settings(max_examples=20)
@given(seeds, st.sampled_from(SCENARIOS))
def test_it_agrees_with_shapely_and_its_pose_works_with_the_most_clearance(random, scenario):
    task, outline = draw_task(scenario, random), any_tool(random)
    probe = Probe(outline)
    assert len(probe.points) == POINTS and shapely.contains_xy(shapely.Polygon(probe.outline), *probe.points.T).all()
    working, pose = poses_by_shapely(task, probe.outline, probe.points), probe.best_pose(task)
    assert probe.reaches(task) == (pose is not None) == (len(working) > 0)
    if pose is not None:
        placed = shapely.Polygon(pose.apply(outline))
        assert placed.contains(shapely.Point(task.target)) and placed.bounds[1] <= 1e-12
        if len(task.obstacles):
            most = shapely.distance(obstacles_of(task), working).max()
            assert min(placed.distance(obstacles_of(task)), 0.05) == pytest.approx(min(most, 0.05))


def test_polygons_and_circles_agree_with_shapely():
    random = np.random.default_rng(0)
    answers = []
    for _ in range(16):
        task = cluttered_task(random)
        outline = any_tool(random)
        probe = Probe(outline)
        working = poses_by_shapely(task, probe.outline, probe.points)
        pose = working_pose(task, outline)
        assert probe.reaches(task) == (pose is not None) == (len(working) > 0)
        if pose is not None:
            placed = shapely.Polygon(pose.apply(outline))
            assert clearance_of(task, placed) == pytest.approx(clearance_of(task, working).max())
        answers.append(pose is not None)
    assert 4 <= sum(answers) <= 12


@given(seeds, st.sampled_from(SCENARIOS))
def test_a_box_gives_the_same_answer_as_a_polygon(random, scenario):
    task = draw_task(scenario, random)
    probe = Probe(any_tool(random))
    assert probe.reaches(Task(task.target, polygons=map(box_outline, task.obstacles))) == probe.reaches(task)


@pytest.mark.parametrize("around", [{"polygons": [box_outline((-3, -3, 3, 3))]}, {"circles": [0, 0, 3]}])
def test_a_tool_wholly_inside_an_obstacle_is_a_collision(around):
    assert working_pose(Task([0, 0.1], **around), HOOK) is None


@given(seeds, st.sampled_from(SCENARIOS))
def test_where_a_tool_lies_changes_no_answer(random, scenario):
    task, outline = draw_task(scenario, random), any_tool(random)
    moved = np.roll(Placement(False, *random.uniform(-3, 3, 3)).apply(outline)[::-1], 2, axis=0)
    assert Probe(moved).reaches(task) == Probe(outline).reaches(task)


def test_a_post_wholly_under_the_tool_is_a_collision():
    slab = box_outline((0, 0, 0.2, 0.2))
    posts = [(x, y, x + 1e-4, y + 1e-4) for x in (-0.02, 0.02) for y in (0.1, 0.13)]
    assert Probe(slab).reaches(Task([0, 0.15], [])) and not Probe(slab).reaches(Task([0, 0.15], posts))
    assert not Probe(slab).reaches(Task([0, 0.15], polygons=map(box_outline, posts)))
    assert not Probe(slab).reaches(Task([0, 0.15], circles=[(x, y, 1e-4) for x, y, _, _ in posts]))


@pytest.mark.parametrize(
    "wall",
    [
        [[-2, 0.1, 2, 0.12]],
        [[2, 0.12, -2, 0.1]],
        (-2, 0.12, 2, 0.1),
        np.float32([[[-2, 0.1], [2, 0.12]]]),
        np.array([[-2, 0.1, 2, 0.12]], dtype=object),
    ],
)
def test_a_wall_however_numpy_holds_it(wall):
    task = Task(np.array([[0], [0.2]]), wall)
    np.testing.assert_allclose(task.obstacles, [[-2, 0.1, 2, 0.12]], rtol=1e-6)
    assert working_pose(task, HOOK) is None
    assert working_pose(Task((0, 0.2)), np.float32(HOOK)) is not None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": [0, 0.2, 0]}, r"target has the shape \(3,\)"),
        ({"target": [0, np.nan]}, "target is .*finite"),
        ({"target": None}, "target is None"),
        ({"target": ["0", "0.2"]}, "target is"),
        ({"obstacles": np.zeros((4, 3))}, r"obstacles has the shape \(4, 3\)"),
        ({"obstacles": [[0, 0.1, np.nan, 0.2]]}, "obstacles is .*finite"),
        ({"obstacles": [[0, 0.1, 0.1, 0.2], [0, 0.1]]}, "obstacles is"),
        ({"circles": [[0, 0.1, -0.02]]}, "circle 1 has the radius -0.02"),
        ({"circles": [[0, 0.1]]}, "x, y, radius"),
        ({"polygons": [[0, 0], [1, 0], [1, 1]]}, "polygon 1 has the shape"),
        ({"polygons": [[[0, 0], [1, 1], [1, 0], [0, 1]]]}, "polygon 1 crosses"),
        ({"polygons": 3}, "list of polygons"),
    ],
)
def test_bad_tasks(arguments, cause):
    with pytest.raises(AffordlabError, match=cause):
        Task(**{"target": [0, 0.2], **arguments})


def test_a_pose_needs_a_task():
    with pytest.raises(AffordlabError, match="must be a Task"):
        working_pose("task.toml", HOOK)


def test_the_check_compiles_where_no_cache_can_be_written(tmp_path, monkeypatch):
    # No folder can be made where a file stands, even by root.
    (tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    copy = str(shutil.copy(collision.__file__, tmp_path))
    uncached = runpy.run_path(copy, run_name=f"{collision.__name__}_uncached")["first_interior_points"]
    np.testing.assert_array_equal(uncached(HOOK, 5), collision.first_interior_points(HOOK, 5))
    assert uncached.stats.cache_path is None


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ([[0, 0], [0.1, 0.1], [0.1, 0], [0, 0.1]], "crosses or touches itself at"),
        ([[0, 0], [0.1, 0.1], [0, 0]], "has 2 corners"),
        ([[0, 0], [0.1, np.nan], [0.1, 0]], "finite"),
        ([[0, 0], [0.1], [0.1, 0]], "list of corners"),
        ("tool.wkt", "list of corners"),
        (100 * HOOK, "in metres"),
    ],
)
def test_bad_outlines(outline, cause):
    with pytest.raises(AffordlabError, match=cause):
        working_pose(Task([0, 0.2], []), outline)


@given(seeds)
def test_tools_have_their_stated_sizes(random):
    length, width, hook = dimensions(outline := draw_tool("hook", random))
    assert 0.12 <= length <= 0.4 and 0.02 <= width <= 0.06 and 0.03 <= hook <= 0.2 - width
    assert shapely.Polygon(outline).area == pytest.approx(width * (length + hook))
    assert dimensions(draw_tool("stick", random))[2] == pytest.approx(0)
    assert shapely.Polygon(draw_tool("claw", random)).is_valid


def test_the_best_constant_tool_is_that_of_an_exhaustive_search():
    random = np.random.default_rng(0)
    tasks, allowed = [draw_task("C", random) for _ in range(8)], random.uniform(0.2, 0.35, 8)
    found, random = best_constant_tool("C", tasks, allowed, np.random.default_rng(1)), np.random.default_rng(1)
    tools = [draw_tool(KINDS[number % 2], random) for number in range(CATALOGUE)]
    solved = [
        [longest_chord(t) <= a and Probe(t).reaches(task) for task, a in zip(tasks, allowed, strict=True)]
        for t in tools
    ]
    assert 0 < found.sum() == np.sum(solved, axis=1).max() < 8


def test_tracing_drops_dust_and_hairlines():
    field = np.full((64, 64), -0.5)
    field[10:30, 10:14] = field[30:60, 12] = field[2:5, 50:53] = 0.5
    traced = shapely.Polygon(trace_tool(field))
    np.testing.assert_allclose(traced.bounds, [-0.22, 0.02, -0.18, 0.22], atol=0.008)
    field[10:30, 10:14] = field[2:5, 50:53] = -0.5
    assert trace_tool(field) is None and trace_tool(np.full((8, 8), -1.0)) is None

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from affordlab import Task, working_pose
from affordlab.core.reaching.catalogue import KINDS, draw_tool
from affordlab.core.reaching.task import Placement, box_outline
from affordlab.sim.reaching.holding import lower_tool
from affordlab.sim.reaching.tool_files import tool_files

HOOK = np.array([[0, 0], [0.02, 0], [0.02, 0.24], [0.12, 0.24], [0.12, 0.26], [0, 0.26]])
STICK = box_outline((-0.01, 0, 0.01, 0.3))


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from(KINDS))
def test_the_stl_is_a_watertight_solid_in_millimetres(tmp_path_factory, seed, kind):
    outline, path = draw_tool(kind, np.random.default_rng(seed)), tmp_path_factory.mktemp("tool") / "tool.stl"
    path.write_bytes(tool_files(outline)["tool.stl"])
    solid = trimesh.load_mesh(path)
    assert solid.is_volume and solid.volume == pytest.approx(8 * shapely.Polygon(1000 * outline).area, rel=1e-4)


@pytest.mark.parametrize("side", [1, -1])
def test_a_hook_goes_round_a_wall_that_its_hull_would_hit(side):
    task = Task([0, 0.2], [[-0.06, 0.1, 2, 0.17] if side > 0 else [-2, 0.1, 0.06, 0.17]])
    pose = working_pose(task, HOOK)
    assert pose.mirrored == (side < 0)
    assert shapely.Polygon(pose.apply(HOOK)).convex_hull.intersects(shapely.box(*task.obstacles[0]))
    assert lower_tool(task, HOOK, pose).succeeded


@pytest.mark.parametrize(
    ("x", "obstacles", "touched"),
    [
        (0, [[0.013, 0.1, 0.2, 0.15]], (True, False, False)),
        (0, [[0.008, 0.1, 0.2, 0.15]], (False, True, False)),
        (0, [[-0.2, -0.07, 0.2, -0.02]], (False, False, True)),
        (0, [[0.025, 0.03, 0.2, 0.1]], (True, False, False)),  # within the box about the flange, but clear of it
        (0.03, [], (False, False, False)),
    ],
)
@pytest.mark.parametrize("engine", ["pybullet", "mujoco"])
def test_contacts_decide(engine, x, obstacles, touched):
    assert lower_tool(Task([0, 0.25], obstacles), STICK, Placement(False, 0, x, -0.01), engine=engine)[:3] == touched


@pytest.mark.parametrize(("x", "succeeds"), [(0.0115, True), (0.009, False)])
@pytest.mark.parametrize("kind", ["polygons", "circles"])
def test_polygons_and_circles_have_their_true_size(kind, x, succeeds):
    # The polygon is a C about the stick's end, which its hull would cover.
    c = [(x, 0.1), (0.1, 0.1), (0.1, 0.4), (-0.1, 0.4), (-0.1, 0.35), (0.05, 0.35), (0.05, 0.15), (x, 0.15)]
    task = Task([0, 0.25], **{kind: [c if kind == "polygons" else (x + 0.04, 0.15, 0.04)]})
    reach = lower_tool(task, STICK, Placement(False, 0, 0, -0.01))
    assert (reach.succeeded, reach.tool_touched_obstacle) == (succeeds, not succeeds)

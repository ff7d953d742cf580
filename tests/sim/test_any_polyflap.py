from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from affordlab import Command, SceneConfig, collect, push
from affordlab.core.objects.descriptions import shape_from_json
from affordlab.core.objects.finger import finger_clearance
from affordlab.core.objects.random_polyflaps import draw_polyflap
from affordlab.core.objects.resting import resting_poses
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.outcome import vertical_of
from affordlab.core.pose import corner_distance
from affordlab.sim.backends.engine import GRAVITY
from affordlab.sim.bodies import add_object, add_table
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.random_pushes import random_pushes

SQUARE = "outline = [[-0.1, -0.05], [0.1, -0.05], [0.1, 0.05], [-0.1, 0.05]]\n"
FOLD = "fold = [[0, -0.05], [0, 0.05]]\n"
UPRIGHT = "degrees = 90\n"


def scene_from(text, folder, **settings):
    (folder / "shape.toml").write_text(text, encoding="utf-8")
    return SceneConfig(polyflap=str(folder / "shape.toml"), **settings)


def test_random_polyflaps_span_the_stated_ranges():
    rng = np.random.default_rng(0)
    drawn = [draw_polyflap(rng) for _ in range(300)]
    sheets = [shapely.Polygon(each.outline) for each in drawn]
    across = [pdist(each.outline).max() for each in drawn]
    degrees = np.degrees([each.angle for each in drawn])
    assert all(sheet.is_valid for sheet in sheets) and {len(each.outline) for each in drawn} == set(range(3, 9))
    assert [min(across), max(across)] == pytest.approx([0.1, 0.24], abs=0.003)
    assert [degrees.min(), degrees.max()] == pytest.approx([45, 135], abs=2)
    assert np.mean([sheet.area < 0.999 * sheet.convex_hull.area for sheet in sheets]) == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.parametrize("seed", range(8))
def test_every_resting_pose_rests_in_the_simulator(world, seed):
    polyflap = draw_polyflap(np.random.default_rng(seed))
    poses = resting_poses(polyflap)
    assert len(poses) >= 2
    for pose in poses:
        world.reset(GRAVITY)
        world.set_stride(1 / 30, 8)
        add_table(world)
        body = add_object(world, RigidObject.of(polyflap), pose)
        for _ in range(20):
            world.stride()
        assert corner_distance(np.array(world.pose(body)), pose, polyflap.corners) < 0.0015


def test_the_finger_passes_through_a_notch_and_not_through_the_plate_beside_it(tmp_path):
    notched = (
        "outline = [[-100, -60], [100, -60], [100, 60], [-100, 60], [-100, 25], [-30, 20], [-30, -20], [-100, -25]]"
    )
    scene = scene_from(f'unit = "mm"\n{notched}\n{FOLD}{UPRIGHT}', tmp_path, noise=0)
    outcomes = [push(Command(0.7, aside, 0.07, np.pi, 0.2, 1.5), scene).outcome[0] for aside in (0, 0.04)]
    assert outcomes[0] == "miss" != outcomes[1]


def test_random_scenes_vary_and_start_clear_of_the_finger(varied):
    episodes = varied.load()
    assert len(set(episodes.shapes.each)) == len(episodes)
    assert 0.02 <= episodes.command[:, 4].min() < 0.04 and 0.18 < episodes.command[:, 4].max() <= 0.2
    assert 0.1 < (vertical_of(episodes.pose[:, 0])[:, 2] > 0.99).mean() < 0.6
    gap = finger_clearance(episodes.shapes, episodes.pose, episodes.tip)[0]
    assert gap[:, 0].min() > 0.003 and np.percentile(gap.min(axis=1), 10) > -0.002
    assert (episodes.outcome[gap.min(axis=1) > 0.004] == "miss").all()
    again = random_pushes(build_scene(SceneConfig(polyflap="random", start="random")), 0, range(70, 72))
    assert again.shapes == episodes.shapes[70:72] and (again.pose == episodes.pose[70:72]).all()


def test_a_file_as_users_type_it_gives_the_standard_pushes(tmp_path, episodes):
    typed = '\ufeff# mine\r\nUnit = "CM"\r\nOutline = [[-10, -5], [10, -5], [10, 5], [-10, 5], [-10, -5]]\r\n'
    scene = scene_from(typed + "Fold = [[0, -5], [0, 5]]\r\nDegrees = 90.0", tmp_path)
    assert shape_from_json(scene.polyflap).mass == pytest.approx(0.1) and replace(scene) == scene
    np.testing.assert_allclose(collect(tmp_path / "data", 3, scene, seed=1).load().pose, episodes.pose[:3], atol=1e-6)


def test_a_changed_file_does_not_extend_a_dataset(tmp_path, refused):
    collect(tmp_path / "data", 1, scene_from(SQUARE + FOLD + UPRIGHT, tmp_path))
    scene_from(SQUARE + FOLD + "degrees = 80", tmp_path)
    assert "polyflap is" in refused("collect", tmp_path / "data", "--polyflap", tmp_path / "shape.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("outline = [[-0.1, -0.05], [0.1, 0.05], [0.1, -0.05], [-0.1, 0.05]]\n" + FOLD + UPRIGHT, "crosses"),
        (SQUARE + "fold = [[0.2, 0], [0.2, 1]]\n" + UPRIGHT, "fold line misses"),
        (SQUARE + "fold = [[0, 0], [0, 0]]\n" + UPRIGHT, "two points are the same"),
        (SQUARE + "fold = [[0.07, 0], [0.07, 1]]\ndegrees = 45", "cannot rest"),
        (SQUARE + FOLD + "degrees = 1.57", "degrees is 1.57"),
        (SQUARE + FOLD + "angle = 90", "must have outline and fold and degrees"),
        ("outline = [[-100, -50], [100, -50], [0, 50]]\n" + FOLD + UPRIGHT, 'unit = "mm"'),
        (f"outline = {[[n, n * n] for n in range(101)]}\n" + FOLD + UPRIGHT, "3 to 100 points"),
    ],
)
def test_a_bad_file_is_named(tmp_path, refused, text, cause):
    (tmp_path / "shape.toml").write_text(text)
    assert cause in refused("collect", tmp_path / "data", "--polyflap", tmp_path / "shape.toml")
    assert not (tmp_path / "data").exists()

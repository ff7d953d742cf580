"""Arms that the code has never met are written here, and PyBullet's own kinematics and meshes judge them."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pybullet
import pytest
import trimesh

from affordlab import SceneConfig, collect
from affordlab.robots.fusing import fuse_fixed_links
from affordlab.robots.loading import load_arm
from affordlab.robots.rewriting import with_link
from affordlab.sim.bodies import add_object, add_table
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.filming import frame_episode, photograph
from affordlab.sim.random_pushes import random_pushes
from affordlab.sim.studio import Studio
from affordlab.sim.urdfs import MASSLESS

Z = "0 0 1"
Y = "0 1 0"
# Each joint's height over the last, and its axis.
FIVE = [(0.05, Z), (0.06, Y), (0.2, Y), (0.2, Y), (0.04, "0 0 -1")]
SWINGING_HAND = [(0.1, Z), (0.1, Y), (0.4, Y), (0.2, Z), (0.2, Y)]
SEVEN = [(0.15, Z), (0.13, Y), (0.2, Z), (0.2, Y), (0.2, Z), (0.1, Y), (0.1, Z)]


def write_arm(folder, joints, speed=2.0, mesh="link.stl"):
    """A package with a renamed folder, millimetre meshes, continuous joints, and a jaw beyond its tip, 'hand'."""
    (folder / "meshes").mkdir(parents=True)
    (folder / "urdf").mkdir()
    trimesh.creation.box(bounds=[[-15, -15, 0], [15, 15, 40]]).export(folder / "meshes" / mesh)
    shape = f'<geometry><mesh filename="package://their_arm/meshes/{mesh}" scale="0.001 0.001 0.001"/></geometry>'
    names = [*(f"link{n}" for n in range(len(joints) + 1)), "hand", "jaw"]
    parts = [f'<link name="{name}"><visual>{shape}</visual></link>' for name in names]
    for parent, child, (height, axis) in zip(names, names[1:], [*joints, (0.04, None), (0.03, Y)], strict=False):
        kind = "fixed" if axis is None else "revolute" if axis == Y else "continuous"
        span = 'lower="-2.4" upper="2.4"' * (kind == "revolute")
        parts.append(
            f'<joint name="{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
            f'<origin xyz="0 0 {height}"/><axis xyz="{axis or Z}"/><limit {span} velocity="{speed}"/></joint>'
        )
    (folder / "urdf/arm.urdf").write_text(f'<robot name="theirs">{"".join(parts)}</robot>')
    return folder / "urdf/arm.urdf"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The scene of the arm SEVEN as `write_arm` gives it."""
    return build_scene(SceneConfig(write_arm(tmp_path_factory.mktemp("plain"), SEVEN), tip="hand"))


def deepest_overlap(scene, episodes):
    """Of a moving link's own mesh with the polyflap or, past the first link, with the table."""
    depths = [0]
    with Studio() as world:
        drawn = scene.arm.drawn_urdf
        arm = world.load_quietly(drawn if "collision" in drawn else drawn.replace("visual>", "collision>"))
        table = add_table(world)
        flap = add_object(world, scene.fixed.object, scene.fixed.pose)
        joints = world.indices(arm, scene.arm.joint_names)
        for pose, angles in zip(*(np.concatenate(a[:, ::4]) for a in (episodes.pose, episodes.joint_pos)), strict=True):
            world.set_pose(flap, pose)
            world.set_joint_states(arm, joints, angles)
            for other, first in ((flap, -1), (table, joints[1])):
                depths += [-p[8] for p in pybullet.getClosestPoints(arm, other, 0, **world._server) if p[3] >= first]
    return max(depths)


def assert_pushes_well(config):
    scene = build_scene(config)
    episodes = random_pushes(scene, 0, range(12))
    free = episodes[episodes.outcome == "miss"]
    assert np.linalg.norm(free.tip - free.pusher_path(), axis=-1).max() < 0.001
    assert len(set(episodes.outcome)) >= 3 and not episodes.jammed.any()
    assert (np.abs(free.joint_vel) <= scene.arm.max_speed).all()
    np.testing.assert_allclose(scene.arm.frames(episodes.joint_pos[0, 30])[-1, :3, 3], episodes.tip[0, 30], atol=1e-5)
    assert deepest_overlap(scene, episodes) < 0.002
    return scene


@pytest.mark.parametrize("name", ["Panda", "xarm6"])
def test_the_bundled_arms_push_at_full_size(name):
    assert assert_pushes_well(SceneConfig(name, noise=0)).scale == 1


@pytest.mark.parametrize(("file", "tip"), [("so100.urdf", "gripper"), ("ur5_robot.urdf", "tool0")])
def test_makers_files_work_unedited(shared, file, tip):
    assert_pushes_well(SceneConfig(next(shared.glob(f"data/arms/**/{file}")), noise=0, tip=tip))


@pytest.mark.parametrize(("joints", "mesh"), [(FIVE, "link.stl"), (SWINGING_HAND, "link.obj"), (SEVEN, "link.dae")])
def test_strange_arms_push(tmp_path, joints, mesh):
    scene = assert_pushes_well(SceneConfig(write_arm(tmp_path, joints, mesh=mesh), noise=0, tip="hand"))
    assert (scene.scale < 1) == (joints is FIVE)
    # The hand, the jaw and the jaw's mesh end 0.11 m out.
    assert scene.arm.tip_in_last_joint[:3, 3] == pytest.approx([0, 0, 0.11 + 0.15 * scene.scale])


def test_slow_joints_get_slower_pushes(tmp_path):
    scene = assert_pushes_well(SceneConfig(write_arm(tmp_path, SEVEN, speed=0.9), noise=0, tip="hand"))
    assert scene.strokes.durations[0] > 1


def test_a_table_and_foreign_tags_in_the_file_change_nothing(tmp_path, plain):
    busy = write_arm(tmp_path, SEVEN)
    table = (
        '<visual drake:x="1"><origin xyz="0 0 -0.05"/><geometry><box size="3 3 0.1"/></geometry><material/></visual>'
    )
    text = busy.read_text().replace('"link0">', f'"link0">{table}').replace("<robot ", '<robot xmlns="urn:ros" ')
    busy.write_text('\n<?xml version="1.0"?>' + text.replace("</robot>", '<gazebo x="$(find y)"/></robot>'))
    pushes = random_pushes(build_scene(SceneConfig(busy, tip="hand")), 0, range(3))
    np.testing.assert_array_equal(pushes.pose, random_pushes(plain, 0, range(3)).pose)


def with_frames(path, count):
    """Hang a chain of massless links, such as a skin's sensors have, on the arm's fourth link."""
    names = ["link4", *(f"frame{number}" for number in range(count))]
    parts = [
        f'<link name="{child}"/><joint name="{child}" type="fixed"><parent link="{parent}"/><child link="{child}"/>'
        '<origin xyz="0.0001 0 0" rpy="0 0.1 0.2"/></joint>'
        for parent, child in pairwise(names)
    ]
    path.write_text(path.read_text().replace("</robot>", "".join(parts) + "</robot>"))
    return path


def test_hundreds_of_fixed_links_push_and_look_as_without_them(tmp_path, plain):
    busy = build_scene(SceneConfig(with_frames(write_arm(tmp_path / "busy", SEVEN), 400), tip="hand"))
    expected = random_pushes(plain, 0, range(3))
    np.testing.assert_allclose(random_pushes(busy, 0, range(3)).tip, expected.tip, atol=1e-4)
    camera = frame_episode(plain, expected[[0]], (160, 120))
    np.testing.assert_array_equal(*(next(photograph(scene, expected[[0]], camera))[..., 3] for scene in (plain, busy)))


def test_only_an_arm_that_pybullet_has_no_room_for_is_fused(tmp_path):
    fitting = load_arm(with_frames(write_arm(tmp_path / "fitting", SEVEN), 117), "hand")
    crowded = load_arm(with_frames(write_arm(tmp_path / "crowded", SEVEN), 118), "hand")
    with_finger = with_link(fitting.simulation_urdf, fitting.last_link, np.eye(4), MASSLESS)
    assert with_finger.count("<link ") == 128
    assert crowded.simulation_urdf.count("<link ") == 8
    with Studio() as world:
        arm = world.load(with_finger, fixed=True)
        assert world.joint_states(arm, world.indices(arm, fitting.joint_names))[0] == 7 * (0,)


def test_fusing_keeps_the_mass_matrix():
    robot = ElementTree.fromstring(build_scene(SceneConfig("panda")).arm.simulation_urdf)
    matrices = []
    with Studio() as world:
        for _ in ("as it is", "fused"):
            arm = world.load(ElementTree.tostring(robot, encoding="unicode"), fixed=True)
            matrices.append(pybullet.calculateMassMatrix(arm, [0.3, -0.5, 0.2, -2, 0.4, 1.5, 0.7], **world._server))
            fuse_fixed_links(robot)
    assert len(robot.findall("link")) == 8
    np.testing.assert_allclose(*matrices, atol=1e-5)


def test_a_relative_path_holds_from_another_folder_but_an_edited_file_does_not_resume(tmp_path, monkeypatch, refused):
    path = write_arm(tmp_path, SEVEN)
    monkeypatch.chdir(path.parent)
    config = collect(tmp_path / "data", 1, SceneConfig("arm.urdf", tip="hand"), workers=1).manifest["config"]
    monkeypatch.chdir(tmp_path)
    assert len(build_scene(SceneConfig.within(config)).arm.joint_names) == 7
    path.write_text(path.read_text().replace("0.13", "0.14"))
    assert "arm_fingerprint" in refused("collect", "data", "--arm", path, "--tip", "hand")


@pytest.mark.parametrize(
    ("old", "new", "tip", "cause"),
    [
        ("0 0 0.13", "0 0 ${height}", "hand", "unexpanded xacro"),
        ("</robot>", '<xacro:include filename="x"/></robot>', "hand", "xacro"),
        ("link.stl", "lost.stl", "hand", "lost.stl is missing"),
        ("", "", "palm", "link0, link1"),
        ("", "", "", "Name the link"),
        ("", "", "link4", "too few"),
        ("", "", "jaw", "too many"),
        ("0 0 0.13", "0 0 tall", "hand", "tall"),
        ('joint name="link2"', 'joint name="link3"', "hand", "a name of its own"),
        ("<limit ", '<limit effort="0.01" ', "hand", "effort limits"),
        ("continuous", "prismatic", "hand", "prismatic"),
        ('<parent link="link0"/>', '<parent link="jaw"/>', "hand", "one tree"),
        ('"-2.4" upper="2.4"', '"-0.1" upper="0.1"', "hand", "cannot push"),
    ],
)
def test_what_is_wrong_with_an_arm_is_named(tmp_path, refused, monkeypatch, old, new, tip, cause):
    monkeypatch.setattr("affordlab.sim.pushing.placing._SCALES", [1.0])
    path = write_arm(tmp_path, SEVEN)
    path.write_text(path.read_text().replace(old, new))
    assert cause in refused("collect", tmp_path / "data", "--arm", path, *(["--tip", tip] if tip else []))
    assert not (tmp_path / "data").exists()

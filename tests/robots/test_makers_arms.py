"""What makers' URDFs do that a plain arm's does not. Each case changes one thing in a plain arm."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet
import pybullet_data
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError, SceneConfig
from affordlab.robots.loading import load_arm
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.filming import frame_episode, photograph
from affordlab.sim.random_pushes import random_pushes

BUNDLED_MODELS = Path(pybullet_data.getDataPath())
Z = "0 0 1"
Y = "0 1 0"
LENGTHS = [0.15, 0.17, 0.2, 0.2, 0.2, 0.2, 0.07, 0.04]
MASS = '<inertial><mass value="1.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>'


def shape(geometry, xyz="0 0 0", rpy="0 0 0", kind="collision"):
    return f'<{kind}><origin xyz="{xyz}" rpy="{rpy}"/><geometry><{geometry}/></geometry></{kind}>'


def joint(name, parent, child, kind="fixed", xyz="0 0 0", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin xyz="{xyz}"/>{more}</joint>'


def plain_arm():
    """The link 'world', then l0 to l7, which j1 to j7 turn."""
    parts = ['<link name="world"/>', joint("bolt", "world", "l0")]
    for n, length in enumerate(LENGTHS):
        tube = shape(f'cylinder radius="0.035" length="{length}"', f"0 0 {length / 2}")
        parts.append(f'<link name="l{n}">{MASS}{tube}</link>')
        if n:
            motor = f'<axis xyz="{Z if n % 2 else Y}"/><limit lower="-2.6" upper="2.6" effort="90" velocity="2"/>'
            parts.append(joint(f"j{n}", f"l{n - 1}", f"l{n}", "revolute", f"0 0 {LENGTHS[n - 1]}", motor))
    return ElementTree.fromstring(f'<robot name="plain">{"".join(parts)}</robot>')


class Urdf:
    """The plain arm, to be changed."""

    def __init__(self, folder):
        self.robot = plain_arm()
        self.path = folder / "arm.urdf"

    def add(self, text, link=None):
        parent = self.robot if link is None else self.robot.find(f"link[@name='{link}']")
        parent.extend(ElementTree.fromstring(f"<parts>{text}</parts>"))

    def attach(self, name, parent, shapes="", **how):
        self.add(f'<link name="{name}">{shapes}</link>' + joint(name, parent, name, **how))

    def set(self, name, part=".", **attributes):
        self.robot.find(f"joint[@name='{name}']").find(part).attrib.update(attributes)

    def remove(self, *names):
        self.robot[:] = [part for part in self.robot if part.get("name") not in names]

    def saved(self):
        self.path.write_text(ElementTree.tostring(self.robot, encoding="unicode"))
        return self.path

    def scene(self, tip="l7"):
        return build_scene(SceneConfig(self.saved(), tip=tip, noise=0))


@pytest.fixture
def urdf(tmp_path):
    return Urdf(tmp_path)


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    scene = Urdf(tmp_path_factory.mktemp("control")).scene()
    return scene, random_pushes(scene, 0, range(3))


def corners_in_world(arm, angles):
    """Of its boxes, (B, 8, 3)."""
    frames = np.concatenate([np.eye(4)[None], arm.frames(angles)[:-1]])[arm.boxes.body] @ arm.boxes.frame
    corners = trimesh.creation.box([2, 2, 2]).vertices * arm.boxes.half_size[:, None]
    return corners @ frames[:, :3, :3].mT + frames[:, None, :3, 3]


def assert_works(scene, front=(1, 0)):
    assert scene.scale == 1 and scene.strokes.durations[0] == 1
    np.testing.assert_allclose(scene.centre / np.linalg.norm(scene.centre), front, atol=0.01)
    heights = corners_in_world(scene.arm, scene.home)[..., 2].min(axis=1)
    assert heights[scene.arm.boxes.body > 0].min() > 0.002
    episodes = random_pushes(scene, 0, range(3))
    assert not episodes.jammed.any()
    assert np.linalg.norm(episodes.tip - episodes.pusher_path(), axis=-1).max() < 0.001
    return episodes


def assert_as_control(scene, control):
    episodes = assert_works(scene)
    np.testing.assert_allclose(episodes.joint_pos[:, 0], control[1].joint_pos[:, 0], atol=1e-6)
    np.testing.assert_allclose(scene.arm.tip_in_last_joint, control[0].arm.tip_in_last_joint, atol=1e-9)


def silhouette(scene, control):
    episode = control[1][[0]]
    return next(photograph(scene, episode, frame_episode(control[0], episode, (120, 90))))[..., 3] > 0


@pytest.mark.parametrize("rpy", ["0 0 0", "0.4 0.7 0.2"])
def test_shapes_that_dip_under_the_table_do_not_scrape_it(urdf, control, rpy):
    urdf.add(shape('sphere radius="0.06"'), "l0")
    urdf.attach("guard", "l1", shape('sphere radius="0.07"'), xyz="0 0 -0.15")
    urdf.set("guard", "origin", rpy=rpy)
    scene = urdf.scene()
    assert "guard" in scene.arm.box_links
    assert_as_control(scene, control)


def test_frankas_safety_margins_and_sliding_fingers(urdf):
    for link, z in (("l0", 0), ("l1", -0.15), ("l7", 0.1)):
        capsule = shape('sphere radius="0.09"', f"0 0 {z}") + shape('cylinder radius="0.09" length="0.2"', f"0 0 {z}")
        urdf.attach(f"{link}_sc", link, capsule)
    urdf.attach("hand", "l7", shape('box size="0.06 0.2 0.06"', "0 0 0.03"), xyz="0 0 0.04")
    slide = f'<axis xyz="{Y}"/><limit lower="0" upper="0.04" effort="100" velocity="0.2"/>'
    for name, more in (("left", slide), ("right", slide + '<mimic joint="left"/>')):
        pad = shape('box size="0.02 0.02 0.05"', "0 0 0.025")
        urdf.attach(name, "hand", pad, kind="prismatic", xyz="0 0 0.06", more=more)
    scene = urdf.scene("hand")
    assert_works(scene)
    assert scene.arm.tip_in_last_joint[:3, 3] == pytest.approx([0, 0, 0.04 + 0.06 + 0.05 + 0.15])


@pytest.mark.parametrize(
    ("height", "under_it"),
    [
        (0.9, shape('box size="1.6 1.2 0.9"', "0.4 0 0.45")),
        (0.02, shape('box size="3 3 0.02"', "0 0 0.01")),
        (0.9, shape('cylinder radius="0.1" length="0.9"', "0 0 0.45")),
        (1.5, ""),
        (-0.5, ""),
    ],
    ids=["table", "sheet", "pedestal", "high in its world", "low in its world"],
)
def test_the_table_is_where_the_arm_stands(urdf, control, height, under_it):
    urdf.add(under_it, "world")
    urdf.set("bolt", "origin", xyz=f"0 0 {height}")
    scene = urdf.scene()
    assert_as_control(scene, control)
    np.testing.assert_array_equal(silhouette(scene, control), silhouette(control[0], control))


@pytest.mark.parametrize("table", [0, 0.8])
def test_a_low_riser_stays_above_the_table(urdf, table):
    urdf.add(shape('box size="2 2 0.1"', f"0 0 {table - 0.05}"), "world")
    urdf.set("bolt", "origin", xyz=f"0 0 {table + 0.1}")
    scene = urdf.scene()
    assert_works(scene)
    assert scene.arm.origins[0, 2, 3] == pytest.approx(0.1 + LENGTHS[0])


@pytest.mark.parametrize("kind", ["prismatic", "planar", "floating"])
def test_a_rail_or_a_mobile_base_is_held_still(urdf, control, kind):
    urdf.set("bolt", type=kind)
    assert_as_control(urdf.scene(), control)


def test_a_link_whose_looks_are_missing_is_drawn_as_it_collides(urdf, control):
    urdf.add(shape('mesh filename="package://plain/shell.dae"', kind="visual"), "l2")
    scene = urdf.scene()
    assert_as_control(scene, control)
    np.testing.assert_array_equal(silhouette(scene, control), silhouette(control[0], control))


@pytest.mark.parametrize(("tip", "offset"), [("l6", 0), ("tcp", 0), ("l6", 0.025), ("tcp", 0.025)])
def test_the_finger_continues_a_hand_that_swings(urdf, tip, offset):
    urdf.remove("l7", "j7")
    urdf.set("j3", type="fixed")
    urdf.robot.find("link[@name='l6']/collision/origin").set("xyz", f"0 {offset} 0.035")
    urdf.attach("tcp", "l6", xyz=f"0 {offset} 0.07")
    scene = urdf.scene(tip)
    assert_works(scene)
    np.testing.assert_allclose(scene.arm.tip_in_last_joint[:3, 2:].T, [[0, 0, 1], [0, offset, 0.22]], atol=0.006)


def test_a_camera_beside_a_rolling_hand_does_not_turn_the_finger(urdf, control):
    urdf.add(shape('box size="0.15 0.03 0.02"', "0.1 0 0.01"), "l7")
    assert_as_control(urdf.scene(), control)


def test_a_stand_that_reaches_round_the_scene_leaves_it_free(urdf, control):
    outline = [[-0.12, -0.9], [-0.08, -0.9], [-0.08, 0.88], [0.9, 0.88], [0.9, 0.92], [-0.12, 0.92]]
    stand = trimesh.creation.extrude_triangulation(outline, [[0, 1, 2], [0, 2, 5], [2, 3, 4], [2, 4, 5]], 0.04)
    stand.export(urdf.path.parent / "stand.stl")
    urdf.add(shape('mesh filename="stand.stl"'), "world")
    urdf.add(shape('box size="1.4 0.04 0.04"', "0.3 -0.6 0.02", "0 0 -0.6"), "world")
    scene = urdf.scene()
    assert_as_control(scene, control)
    corners = corners_in_world(scene.arm, scene.home)[np.array(scene.arm.box_links) == "world"]
    points = trimesh.sample.sample_surface(stand, 300, seed=0)[0]
    points = points[points[:, 2] > 0.001, None]
    is_inside = ((corners.min(axis=1) - 1e-6 <= points) & (points <= corners.max(axis=1) + 1e-6)).all(axis=-1)
    assert is_inside.any(axis=1).all()


@pytest.mark.parametrize(("yaw", "front"), [(0, (1, 0)), (np.pi / 2, (0, 1)), (np.pi, (-1, 0))])
def test_the_scene_is_before_an_arm_whose_shoulder_is_offset(urdf, yaw, front):
    urdf.set("j2", "origin", xyz="0 0.2 0.17")
    urdf.set("bolt", "origin", rpy=f"0 0 {yaw}")
    assert_works(urdf.scene(), front)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda urdf: urdf.attach("cage", "l0", shape('box size="3 3 1"', "0 0 0.5")), "link cage is in the way"),
        (lambda urdf: urdf.attach("fin", "l3", shape('sphere radius="0.9"')), "link fin is in the way"),
        (lambda urdf: urdf.set("j4", "limit", lower="-0.05", upper="0.05"), "joint j4 is stopped by its limits"),
        (lambda urdf: urdf.set("j4", "limit", velocity="0.001"), "joint j4 is too slow"),
        (lambda urdf: urdf.set("j2", "limit", effort="5"), "joint j2, of 5 N m"),
        (lambda urdf: urdf.set("j4", "limit", effort="2"), "joint j4, of 2 N m"),
        (lambda urdf: [urdf.set(f"j{n}", "axis", xyz=Z) for n in (2, 4, 6)], "j1 to j7 could not"),
        (lambda urdf: urdf.set("j3", "axis", xyz="0 0 0"), "joint j3 has the axis 0 0 0"),
        (lambda urdf: urdf.set("j3", "origin", xyz="0 0 200"), "joint j3 is 200 m from"),
        (lambda urdf: urdf.set("j3", type="prismatic"), "joint j3, on the way to l7, is prismatic"),
        (lambda urdf: urdf.add(shape('mesh filename="lost.stl"'), "l4"), "link l4, the mesh lost.stl is missing"),
        (lambda urdf: urdf.add(shape('box size="1 1"'), "l5"), "link l5"),
    ],
)
def test_a_refusal_names_the_link_or_the_joint(urdf, monkeypatch, change, cause):
    monkeypatch.setattr("affordlab.sim.pushing.placing._SCALES", [1.0])
    change(urdf)
    with pytest.raises(AffordlabError, match=cause):
        urdf.scene()


@pytest.mark.parametrize("arm", ["panda", "odd"])
def test_the_boxes_are_those_that_pybullet_loads(urdf, arm):
    urdf.set("bolt", "origin", xyz="0.1 0 0.9", rpy="0 0 0.5")
    urdf.attach("guard", "l1", shape('sphere radius="0.07"'), xyz="0 0 -0.15")
    urdf.set("guard", "origin", rpy="0.4 0.7 0.2")
    arm = urdf.scene().arm if arm == "odd" else build_scene(SceneConfig(arm)).arm
    angles = np.linspace(-1, 1, 7)
    urdf.path.write_text(arm.simulation_urdf.replace("><", ">\n<"))
    client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    body = pybullet.loadURDF(str(urdf.path), useFixedBase=True, **client)
    names = [pybullet.getJointInfo(body, n, **client)[1].decode() for n in range(pybullet.getNumJoints(body, **client))]
    for name, angle in zip(arm.joint_names, angles, strict=True):
        pybullet.resetJointState(body, names.index(name), angle, **client)
    frames = [pybullet.getBasePositionAndOrientation(body, **client)]
    frames += [pybullet.getLinkState(body, n, computeForwardKinematics=True, **client)[:2] for n in range(len(names))]
    loaded = []
    for link, frame in enumerate(frames, -1):
        for _, _, kind, size, _, *local in pybullet.getCollisionShapeData(body, link, **client):
            if kind == pybullet.GEOM_BOX:
                position, turn = pybullet.multiplyTransforms(*frame, *local)
                loaded.append(Rotation.from_quat(turn).apply(np.array(trimesh.creation.box(size).vertices)) + position)
    pybullet.disconnect(**client)
    ours = corners_in_world(arm, angles)
    distances = np.abs(ours[:, None] - np.array(loaded)).max(axis=(2, 3))
    assert len(ours) == len(loaded)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-5


@pytest.mark.parametrize("mesh", ["kuka_iiwa/meshes/link_3.stl", "franka_panda/meshes/collision/hand.obj"])
def test_a_meshs_box_is_that_of_trimesh(urdf, mesh):
    urdf.attach("part", "l3", shape(f'mesh filename="{BUNDLED_MODELS / mesh}"'))
    arm = load_arm(urdf.saved(), "l7")
    _, frame, half_size = (column[arm.box_links.index("part")] for column in arm.boxes)
    expected = trimesh.load_mesh(BUNDLED_MODELS / mesh).bounds
    np.testing.assert_allclose([frame[:3, 3] - half_size, frame[:3, 3] + half_size], expected, atol=1e-9)

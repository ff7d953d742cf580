"""Objects from users' files, against closed-form geometry and trimesh's own measures."""

import os
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import trimesh
from scipy.spatial import Delaunay

from affordlab import AffordlabError, Box, Cylinder, SceneConfig, collect, read_object, read_polyflap
from affordlab.sim.objects import decomposition
from affordlab.sim.objects.files import read_objects
from affordlab.sim.objects.mesh_file import MOST_TRIANGLES

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
MIT = ROOT.parent / "shared/data/mit-push/objects"
DATA = Path(pybullet_data.getDataPath())
BOX = 'kind = "box"\nsize = [0.1, 0.06, 0.04]\n'
BLOCK = '<collision><origin xyz="0 0 0.02"/><geometry><box size="0.1 0.06 0.04"/></geometry></collision>'


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def written(path, content):
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        content.export(path)
    return path


def urdf(link, rest=""):
    return f'<robot name="thing"><link name="base">{link}</link>{rest}</robot>'


def inertial(mass, xyz="0 0 0", moments=(1, 1, 1)):
    inertia = '<inertia ixx="{}" iyy="{}" izz="{}"/>'.format(*moments)
    return f'<inertial><origin xyz="{xyz}"/><mass value="{mass}"/>{inertia}</inertial>'


def block(scale=1.0):
    return trimesh.creation.box(scale * np.array([0.1, 0.06, 0.04]))


def without(mesh, *directions):
    is_kept = (mesh.face_normals @ np.transpose(directions)).max(axis=1) < 0.9
    return trimesh.Trimesh(mesh.vertices, mesh.faces[is_kept])


def holds(shape, point):
    return any(Delaunay(part.vertices).find_simplex(point) >= 0 for part in shape.parts)


def test_the_examples_are_what_they_say():
    box = read_object(EXAMPLES / "box.toml")
    assert (box.shape, box.name, box.mass, box.friction) == (Box((0.12, 0.07, 0.05)), "box", 0.25, None)
    assert box.centre == pytest.approx([0.02, 0, 0.015])
    can = read_object(EXAMPLES / "can.toml")
    assert (can.shape, can.friction) == (Cylinder(0.033, 0.115), 0.3)
    assert can.inertia[2, 2] == pytest.approx(0.35 * 0.033**2 / 2)
    assert read_object(EXAMPLES / "ell.toml").shape.moments.volume == pytest.approx((30 + 15) * 4e-6)
    assert read_object(EXAMPLES / "wedge.toml").shape.moments.volume == pytest.approx(0.08 * 0.05**2 / 2 * 1.2**3)
    assert read_object(EXAMPLES / "kite.toml").shape == read_polyflap(EXAMPLES / "kite.toml")


@pytest.mark.skipif(not MIT.is_dir(), reason="the MIT objects are not in ../shared")
def test_the_mit_objects_read():
    assert [body.name for body in read_objects(MIT)] == sorted(file.stem for file in MIT.glob("*.toml"))


def test_a_polyflap_with_physics_is_pointed_to_object(tmp_path):
    heavy = written(tmp_path / "heavy.toml", (EXAMPLES / "kite.toml").read_text() + "mass = 1")
    assert read_object(heavy).mass == 1
    for path in (heavy, EXAMPLES / "box.toml"):
        with pytest.raises(AffordlabError, match="--object"):
            read_polyflap(path)


@pytest.mark.parametrize("name", ["a.obj", "a.STL", "a.ply", "a.off", "a.glb", "a.dae", "ascii.stl"])
def test_a_convex_mesh_is_one_part_in_its_own_frame(tmp_path, name):
    mesh = block().apply_translation([0.2, 0, 0.1])
    body = read_object(written(tmp_path / name, mesh.export(file_type="stl_ascii") if "ascii" in name else mesh))
    assert (len(body.shape.parts), len(body.shape.vertices), body.shape.round_axis) == (1, 8, None)
    assert body.centre == pytest.approx([0.2, 0, 0.1])
    assert body.inertia == pytest.approx(500 * mesh.moment_inertia, abs=1e-9)


def test_a_box_without_a_lid_is_mended(tmp_path):
    body = read_object(written(tmp_path / "open.obj", without(block(), [0, 0, 1])))
    assert body.shape.moments.volume == pytest.approx(block().volume)


def test_an_ell_without_a_base_stays_an_ell_and_is_the_same_every_time(tmp_path, capfd):
    outline = np.array([[0, 0], [10, 0], [10, 3], [3, 3], [3, 10], [0, 10]]) / 100
    ell = trimesh.creation.extrude_triangulation(outline, [[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]], 0.03)
    path = written(tmp_path / "ell.stl", without(ell, [0, 0, -1]))
    shape = read_object(path).shape
    assert not holds(shape, [0.035, 0.035, 0.015])
    assert shape.moments.volume == pytest.approx(ell.volume, rel=0.03)
    assert shape.centre_of_mass == pytest.approx(ell.center_mass, abs=0.001)
    assert shape.lying == pytest.approx([0, 0, 0, 0, 0, 0, 1])
    assert decomposition.convex_object(trimesh.load_mesh(path, process=False).triangles).shape == shape
    assert capfd.readouterr() == ("", "")


def test_a_mug_stays_hollow_and_is_kept_on_disk(tmp_path, monkeypatch):
    shape = read_object(DATA / "objects/mug.obj").shape
    assert len(shape.parts) <= 16
    assert len(shape.vertices) <= 16 * 32
    assert not any(holds(shape, [0, 0, height]) for height in (0.02, 0.05, 0.09))
    assert holds(shape, [0.002, 0.003, 0.003])
    assert shape.centre_of_mass == pytest.approx(trimesh.load_mesh(DATA / "objects/mug.obj").center_mass, abs=0.002)
    assert shape.round_axis is None
    monkeypatch.delattr(decomposition, "convex_object")
    assert read_object(written(tmp_path / "copy.obj", (DATA / "objects/mug.obj").read_text())).shape == shape


@pytest.mark.parametrize("facing", [1, -1])
def test_the_mass_is_the_meshs_and_not_its_hulls(tmp_path, facing):
    void = block(0.5)
    void.invert()
    hollow = trimesh.util.concatenate(block(), void)
    body = read_object(written(tmp_path / "hollow.stl", trimesh.Trimesh(hollow.vertices, hollow.faces[:, ::facing])))
    assert body.mass == pytest.approx(500 * block().volume * (1 - 0.5**3))
    assert body.inertia == pytest.approx(500 * block().moment_inertia * (1 - 0.5**5), abs=1e-9)


def test_an_unwritable_cache_does_no_harm(tmp_path):
    written(tmp_path / ".cache", "a file, in the folder's way")
    assert read_object(written(tmp_path / "block.obj", block())).mass == pytest.approx(500 * block().volume)


@pytest.mark.parametrize(("sides", "is_round"), [(64, True), (8, False)])
def test_a_tilted_can_is_round_about_its_own_axis(tmp_path, sides, is_round):
    tilt = trimesh.transformations.rotation_matrix(0.5, [1, 2, 0])
    can = trimesh.creation.cylinder(0.03, 0.1, sides, transform=tilt)
    axis = read_object(written(tmp_path / "can.stl", can)).shape.round_axis
    assert abs(axis @ tilt[:3, 2]) > 0.9999 if is_round else axis is None


def test_convex_pieces_are_kept_and_placeholders_are_not():
    duck = read_object(DATA / "duck_vhacd.urdf")
    assert (len(duck.shape.parts), duck.mass, duck.friction) == (5, 0.1, None)
    assert duck.centre == pytest.approx([0, 0.02, 0])
    assert duck.inertia == pytest.approx(duck.shape.inertia * 0.1 / duck.shape.mass, abs=1e-6)


def test_a_urdf_keeps_what_is_possible(tmp_path):
    moments = (3e-5, 8e-5, 1e-4)
    body = read_object(written(tmp_path / "a.urdf", urdf(BLOCK + inertial(0.2, "0.01 0 0.015", moments))))
    assert (body.shape, body.mass) == (Box((0.1, 0.06, 0.04)), 0.2)
    assert body.centre == pytest.approx([0.01, 0, 0.015])
    assert body.inertia == pytest.approx(np.diag(moments))
    for mass, expected in ((0, 0.12), (0.3, 0.3), (40, 0.12)):
        body = read_object(written(tmp_path / f"{mass}.urdf", urdf(BLOCK + inertial(mass))))
        assert body.mass == pytest.approx(expected)
        assert body.centre == pytest.approx([0, 0, 0.02])


def test_fixed_links_are_one_body_in_the_roots_frame(tmp_path):
    joint = '<joint name="j" type="fixed"><parent link="base"/><child link="bar"/>'
    origin = f'<origin xyz="0.08 0 0" rpy="0 0 {np.pi / 2}"/></joint>'
    bar = f'<link name="bar">{BLOCK}{inertial(0.3, "0 0 0.02", (0, 0, 0))}</link>'
    base = BLOCK + inertial(0.1, "0 0 0.02", (0, 0, 0))
    body = read_object(written(tmp_path / "tee.urdf", urdf(base, joint + origin + bar)))
    assert (len(body.shape.parts), body.mass) == (2, pytest.approx(0.4))
    assert body.centre == pytest.approx([0.06, 0, 0.02])
    assert body.shape.vertices.max(axis=0) == pytest.approx([0.11, 0.05, 0.04])


def test_a_folder_holds_each_object_once(tmp_path):
    for name in ("b.TOML", "a.toml", ".hidden.toml", "README", "a.mtl", "deeper/c.toml"):
        written(tmp_path / name, BOX)
    for name in ("a.stl", "used.obj", "seen.obj"):
        written(tmp_path / name, block())
    written(tmp_path / "m.toml", 'kind = "mesh"\nfile = "used.obj"')
    written(tmp_path / "u.urdf", urdf(BLOCK + '<visual><geometry><mesh filename="seen.obj"/></geometry></visual>'))
    assert [body.name for body in read_objects(tmp_path)] == ["a.stl", "a.toml", "b", "m", "u"]


def test_a_folder_of_folders_is_entered_and_an_empty_one_refused(tmp_path):
    with pytest.raises(AffordlabError, match="holds no object"):
        read_objects(tmp_path)
    for name in ("y/model.toml", "x/model.toml"):
        written(tmp_path / name, BOX)
    assert [body.name for body in read_objects(tmp_path)] == ["x/model.toml", "y/model.toml"]


def test_an_object_is_read_again_only_once_its_mesh_changes(tmp_path):
    mesh = written(tmp_path / "block.stl", block())
    path = written(tmp_path / "m.toml", 'kind = "mesh"\nfile = "block.stl"')
    first = read_object(path)
    assert read_object(str(path)) is first
    os.utime(written(mesh, block(2)), (1, 1))
    assert read_object(path).mass == pytest.approx(8 * first.mass)


HINGE = '<link name="lid"/><joint name="hinge" type="revolute"><parent link="base"/><child link="lid"/></joint>'
TRIANGLE = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 {}\nf 1 2 3\n"
BAD = [
    ("empty.obj", "", "empty"),
    ("flat.obj", TRIANGLE.format(0), "flat"),
    ("nan.obj", TRIANGLE.format("nan"), "damaged"),
    ("corrupt.stl", "no mesh " * 50, "damaged|cannot be read"),
    ("bent.obj", without(block(), [0, 0, 1], [1, 0, 0], [0, 1, 0], [0, -1, 0]), "is open"),
    ("channel.obj", without(block(), [0, 0, 1], [0, 1, 0], [0, -1, 0]), "is open"),
    ("large.stl", block(1000), 'millimetres.*file = "large.stl" and unit = "mm"'),
    ("small.stl", block(0.001), "scale = 1000"),
    ("ball.obj", trimesh.creation.icosphere(radius=0.05), "ball"),
    ("many.ply", f"ply\nformat ascii 1.0\nelement face {MOST_TRIANGLES + 1}\n", "the limit is 5,000,000"),
    ("a.step", "", "ends in .toml"),
    ("a.toml", 'kind = "cone"', "one of polyflap, box"),
    ("a.toml", "size = [0.1, 0.1, 0.1]", "needs its kind"),
    ("a.toml", BOX + "colour = 1", "colour"),
    ("a.toml", BOX + "mass = -1", "mass, in kg, is -1"),
    ("a.toml", BOX + "friction = 0", "friction is 0"),
    ("a.toml", BOX + "centre = [0, 0, 0.05]", "outside the shape"),
    ("a.toml", BOX + 'unit = "mm"', "remove its unit"),
    ("a.toml", 'kind = "box"\nsize = [100, 60, 40]', 'add unit = "mm"'),
    ("a.toml", 'kind = "cylinder"\nradius = -0.1\nheight = 0.1', "radius is -0.1"),
    ("a.toml", 'kind = "cylinder"\nradius = 0.001\nheight = 0.2', "cannot rest"),
    ("a.toml", 'kind = "prism"\noutline = [[0, 0], [0.1, 0.1], [0.1, 0], [0, 0.1]]\nheight = 0.1', "crosses"),
    ("a.toml", 'kind = "mesh"\nfile = "gone.obj"', "gone.obj is missing"),
    ("a.urdf", urdf(BLOCK, HINGE), "joint hinge is revolute"),
    ("a.urdf", urdf(""), "no shape"),
    ("a.urdf", urdf(BLOCK + inertial(-1)), "negative mass"),
    ("a.urdf", urdf(BLOCK + inertial(1, "0.2 0 0")), "outside the shape"),
    ("a.urdf", urdf('<collision><geometry><sphere radius="0.04"/></geometry></collision>'), "ball"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[f"{name}: {cause}" for name, _, cause in BAD])
def test_bad_input_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(AffordlabError, match=cause):
        read_object(written(tmp_path / name, content))


def test_a_closed_mesh_with_a_hollow_to_one_side_has_its_true_mass_and_centre(tmp_path):
    hollow = trimesh.creation.box([0.07, 0.09, 0.09]).apply_translation([0.01, 0, 0])
    hollow.invert()
    trimesh.util.concatenate([trimesh.creation.box([0.1, 0.1, 0.1]), hollow]).export(tmp_path / "hollow.stl")
    body = read_object(tmp_path / "hollow.stl")
    solid, void = 0.1**3, 0.07 * 0.09**2
    assert body.mass == pytest.approx(500 * (solid - void), rel=1e-4)
    assert body.centre[0] == pytest.approx(-0.01 * void / (solid - void), rel=1e-3)


def test_a_folder_that_has_moved_still_extends_its_dataset(tmp_path):
    (tmp_path / "here").mkdir()
    for name, height in (("low", 0.02), ("high", 0.05)):
        (tmp_path / "here" / f"{name}.toml").write_text(f'kind = "box"\nsize = [0.05, 0.05, {height}]')
    collect(tmp_path / "pushes", 2, SceneConfig(object=tmp_path / "here"), workers=1)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert len(collect(tmp_path / "pushes", 4, SceneConfig(object=moved), workers=1).load()) == 4

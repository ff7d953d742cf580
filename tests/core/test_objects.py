"""Shapes of every kind, against trimesh, shapely and closed forms."""

from collections import Counter

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError
from affordlab.core.goals import Separation, displaced, is_near
from affordlab.core.objects.batches import Shapes, separation
from affordlab.core.objects.descriptions import shape_from_json
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.random_shapes import draw_shape
from affordlab.core.objects.resting import resting_poses, steadiness
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.objects.shape import AT_ORIGIN
from affordlab.core.objects.solids import STANDARD_BOX, STANDARD_CYLINDER, STANDARD_TEE, Box, Cylinder, Mesh, Prism
from affordlab.core.outcome import label_outcomes, topple, vertical_of
from affordlab.core.pose import place
from affordlab.sim.prisms import prism

PINE = 500  # kg/m³
LUMP = Mesh.of([np.random.default_rng(0).normal([0.01, 0.02, 0.05], [0.03, 0.02, 0.015], (30, 3))])
SHAPES = [STANDARD_POLYFLAP, STANDARD_BOX, STANDARD_CYLINDER, STANDARD_TEE, LUMP]
each_kind = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.kind)


def pose_of(turn, position=(0, 0, 0)):
    return np.array([*position, *turn.as_quat()])


def assert_as_heavy_as(shape, mesh):
    assert shape.mass == pytest.approx(PINE * mesh.volume)
    np.testing.assert_allclose(shape.centre_of_mass, mesh.center_mass, atol=1e-10)
    np.testing.assert_allclose(shape.inertia, PINE * mesh.moment_inertia, atol=1e-11)


# Mass


def test_a_box_and_a_cylinder_have_the_textbooks_inertia():
    box = Box((0.1, 0.2, 0.3))
    assert box.mass == pytest.approx(3)
    np.testing.assert_allclose(box.centre_of_mass, [0, 0, 0.15], atol=1e-12)
    np.testing.assert_allclose(box.inertia, 3 / 12 * np.diag([0.13, 0.1, 0.05]), atol=1e-12)
    cylinder = Cylinder(0.1, 0.3)
    across = (3 * 0.1**2 + 0.3**2) / 12
    assert cylinder.mass == pytest.approx(PINE * np.pi * 0.003)
    np.testing.assert_allclose(cylinder.centre_of_mass, [0, 0, 0.15], atol=1e-12)
    np.testing.assert_allclose(cylinder.inertia, cylinder.mass * np.diag([across, across, 0.1**2 / 2]), atol=1e-12)


@given(st.integers(0, 999), st.sampled_from([1, -1]))
def test_a_prism_and_its_parts_are_as_heavy_as_its_mesh(seed, direction):
    points = np.random.default_rng(seed).uniform(0.02, 0.1, 9) * np.exp(2j * np.pi * np.arange(9) / 9) + 0.05
    outline = np.column_stack([points.real, points.imag])[::direction]
    shape = Prism(tuple(map(tuple, outline.tolist())), 0.04)
    mesh = trimesh.Trimesh(*prism(outline, 0.04))
    assert_as_heavy_as(shape, mesh)
    assert_as_heavy_as(Mesh.of([part.vertices for part in shape.parts]), mesh)


def test_a_lump_is_as_heavy_as_its_hull():
    assert_as_heavy_as(LUMP, trimesh.convex.convex_hull(np.array(LUMP.hulls[0])))


def test_a_denser_object_keeps_its_centre_and_its_radii_of_gyration():
    heavy = RigidObject.of(STANDARD_TEE).with_mass(2)
    np.testing.assert_allclose(heavy.inertia / 2, STANDARD_TEE.inertia / STANDARD_TEE.mass)
    np.testing.assert_array_equal(heavy.centre, STANDARD_TEE.centre_of_mass)


@each_kind
def test_the_triangles_of_every_part_close_it_and_face_outwards(shape):
    for part in shape.parts:
        mesh = trimesh.Trimesh(part.vertices, part.triangles, process=False)
        assert mesh.is_volume and mesh.is_convex


# Descriptions


@each_kind
def test_a_shape_and_an_object_come_back_from_json(shape):
    again = shape_from_json(shape.to_json())
    assert again == shape and hash(again) == hash(shape) and again.to_json() == shape.to_json()
    body = RigidObject(shape, "mine", 0.3, np.array([0.01, 0, 0.02]), 1e-4 * np.diag([1, 2, 2.5]), friction=0.4)
    read = RigidObject.from_json(body.to_json())
    assert (read.shape, read.name, read.mass, read.friction) == (shape, "mine", 0.3, 0.4)
    np.testing.assert_allclose([read.centre, *read.inertia], [body.centre, *body.inertia], rtol=1e-8)


@pytest.mark.parametrize("text", ["[]", "{}", '{"kind": "torus"}', '{"kind": "box", "size": [1, 1]}', "box"])
def test_other_json_is_no_shape(text):
    with pytest.raises(ValueError, match=r"shape|Expecting value"):
        shape_from_json(text)


@pytest.mark.parametrize("length", [0, -0.1, np.nan, np.inf])
def test_a_solid_needs_lengths_above_zero(length):
    for make in (lambda: Box((0.1, length, 0.1)), lambda: Cylinder(length, 0.1)):
        with pytest.raises(AffordlabError):
            make()


@given(st.integers(0, 999))
def test_a_mirror_image_mirrors_vertices_centre_and_inertia(seed):
    _, shape = draw_shape(np.random.default_rng(seed))
    mirror = np.diag([1, -1, 1])
    image = shape.mirrored
    assert KDTree(image.vertices).query(shape.vertices @ mirror)[0].max() < 1e-9
    np.testing.assert_allclose(image.centre_of_mass, mirror @ shape.centre_of_mass, atol=1e-10)
    np.testing.assert_allclose(image.inertia, mirror @ shape.inertia @ mirror, atol=1e-11)
    assert image.mirrored == shape == shape_from_json(shape.to_json())


# Resting


def test_a_box_tips_where_its_centre_passes_over_an_edge():
    box = Box((0.1, 0.06, 0.08))
    assert steadiness(box, AT_ORIGIN) == pytest.approx(np.arctan2(0.03 - 0.002, 0.04), abs=0.003)
    assert steadiness(box, AT_ORIGIN, np.array([0.055, 0, 0.04])) < 0


@pytest.mark.parametrize(
    ("shape", "sides"), [(STANDARD_BOX, 6), (Box((0.01, 0.1, 0.1)), 2), (STANDARD_CYLINDER, 2), (STANDARD_TEE, 6)]
)
def test_the_sides_on_which_a_solid_rests_steadily(shape, sides):
    assert len(resting_poses(shape)) == sides


@given(st.integers(0, 999))
def test_at_rest_a_shape_touches_the_table_around_the_point_under_its_centre(seed):
    _, shape = draw_shape(np.random.default_rng(seed))
    poses = resting_poses(shape)
    assert np.isclose(vertical_of(poses)[:, 2], 1).any()  # the side on which it was drawn
    for pose in poses:
        vertices = place(pose, shape.vertices)
        centre = place(pose, shape.centre_of_mass[None])[0]
        assert vertices[:, 2].min() == pytest.approx(0, abs=1e-9)
        assert shapely.MultiPoint(vertices[vertices[:, 2] < 0.001, :2]).convex_hull.contains(shapely.Point(centre[:2]))


def test_a_mesh_that_would_fall_is_laid_on_a_side():
    assert steadiness(LUMP, AT_ORIGIN) < 0 < steadiness(LUMP, LUMP.lying)
    assert place(LUMP.lying, LUMP.vertices)[:, 2].min() == pytest.approx(0, abs=1e-9)


# Round objects

RIM = 0.04 * np.exp(2j * np.pi * np.arange(40) / 40) + (0.03 + 0.01j)
DISC_BESIDE_ITS_ORIGIN = Prism(tuple(zip(RIM.real.tolist(), RIM.imag.tolist(), strict=True)), 0.05)


def spun(shape, pose, angle):
    """After a turn about the line through its centre along its own z axis."""
    turn = Rotation.from_quat(pose[3:])
    then = turn * Rotation.from_euler("z", angle)
    return pose_of(then, pose[:3] + turn.apply(shape.centre_of_mass) - then.apply(shape.centre_of_mass))


@given(st.integers(0, 999), st.floats(0.3, 3), st.sampled_from([STANDARD_CYLINDER, DISC_BESIDE_ITS_ORIGIN]))
def test_a_round_objects_turn_about_its_axis_is_no_error(seed, angle, shape):
    pose = pose_of(Rotation.random(rng=seed), (0.5, 0.1, 0.2))
    turned = spun(shape, pose, angle)
    shifted = turned + np.eye(7)[0] * 0.02
    others = np.array([[turned, shifted]])
    np.testing.assert_allclose(Shapes.of(shape).distance(pose[None, None], others), [[0, 0.02]], atol=1e-9)
    np.testing.assert_allclose(
        separation(Shapes.of(shape), pose[None, None], others), [[[0, 0.02]], [[0, 0]]], atol=1e-6
    )
    assert is_near(shape, pose, turned) and not is_near(shape, pose, shifted)


def test_the_same_turn_is_an_error_of_a_box_beside_it_in_a_batch():
    shapes = Shapes((STANDARD_CYLINDER, STANDARD_BOX))
    turned = spun(STANDARD_BOX, AT_ORIGIN, 1.0)
    pose = np.array(2 * [[AT_ORIGIN, turned]])
    chord = 2 * np.hypot(0.05, 0.03) * np.sin(0.5)
    np.testing.assert_allclose(shapes.distance(pose[:, :1], pose[:, 1:])[:, 0], [0, chord], atol=1e-9)
    np.testing.assert_allclose(separation(shapes, pose[:, :1], pose[:, 1:])[1][:, 0], [0, 1], atol=1e-6)
    assert list(label_outcomes(shapes, pose, vertical_of(pose[:, -1]))) == ["miss", "slide"]
    assert not is_near(STANDARD_BOX, AT_ORIGIN, turned)


def test_a_round_objects_lean_is_an_error_however_it_has_turned():
    leaning = spun(STANDARD_CYLINDER, pose_of(Rotation.from_euler("x", 0.4)), 2.0)
    assert Separation.between(STANDARD_CYLINDER, AT_ORIGIN, leaning) == pytest.approx((0, 0.4), abs=1e-6)


def test_a_cylinder_that_falls_flips_and_one_that_rolls_slides():
    fallen = pose_of(Rotation.from_euler("x", np.pi / 2), (0, 0, 0.035))
    rolled = spun(STANDARD_CYLINDER, fallen, 2.0) - np.eye(7)[0] * 0.07
    pose = np.array([[AT_ORIGIN, fallen], [fallen, rolled]])
    shapes = Shapes.of(STANDARD_CYLINDER, 2)
    assert list(label_outcomes(shapes, pose, topple(shapes, pose[:, -1]))) == ["flip", "slide"]


def test_no_goal_of_a_round_object_is_only_a_turn():
    rng = np.random.default_rng(0)
    goals = np.array([displaced(STANDARD_CYLINDER, AT_ORIGIN, 0.3, rng) for _ in range(50)])
    assert np.linalg.norm(goals[:, :2], axis=1).min() > 0.01


# Random shapes


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    return [draw_shape(rng) for _ in range(400)]


def test_every_kind_is_drawn_as_often_and_stands_steadily(drawn):
    counts = Counter(kind for kind, _ in drawn)
    assert set(counts) == {"polyflap", "prism", "box", "cylinder", "lump"} and min(counts.values()) > 60
    assert min(steadiness(shape, AT_ORIGIN) for _, shape in drawn) >= 0.1
    np.testing.assert_allclose([shape.vertices[:, 2].min() for _, shape in drawn], 0, atol=1e-9)


@pytest.mark.parametrize("kind", ["prism", "box", "cylinder", "lump"])
def test_solids_are_40_to_160_mm_across_and_flat_to_tall(drawn, kind):
    shapes = [shape for its_kind, shape in drawn if its_kind == kind]
    across = np.array([pdist(shape.vertices[:, :2]).max() for shape in shapes])
    tallness = np.array([shape.vertices[:, 2].max() for shape in shapes]) / across
    assert 0.0398 < across.min() < 0.05 and 0.15 < across.max() < 0.1602
    assert tallness.min() < 0.2 and tallness.max() > 1.2


def test_polyflaps_among_them_are_no_larger(drawn):
    across = [pdist(shape.corners).max() for kind, shape in drawn if kind == "polyflap"]
    assert min(across) > 0.04 and max(across) < 0.1602


def test_a_third_of_the_prisms_are_concave(drawn):
    sheets = [shapely.Polygon(shape.outline) for kind, shape in drawn if kind == "prism"]
    assert all(sheet.is_valid for sheet in sheets)
    assert np.mean([sheet.area < 0.999 * sheet.convex_hull.area for sheet in sheets]) == pytest.approx(1 / 3, abs=0.11)

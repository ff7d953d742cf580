import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affordlab.core.objects.batches import Shapes
from affordlab.core.objects.finger import finger_clearance
from affordlab.core.objects.nearest import shortest_way
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP, Polyflap
from affordlab.core.objects.random_polyflaps import draw_polyflap
from affordlab.core.objects.resting import resting_poses
from affordlab.core.outcome import label_outcomes, topple, vertical_of
from affordlab.core.pose import place
from affordlab.sim.prisms import prism

AT_ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])
STANDARD = Shapes.of(STANDARD_POLYFLAP)


def turned(axis, angle, shift=(0, 0, 0)):
    return np.array([*shift, *Rotation.from_euler(axis, angle).as_quat()])


def test_mass_centre_and_inertia_are_those_of_two_boxes():
    lying = trimesh.creation.box(bounds=[[0, -0.05, 0], [0.1, 0.05, 0.004]])
    raised = trimesh.creation.box(bounds=[[0, -0.05, 0], [0.004, 0.05, 0.1]])
    solid = lying + raised
    assert STANDARD_POLYFLAP.mass == pytest.approx(0.1)
    np.testing.assert_allclose(STANDARD_POLYFLAP.centre_of_mass, solid.center_mass, atol=1e-12)
    np.testing.assert_allclose(STANDARD_POLYFLAP.inertia, solid.moment_inertia * 0.1 / solid.volume, atol=1e-12)


@given(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2))
def test_distance_to_a_concave_plate_agrees_with_shapely(x, y):
    notched = ((-0.05, -0.05), (0.1, -0.05), (0.04, 0.0), (0.1, 0.06), (-0.05, 0.05))
    plate = Polyflap(notched, ((0, -1), (0, 1)), 1.0).plates[0]
    point = np.array([x, y, 0.002])
    expected = shapely.Polygon(notched).intersection(shapely.box(0, -1, 1, 1)).distance(shapely.Point(x, y))
    found = min(np.linalg.norm(shortest_way(point[None], part.vertices)) for part in plate.parts)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("tip", "gap", "direction"),
    [
        ((-0.03, 0, 0.05), 0.022, (1, 0, 0)),
        ((0.06, 0, 0.02), 0.008, (0, 0, -1)),
        ((0.004, 0.07, 0.05), 0.012, (0, -1, 0)),
    ],
)
def test_finger_clearance(tip, gap, direction):
    found_gap, found_direction = finger_clearance(STANDARD, AT_ORIGIN[None, None], np.array([[tip]]))
    np.testing.assert_allclose([*found_gap[0], *found_direction[0, 0]], [gap, *direction], atol=1e-9)


def test_the_rod_meets_a_plate_that_hangs_over_the_ball():
    leaning = Polyflap(STANDARD_POLYFLAP.outline, STANDARD_POLYFLAP.fold, np.pi / 4)
    gap, direction = finger_clearance(Shapes.of(leaning), AT_ORIGIN[None, None], np.array([[[-0.08, 0, 0.02]]]))
    np.testing.assert_allclose([*gap[0], *direction[0, 0]], [0.08 - 0.1 / np.sqrt(2) - 0.004, 1, 0, 0], atol=1e-9)


@given(st.integers(0, 999))
def test_any_polyflap_has_the_mass_centre_and_inertia_of_its_mesh(seed):
    polyflap = draw_polyflap(np.random.default_rng(seed))
    meshes = []
    for plate in polyflap.plates:
        vertices, faces = prism(plate.polygon, 0.004)
        meshes.append(
            trimesh.Trimesh(plate.origin + vertices @ plate.axes, faces[:, :: round(np.linalg.det(plate.axes))])
        )
    solid = trimesh.util.concatenate(meshes)
    assert polyflap.mass == pytest.approx(1250 * 0.004 * shapely.Polygon(polyflap.outline).area)
    np.testing.assert_allclose(polyflap.centre_of_mass, solid.center_mass, atol=1e-8)
    np.testing.assert_allclose(polyflap.inertia, 1250 * solid.moment_inertia, atol=1e-9)
    np.testing.assert_allclose(polyflap.mirrored.centre_of_mass, polyflap.centre_of_mass * [1, -1, 1], atol=1e-9)
    assert polyflap.vertices[:, 2].min() == pytest.approx(0, abs=1e-9)


def test_padding_changes_no_polyflaps_distances():
    rng = np.random.default_rng(0)
    shapes = Shapes(tuple(draw_polyflap(rng) for _ in range(12)))
    pose = np.dstack([0.02 * rng.normal(size=(12, 5, 3)), rng.normal(size=(12, 5, 4))])
    tip = rng.normal(0, 0.05, (12, 5, 3))
    gaps = finger_clearance(shapes, pose, tip)[0]
    distances = shapes.distance(pose, pose[:, :1])
    for row, polyflap in enumerate(shapes.each):
        np.testing.assert_allclose(finger_clearance(shapes[[row]], pose[[row]], tip[[row]])[0][0], gaps[row])
        corners = place(pose[row], polyflap.corners)
        np.testing.assert_allclose(np.linalg.norm(corners - corners[0], axis=-1).mean(axis=1), distances[row])


def test_the_standard_polyflap_rests_on_either_plate_either_side_or_as_a_tent():
    verticals = vertical_of(resting_poses(STANDARD_POLYFLAP)).round(2).tolist()
    assert sorted(verticals) == [[-0.71, 0, -0.71], [0, -1, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("middle", "last", "outcome"),
    [
        (AT_ORIGIN, turned("z", 0, (0.0015, 0, 0)), "miss"),
        (AT_ORIGIN, turned("z", 0, (0.003, 0, 0)), "slide"),
        (AT_ORIGIN, turned("z", 2.0), "slide"),
        (turned("y", -0.2), AT_ORIGIN, "tilt"),
        # The centre of mass lies on the diagonal, so 45° divides falling back from falling over.
        (AT_ORIGIN, turned("y", -np.pi / 4 + 0.05), "tilt"),
        (AT_ORIGIN, turned("y", -np.pi / 4 - 0.05), "flip"),
    ],
)
def test_outcomes(middle, last, outcome):
    pose = np.array([[AT_ORIGIN, middle, last]])
    assert label_outcomes(STANDARD, pose, topple(STANDARD, pose[:, -1])) == [outcome]


def test_toppling_agrees_with_the_simulator(episodes):
    by_geometry = label_outcomes(episodes.shapes, episodes.pose, topple(episodes.shapes, episodes.pose[:, -1]))
    as_it_lies = label_outcomes(episodes.shapes, episodes.pose, vertical_of(episodes.pose[:, -1]))
    assert np.mean(by_geometry == episodes.outcome) >= max(0.98, np.mean(as_it_lies == episodes.outcome))

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affordlab.core.finger import finger_clearance
from affordlab.core.outcome import label_outcomes, topple, vertical_of
from affordlab.core.polyflap import STANDARD_POLYFLAP, Polyflap

AT_ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])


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
    assert np.linalg.norm(plate.nearest(point) - point) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("tip", "gap", "direction"),
    [
        ((-0.03, 0, 0.05), 0.022, (1, 0, 0)),
        ((0.06, 0, 0.02), 0.008, (0, 0, -1)),
        ((0.004, 0.07, 0.05), 0.012, (0, -1, 0)),
    ],
)
def test_finger_clearance(tip, gap, direction):
    found_gap, found_direction = finger_clearance(STANDARD_POLYFLAP, AT_ORIGIN, np.array([tip]))
    np.testing.assert_allclose([*found_gap, *found_direction[0]], [gap, *direction], atol=1e-9)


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
    assert label_outcomes(STANDARD_POLYFLAP, pose, topple(STANDARD_POLYFLAP, pose[:, -1])) == [outcome]


def test_toppling_agrees_with_the_simulator(episodes):
    by_geometry = label_outcomes(episodes.polyflap, episodes.pose, topple(episodes.polyflap, episodes.pose[:, -1]))
    as_it_lies = label_outcomes(episodes.polyflap, episodes.pose, vertical_of(episodes.pose[:, -1]))
    assert np.mean(by_geometry == episodes.outcome) >= max(0.98, np.mean(as_it_lies == episodes.outcome))

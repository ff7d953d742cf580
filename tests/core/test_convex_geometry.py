"""Convex pieces and shortest ways, against shapely, trimesh and brute force."""

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation

from affordlab.core.objects.batches import Shapes
from affordlab.core.objects.finger import finger_clearance
from affordlab.core.objects.nearest import shortest_way
from affordlab.core.objects.polyflap import THICKNESS, Polyflap
from affordlab.core.objects.polygons import area_moments, convex_pieces
from affordlab.core.objects.random_shapes import draw_shape
from affordlab.core.objects.solids import STANDARD_TEE, Box, Cylinder

SEEDS = st.integers(0, 9999)
# Points on a coarse grid are often equal, in line, or in one plane.
GRID_POINTS = st.lists(st.tuples(*3 * [st.integers(-2, 2)]), min_size=1, max_size=6)


def assert_tiled(sheet, pieces):
    tiles = [shapely.Polygon(piece) for piece in pieces]
    assert all(tile.area > 0 and tile.exterior.is_ccw for tile in tiles)
    assert sum(tile.convex_hull.area for tile in tiles) == pytest.approx(sheet.area, rel=1e-6)
    uncovered = shapely.symmetric_difference(shapely.union_all(tiles, grid_size=1e-10), sheet, grid_size=1e-10)
    assert uncovered.area < 1e-6 * sheet.area


def star(rng, count):
    points = rng.uniform(0.02, 0.1, count) * np.exp(2j * np.pi * np.arange(count) / count)
    return np.column_stack([points.real, points.imag])


def squares(rng):
    """The outline of some 10 mm squares that hang together, with a vertex every 10 mm along its straight sides."""
    walk = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])[rng.integers(4, size=30)].cumsum(axis=0)
    joined = shapely.union_all(shapely.box(*walk.T, *(walk + 1).T))
    return 0.01 * np.array(joined.exterior.coords)[:-1]


def spiral(count):
    angles = np.linspace(0, 8 * np.pi, count // 2)
    outer = (0.02 + 0.003 * angles) * np.exp(1j * angles)
    points = np.concatenate([outer, (outer - 0.008 * np.exp(1j * angles))[::-1]])
    return np.column_stack([points.real, points.imag])


@given(SEEDS, st.integers(3, 30), st.sampled_from([1, -1]))
def test_convex_pieces_tile_a_star_listed_either_way_round(seed, count, direction):
    outline = star(np.random.default_rng(seed), count)[::direction]
    sheet = shapely.Polygon(outline)
    assert_tiled(sheet, convex_pieces(outline))
    moments = area_moments(outline)
    assert moments.area == pytest.approx(direction * sheet.area)
    np.testing.assert_allclose(moments.centre, sheet.centroid.coords[0], atol=1e-12)


@given(SEEDS, st.sampled_from([0, 0.3]))
def test_convex_pieces_tile_an_outline_with_many_points_in_line(seed, angle):
    outline = squares(np.random.default_rng(seed)) @ Rotation.from_euler("z", angle).as_matrix()[:2, :2]
    assume(shapely.Polygon(outline).is_valid)
    assert_tiled(shapely.Polygon(outline), convex_pieces(outline))


@pytest.mark.parametrize("outline", [spiral(60), spiral(1000), star(np.random.default_rng(0), 1000)], ids=len)
def test_convex_pieces_tile_spirals_and_a_thousand_vertices(outline):
    assert_tiled(shapely.Polygon(outline), convex_pieces(outline))


def test_a_convex_outline_stays_whole_and_a_tee_is_few_pieces():
    with_midpoints = np.array([[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [0, 2]]) / 20
    assert [len(piece) for piece in convex_pieces(with_midpoints)] == [4]
    assert len(STANDARD_TEE.parts) <= 3


@settings(max_examples=100)
@given(SEEDS, st.sampled_from(["star", "squares", "spiral"]), st.booleans())
def test_a_fold_through_notches_leaves_plates_that_are_tiled(seed, kind, through_a_vertex):
    rng = np.random.default_rng(seed)
    outline = {"star": star(rng, 14), "squares": squares(rng), "spiral": spiral(60)}[kind]
    sheet = shapely.Polygon(outline)
    left, _, right, _ = sheet.bounds
    x = rng.choice(outline[:, 0]) if through_a_vertex else rng.uniform(left, right)
    assume(sheet.is_valid and left + THICKNESS < x < right - THICKNESS)
    polyflap = Polyflap(tuple(map(tuple, outline.tolist())), ((x, 0), (x, 1)), 1.0)
    lying = (sheet & shapely.box(x, -1, 1, 1)).buffer(0)  # without the lines that only run along the fold
    assert_tiled(lying, [part.vertices[: len(part.vertices) // 2, :2] for part in polyflap.plates[0].parts])
    assert sum(part.moments.volume for part in polyflap.parts) == pytest.approx(THICKNESS * sheet.area)


# Shortest ways


def way_by_least_squares(first, second):
    """The shortest mixture of the differences. A row of ones asks for weights that sum to 1, up to a factor."""
    differences = (second[:, None] - first).reshape(-1, 3)
    weights, _ = nnls(np.vstack([differences.T, np.ones(len(differences))]), [0, 0, 0, 1])
    return weights @ differences / weights.sum()


@settings(max_examples=150)
@given(SEEDS, st.integers(1, 20), st.integers(1, 20), st.sampled_from([0.0, 0.05, 0.2]))
def test_the_shortest_way_between_hulls(seed, count, other_count, apart):
    rng = np.random.default_rng(seed)
    first = rng.normal(0, 0.03, (count, 3))
    second = rng.normal(0, 0.03, (other_count, 3)) + rng.normal(0, apart, 3)
    np.testing.assert_allclose(shortest_way(first, second), way_by_least_squares(first, second), atol=1e-7)


@settings(max_examples=300)
@given(GRID_POINTS, GRID_POINTS, st.sampled_from([0, 0.7]))
def test_the_shortest_way_between_points_lines_and_flat_sets(first, second, angle):
    turn = Rotation.from_rotvec([angle, 2 * angle, -angle])
    first = turn.apply(0.01 * np.array(first))
    second = turn.apply(0.01 * np.array(second))
    np.testing.assert_allclose(shortest_way(first, second), way_by_least_squares(first, second), atol=1e-7)


def distances_by_trimesh(shape, points):
    """To the nearest of all its parts' triangles, or 0 where a point lies behind all those of one part."""
    distances = []
    for part in shape.parts:
        mesh = trimesh.Trimesh(part.vertices, part.triangles, process=False)
        heights = ((points[:, None] - mesh.triangles[:, 0]) * mesh.face_normals).sum(axis=-1)
        distances.append(trimesh.proximity.closest_point_naive(mesh, points)[1] * (heights.max(axis=1) > 0))
    return np.min(distances, axis=0)


def test_the_nearest_points_of_a_batch_of_every_kind():
    rng = np.random.default_rng(0)
    drawn = [draw_shape(rng)[1] for _ in range(14)]
    shapes = Shapes((*drawn, STANDARD_TEE, drawn[0]))
    points = shapes.centre_of_mass[:, None] + rng.normal(0, 0.03, (16, 20, 3))
    distances = np.linalg.norm(shapes.nearest(points) - points, axis=-1)
    expected = [distances_by_trimesh(shape, own) for shape, own in zip(shapes.each, points, strict=True)]
    np.testing.assert_allclose(distances, expected, atol=1e-7)
    assert 0.05 < np.mean(distances == 0) < 0.5


# The finger


@pytest.mark.parametrize(
    ("shape", "tip", "radius", "gap", "direction"),
    [
        (Box((0.1, 0.06, 0.08)), (-0.08, 0, 0.02), 0.008, 0.022, (1, 0, 0)),
        (Box((0.1, 0.06, 0.08)), (-0.08, 0, 0.02), 0.015, 0.015, (1, 0, 0)),
        (Box((0.1, 0.06, 0.08)), (0.08, 0, 0.12), 0.01, 0.04, (-0.6, 0, -0.8)),
        (Box((0.1, 0.06, 0.08)), (0.055, 0, 0.02), 0.008, -0.003, (-1, 0, 0)),
        (Cylinder(0.03, 0.1), (0, 0.05, 0.05), 0.008, 0.012, (0, -1, 0)),
        (STANDARD_TEE, (0.04, -0.05, 0.015), 0.008, 0.012, (0, 1, 0)),
    ],
)
def test_the_fingers_clearance_in_closed_form(shape, tip, radius, gap, direction):
    found = finger_clearance(Shapes.of(shape), np.array([[[0, 0, 0, 0, 0, 0, 1.0]]]), np.array([[tip]]), radius)
    np.testing.assert_allclose([*found[0][0], *found[1][0, 0]], [gap, *direction], atol=1e-9)


def test_the_clearance_of_ball_and_rod_at_any_pose_and_radius():
    rng = np.random.default_rng(1)
    shapes = Shapes(tuple(draw_shape(rng)[1] for _ in range(40)))
    turns = Rotation.random(40, rng=rng)
    pose = np.column_stack([rng.normal(0, 0.01, (40, 3)), turns.as_quat()])
    tip = rng.normal([0, 0, -0.03], 0.07, (40, 3))
    radii = rng.uniform(0.004, 0.02, 40)
    gaps = finger_clearance(shapes, pose[:, None], tip[:, None], radii)[0][:, 0]
    nearer = []
    for row, shape in enumerate(shapes.each):
        parts = [turns[row].apply(part.vertices) + pose[row, :3] for part in shape.parts]
        axis = tip[row] + [[0, 0, 0], [0, 0, 1]]
        to_tip = min(np.linalg.norm(way_by_least_squares(axis[:1], part)) for part in parts)
        to_axis = min(np.linalg.norm(way_by_least_squares(axis, part)) for part in parts)
        if to_axis > 1e-6:  # a rod that passes right through a face is not seen
            assert gaps[row] == pytest.approx(min(to_tip - radii[row], to_axis - radii[row] / 2), abs=1e-7)
            nearer.append("ball" if to_tip - radii[row] < to_axis - radii[row] / 2 else "rod")
    assert min(nearer.count("ball"), nearer.count("rod")) >= 8

"""How a shape can lie on the table."""

import numpy as np
from scipy.spatial import ConvexHull

from ..pose import make_pose, rotation_between, rotation_of
from .shape import AT_ORIGIN, Shape

STEADY = 0.1  # radians that a pose can lean in any direction and still fall back
BARELY_STEADY = 0.02  # radians; any less, and an engine's jitter may tip it
UP = np.array([0.0, 0.0, 1.0])
_TOUCHING = 1e-4  # metres
_WORN = 0.002  # metres of the patch's rim that bear nothing, since the simulator rounds edges and corners off
_TO_THE_LEFT = np.array([-1, 1])  # of y and x
_FOOT = _TOUCHING * np.vstack([np.eye(2), -np.eye(2)])  # the corners (4, 2) of a tiny square


def support_edges(shape: Shape, pose: np.ndarray, centre: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the support polygon, on which the shape stands at `pose` (7,).

    Args:
        shape: What stands.
        pose: (7,).
        centre: (3,), its centre of mass, where that is not the shape's own.

    Returns:
        Each edge's outward normal (E, 2) in the world, and the lean (E,) in radians that tips it over that edge.
    """
    import shapely  # which training does without

    vertices = shape.vertices - (shape.centre_of_mass if centre is None else centre)
    if pose is not AT_ORIGIN:
        vertices = vertices @ rotation_of(pose).T
    lowest = vertices[:, 2].min()
    feet = vertices[vertices[:, 2] < lowest + 10 * _TOUCHING, :2]
    # Each foot is a tiny square, so that one or two of them still span a patch.
    patch = shapely.convex_hull(shapely.linestrings((feet[:, None] + _FOOT).reshape(-1, 2)))
    rim = shapely.get_coordinates(patch)  # clockwise, and closed
    normals = (rim[1:] - rim[:-1])[:, ::-1] * _TO_THE_LEFT
    normals /= np.hypot(*normals.T)[:, None]
    distances = (normals * rim[1:]).sum(axis=1)  # from the centre of mass, seen from above
    return normals, np.arctan2(distances - _WORN, -lowest)


def steadiness(shape: Shape, pose: np.ndarray, centre: np.ndarray | None = None) -> float:
    """The least lean in radians that tips it over from `pose` (7,); negative where it falls by itself."""
    return float(support_edges(shape, pose, centre)[1].min())


def lying_on(shape: Shape, down: np.ndarray) -> np.ndarray:
    """The pose (7,) on the table in which a direction (3,) of the object's frame points down."""
    rotation = rotation_between(down, -UP)
    lowest = (shape.vertices @ rotation[2]).min()
    return make_pose(-lowest * UP, rotation)


def sides_of(shape: Shape, centre: np.ndarray | None = None) -> list[np.ndarray]:
    """The outward normals (3,) of those faces of its hull on which it stays, however unsteadily."""
    centre = shape.centre_of_mass if centre is None else centre
    hull = ConvexHull(shape.vertices)
    corners = (hull.points[hull.simplices] - centre).mT  # (T, 3, corner)
    normals = hull.equations[:, :3]
    has_area = np.linalg.det(corners) != 0
    shares = np.linalg.solve(corners[has_area], normals[has_area, :, None])[..., 0]
    is_under_centre = shares.min(axis=1) > -1e-9  # the ray down from the centre of mass passes through the triangle
    sides: list[np.ndarray] = []
    for down in normals[has_area][is_under_centre]:
        if all(down @ other < np.cos(STEADY) for other in sides):
            sides.append(down)
    return sides


def resting_poses(shape: Shape, centre: np.ndarray | None = None) -> np.ndarray:
    """A pose (R, 7) for each side on which it lies steadily. A round shape would roll on any but its ends."""
    axis = shape.round_axis
    sides = [down for down in sides_of(shape, centre) if axis is None or abs(down @ axis) > np.cos(STEADY)]
    poses = [lying_on(shape, down) for down in sides]
    return np.array([pose for pose in poses if steadiness(shape, pose, centre) >= STEADY]).reshape(-1, 7)


def usual_pose(shape: Shape, centre: np.ndarray | None = None) -> np.ndarray:
    """The pose (7,) with its z axis up, if it lies steadily about so, and else the steadiest."""
    if shape.vertices[:, 2].min() == 0 and steadiness(shape, AT_ORIGIN, centre) >= STEADY:
        return AT_ORIGIN
    sides = sides_of(shape, centre)
    most_upright = min(sides, key=lambda down: down[2])
    upright = lying_on(shape, most_upright)
    if -most_upright[2] > np.cos(STEADY) and steadiness(shape, upright, centre) >= STEADY:
        return upright
    return max((lying_on(shape, down) for down in sides), key=lambda pose: steadiness(shape, pose, centre))

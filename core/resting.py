"""How a polyflap can lie on the table."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from .polyflap import Polyflap
from .pose import make_pose, rotation_of

STEADY = 0.1  # radians that a pose can lean in any direction and still fall back
UP = np.array([0.0, 0.0, 1.0])
_TOUCHING = 1e-4  # metres
_WORN = 0.002  # metres of the patch's rim that bear nothing, since the simulator rounds edges and corners off
_FOOT = _TOUCHING * np.vstack([np.eye(2), -np.eye(2)])  # the corners (4, 2) of a tiny square


def support_edges(polyflap: Polyflap, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the support polygon, on which the polyflap stands at `pose` (7,).

    Returns:
        Each edge's outward normal (E, 2) in the world, and the lean (E,) in radians that tips it over that edge.
    """
    vertices = (polyflap.vertices - polyflap.centre_of_mass) @ rotation_of(pose).T
    lowest = vertices[:, 2].min()
    feet = vertices[vertices[:, 2] < lowest + 10 * _TOUCHING, :2]
    # Each foot is a tiny square, so that one or two of them still span a patch.
    edges = ConvexHull((feet[:, None] + _FOOT).reshape(-1, 2)).equations
    distances = -edges[:, 2]  # from the centre of mass, seen from above
    return edges[:, :2], np.arctan2(distances - _WORN, -lowest)


def steadiness(polyflap: Polyflap, pose: np.ndarray) -> float:
    """The least lean in radians that tips it over from `pose` (7,); negative where it falls by itself."""
    return float(support_edges(polyflap, pose)[1].min())


def lying_on(polyflap: Polyflap, down: np.ndarray) -> np.ndarray:
    """The pose (7,) on the table in which a direction (3,) of the object's frame points down."""
    rotation = Rotation.align_vectors(-UP, down)[0].as_matrix()
    lowest = (polyflap.vertices @ rotation[2]).min()
    return make_pose(-lowest * UP, rotation)


def resting_poses(polyflap: Polyflap) -> np.ndarray:
    """A pose (R, 7) for each side on which it lies steadily."""
    hull = ConvexHull(polyflap.vertices)
    sides: list[np.ndarray] = []
    for corners, down in zip(hull.points[hull.simplices], hull.equations[:, :3], strict=True):
        shares = np.linalg.solve((corners - polyflap.centre_of_mass).T, down)
        is_under_centre = shares.min() > -1e-9  # the ray down from the centre of mass passes through this triangle
        is_new = all(down @ other < np.cos(STEADY) for other in sides)
        if is_under_centre and is_new:
            sides.append(down)
    poses = [lying_on(polyflap, down) for down in sides]
    return np.array([pose for pose in poses if steadiness(polyflap, pose) >= STEADY]).reshape(-1, 7)

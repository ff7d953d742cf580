"""How a polyflap can lie on the table."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from .polyflap import Polyflap
from .pose import make_pose, rotation_of

STEADY = 0.1  # radians that a pose can lean in any direction and still fall back
UP = np.array([0.0, 0.0, 1.0])
_TOUCHING = 1e-4  # metres
_WORN = 0.002  # of the patch's rim that bears nothing, since the simulator rounds edges and corners off


def support_edges(polyflap: Polyflap, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each edge of the patch that it stands on: the way out (E, 2), and the lean that tips it over that edge."""
    vertices = (polyflap.vertices - polyflap.centre_of_mass) @ rotation_of(pose).T
    lowest = vertices[:, 2].min()
    feet = vertices[vertices[:, 2] < lowest + 10 * _TOUCHING, :2]
    # Each foot is a tiny square, so that one or two of them still span a patch.
    edges = ConvexHull((feet[:, None] + _TOUCHING * np.vstack([np.eye(2), -np.eye(2)])).reshape(-1, 2)).equations
    return edges[:, :2], np.arctan2(-edges[:, 2] - _WORN, -lowest)


def steadiness(polyflap: Polyflap, pose: np.ndarray) -> float:
    """The least lean that tips it over; negative where it falls by itself."""
    return float(support_edges(polyflap, pose)[1].min())


def lying_on(polyflap: Polyflap, down: np.ndarray) -> np.ndarray:
    """The pose on the table in which a direction of the object's frame points down."""
    rotation = Rotation.align_vectors(-UP, down)[0].as_matrix()
    return make_pose(-(polyflap.vertices @ rotation[2]).min() * UP, rotation)


def resting_poses(polyflap: Polyflap) -> np.ndarray:
    """A pose (R, 7) for each side on which it lies steadily."""
    hull, sides = ConvexHull(polyflap.vertices), list[np.ndarray]()
    for corners, down in zip(hull.points[hull.simplices], hull.equations[:, :3], strict=True):
        shares = np.linalg.solve((corners - polyflap.centre_of_mass).T, down)
        if shares.min() > -1e-9 and all(down @ other < np.cos(STEADY) for other in sides):
            sides.append(down)
    poses = [lying_on(polyflap, down) for down in sides]
    return np.array([pose for pose in poses if steadiness(polyflap, pose) >= STEADY]).reshape(-1, 7)

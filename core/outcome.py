"""What a push did to a polyflap."""

import numpy as np

from .pose import rotation_of
from .shapes import Shapes

OUTCOMES = ("miss", "slide", "tilt", "flip")
FLIP_LEAN = 0.5  # radians from the start, once at rest
TILT_LEAN = 0.1  # radians from the start, at any frame
SLIDE_DISTANCE = 0.002  # metres, the mean over the corners
JAM_DISTANCE = 0.005  # metres, of the tip from its line
_TOPPLING_STEP = 0.01  # radians


def one_hot(outcome: np.ndarray) -> np.ndarray:
    """Which of OUTCOMES each of the names (N,) is, as booleans (N, 4)."""
    return outcome[:, None] == np.array(OUTCOMES)


def vertical_of(pose: np.ndarray) -> np.ndarray:
    """The world's vertical (..., 3), in the frame of the object at poses (..., 7)."""
    return rotation_of(pose)[..., 2, :]


def lean(vertical: np.ndarray, first_vertical: np.ndarray) -> np.ndarray:
    """The angle (...,) in radians between unit vectors (..., 3), as `vertical_of` gives them."""
    return np.arccos(np.clip((vertical * first_vertical).sum(axis=-1), -1, 1))


def label_outcomes(shapes: Shapes, pose: np.ndarray, resting_vertical: np.ndarray) -> np.ndarray:
    """The name (N,) of each episode's outcome.

    Args:
        shapes: N polyflaps.
        pose: (N, F, 7).
        resting_vertical: (N, 3), `vertical_of` the pose in which each comes to rest once the arm is gone.
    """
    vertical = vertical_of(pose)
    flipped = lean(resting_vertical, vertical[:, 0]) > FLIP_LEAN
    tilted = lean(vertical, vertical[:, :1]).max(axis=1) > TILT_LEAN
    moved = shapes.distance(pose[:, -1:], pose[:, :1])[:, 0] > SLIDE_DISTANCE
    return np.select([flipped, tilted, moved], ["flip", "tilt", "slide"], "miss")


def topple(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The vertical (N, 3) at which poses (N, 7) come to rest, rolling slowly so that the centre of mass sinks.

    Predictions are labelled with this, since they have no simulator in which to let go of them.
    """
    vertices = shapes.gather(lambda polyflap: polyflap.vertices - polyflap.centre_of_mass)
    vertical = vertical_of(pose)
    rows = np.arange(len(pose))
    for _ in range(round(np.pi / _TOPPLING_STEP)):
        heights = (vertices @ vertical[..., None])[..., 0]
        support = vertices[rows, heights.argmin(axis=1)]
        sideways = support - vertical * (support * vertical).sum(axis=1, keepdims=True)
        vertical = vertical + _TOPPLING_STEP * sideways / (np.linalg.norm(sideways, axis=1, keepdims=True) + 1e-12)
        vertical /= np.linalg.norm(vertical, axis=1, keepdims=True)
    return vertical


def predicted_outcomes(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The outcomes of predicted episodes (N, frames, 7)."""
    return label_outcomes(shapes, pose, topple(shapes, pose[:, -1]))

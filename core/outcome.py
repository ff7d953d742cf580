"""What a push did to an object."""

import numpy as np

from .objects.batches import Shapes
from .pose import rotation_of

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


def lean_of(shapes: Shapes, vertical: np.ndarray, first_vertical: np.ndarray) -> np.ndarray:
    """As `lean`, for N shapes and verticals (N, F or 1, 3). A round one that only rolls on its side does not lean."""
    axis = shapes.round_axis[:, None]
    of_its_axis = np.abs(lean(vertical, axis) - lean(first_vertical, axis))
    return np.where(axis.any(axis=-1), of_its_axis, lean(vertical, first_vertical))


def label_outcomes(shapes: Shapes, pose: np.ndarray, resting_vertical: np.ndarray) -> np.ndarray:
    """The name (N,) of each episode's outcome.

    Args:
        shapes: N objects.
        pose: (N, F, 7).
        resting_vertical: (N, 3), `vertical_of` the pose in which each comes to rest once the arm is gone.
    """
    vertical = vertical_of(pose)
    leans = lean_of(shapes, np.concatenate([vertical, resting_vertical[:, None]], axis=1), vertical[:, :1])
    flipped = leans[:, -1] > FLIP_LEAN
    tilted = leans[:, :-1].max(axis=1) > TILT_LEAN
    moved = shapes.distance(pose[:, -1:], pose[:, :1])[:, 0] > SLIDE_DISTANCE
    return np.select([flipped, tilted, moved], ["flip", "tilt", "slide"], "miss")


def topple(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The vertical (N, 3) at which poses (N, 7) come to rest, rolling slowly so that the centre of mass sinks.

    Predictions are labelled with this, since they have no simulator in which to let go of them.
    """
    vertices = shapes.gather(lambda shape: shape.vertices - shape.centre_of_mass)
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

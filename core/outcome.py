"""What a push did to a polyflap."""

import numpy as np

from .pose import rotation_of
from .shapes import Shapes

OUTCOMES = ("miss", "slide", "tilt", "flip")
FLIP_LEAN = 0.5
TILT_LEAN = 0.1
SLIDE_DISTANCE = 0.002
JAM_DISTANCE = 0.005  # of the tip from its line


def one_hot(outcome: np.ndarray) -> np.ndarray:
    """Which of OUTCOMES each is: (N, 4)."""
    return outcome[:, None] == np.array(OUTCOMES)


def vertical_of(pose: np.ndarray) -> np.ndarray:
    """The world's vertical, seen from the object: (..., 3)."""
    return rotation_of(pose)[..., 2, :]


def lean(vertical: np.ndarray, first_vertical: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip((vertical * first_vertical).sum(axis=-1), -1, 1))


def label_outcomes(shapes: Shapes, pose: np.ndarray, resting_vertical: np.ndarray) -> np.ndarray:
    """The outcomes of episodes (N, frames, 7), given how each comes to rest once the arm is gone (N, 3)."""
    vertical = vertical_of(pose)
    flipped = lean(resting_vertical, vertical[:, 0]) > FLIP_LEAN
    tilted = lean(vertical, vertical[:, :1]).max(axis=1) > TILT_LEAN
    moved = shapes.distance(pose[:, -1:], pose[:, :1])[:, 0] > SLIDE_DISTANCE
    return np.select([flipped, tilted, moved], ["flip", "tilt", "slide"], "miss")


def topple(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The vertical at which poses (N, 7) come to rest, rolling slowly so that the centre of mass sinks.

    Predictions are labelled with this, since they have no simulator in which to let go of them.
    """
    vertices = shapes.gather(lambda polyflap: polyflap.vertices - polyflap.centre_of_mass)
    vertical, rows, step = vertical_of(pose), np.arange(len(pose)), 0.01
    for _ in range(round(np.pi / step)):
        support = vertices[rows, (vertices @ vertical[..., None])[..., 0].argmin(axis=1)]
        sideways = support - vertical * (support * vertical).sum(axis=1, keepdims=True)
        vertical = vertical + step * sideways / (np.linalg.norm(sideways, axis=1, keepdims=True) + 1e-12)
        vertical /= np.linalg.norm(vertical, axis=1, keepdims=True)
    return vertical


def predicted_outcomes(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The outcomes of predicted episodes (N, frames, 7)."""
    return label_outcomes(shapes, pose, topple(shapes, pose[:, -1]))

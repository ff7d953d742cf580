"""What a push did to an object."""

import numpy as np

from .objects.batches import Shapes
from .pose import make_pose, rotate, rotation_from_vector, rotation_of

OUTCOMES = ("miss", "slide", "tilt", "flip")
FLIP_LEAN = 0.5  # radians from the start, once at rest
TILT_LEAN = 0.1  # radians from the start, at any frame
SLIDE_DISTANCE = 0.002  # metres, the mean over the corners
JAM_DISTANCE = 0.005  # metres, of the tip from its line
_STILL_AT_REST = 0.05  # radians from the start, within which a predicted pose is not let go of


def one_hot(outcome: np.ndarray) -> np.ndarray:
    """Which of OUTCOMES each of the names (N,) is, as booleans (N, 4)."""
    return outcome[:, None] == np.array(OUTCOMES)


def vertical_of(pose: np.ndarray) -> np.ndarray:
    """The world's vertical (..., 3), in the frame of the object at poses (..., 7): its rotation's last row."""
    x, y, z, w = np.moveaxis(pose[..., 3:], -1, 0)
    row = [2 * (x * z - y * w), 2 * (y * z + x * w), w * w + z * z - x * x - y * y]
    return np.stack(row / (x * x + y * y + z * z + w * w), axis=-1)


def lean(vertical: np.ndarray, first_vertical: np.ndarray) -> np.ndarray:
    """The angle (...,) in radians between unit vectors (..., 3), as `vertical_of` gives them."""
    return np.arccos(np.clip(np.einsum("...i,...i->...", vertical, first_vertical), -1, 1))


def lean_of(shapes: Shapes, vertical: np.ndarray, first_vertical: np.ndarray) -> np.ndarray:
    """As `lean`, for N shapes and verticals (N, F or 1, 3). A round one that only rolls on its side does not lean."""
    axis = shapes.round_axis[:, None]
    if not axis.any():
        return lean(vertical, first_vertical)
    of_its_axis = np.abs(lean(vertical, axis) - lean(first_vertical, axis))
    return np.where(axis.any(axis=-1), of_its_axis, lean(vertical, first_vertical))


def label_outcomes(shapes: Shapes, pose: np.ndarray, resting_vertical: np.ndarray) -> np.ndarray:
    """The name (N,) of each episode's outcome.

    Args:
        shapes: N objects.
        pose: (N, F, 7).
        resting_vertical: (N, 3), `vertical_of` the pose in which each comes to rest once the arm is gone.
    """
    return np.array(OUTCOMES)[_outcome_numbers(shapes, pose[:, None], resting_vertical[:, None])[:, 0]]


def topple(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The vertical (N, 3) at which poses (N, 7) come to rest, rolling slowly so that the centre of mass sinks.

    Predictions are labelled with this, since they have no simulator in which to let go of them.
    """
    return shapes.toppled(vertical_of(pose), np.arange(len(pose)))


def laid_to_rest(shapes: Shapes, pose: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Predicted poses (N, 7), once they have toppled about their centres and lie on the table.

    One that ends on the side that it had at its `start` (N, 7) lies exactly so, lest small errors add up.
    """
    vertical = topple(shapes, pose)
    is_same_side = lean(vertical, vertical_of(start)) < _STILL_AT_REST
    vertical[is_same_side] = vertical_of(start)[is_same_side]
    rotation = rotation_of(pose)
    tilted = rotate(rotation, vertical)  # which is to point up
    axis = np.cross(tilted, [0, 0, 1])
    angle = np.arctan2(np.linalg.norm(axis, axis=1), tilted[:, 2])
    upright = rotation_from_vector(axis / np.sinc(angle / np.pi)[:, None]) @ rotation
    at_rest = make_pose(pose[:, :3] + rotate(rotation - upright, shapes.centre_of_mass), upright)
    at_rest[:, 2] += shapes.lowest_at(start) - shapes.lowest_at(at_rest)
    return at_rest


def predicted_outcomes(shapes: Shapes, pose: np.ndarray) -> np.ndarray:
    """The outcomes (N,) of predicted episodes (N, F, 7)."""
    return np.array(OUTCOMES)[outcomes_of_futures(shapes, pose[:, None])[:, 0]]


def outcomes_of_futures(shapes: Shapes, futures: np.ndarray) -> np.ndarray:
    """The numbers (N, S) among OUTCOMES, of S futures (N, S, F, 7) of each episode."""
    resting_vertical = vertical_of(futures[:, :, -1])
    rows, samples = np.nonzero(lean(resting_vertical, vertical_of(futures[:, :, 0])) > _STILL_AT_REST)
    resting_vertical[rows, samples] = shapes.toppled(resting_vertical[rows, samples], rows)
    return _outcome_numbers(shapes, futures, resting_vertical)


def _outcome_numbers(shapes: Shapes, futures: np.ndarray, resting_vertical: np.ndarray) -> np.ndarray:
    """(N, S), from futures (N, S, F, 7) that all start alike, and their verticals (N, S, 3) at rest."""
    vertical = vertical_of(futures)
    first_vertical = vertical[:, 0, :1]
    flipped = lean_of(shapes, resting_vertical, first_vertical) > FLIP_LEAN
    leans = lean_of(shapes, vertical.reshape(len(vertical), -1, 3), first_vertical)
    tilted = leans.reshape(vertical.shape[:3]).max(axis=2) > TILT_LEAN
    moved = shapes.distance(futures[:, :, -1], futures[:, 0, :1]) > SLIDE_DISTANCE
    return np.select([flipped, tilted, moved], [OUTCOMES.index(name) for name in ("flip", "tilt", "slide")], 0)

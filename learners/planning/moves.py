"""A move on the table is a change of x and y, in metres, and of yaw, in radians."""

import numpy as np

from ...core.goals import anchor_at
from ...core.objects.shape import Shape
from ...core.outcome import TILT_LEAN, vertical_of
from ...core.pose import rotation_of, wrapped


def moves_between(shape: Shape, start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The moves (..., 3) from a pose (7,) to poses (..., 7), in the table's axes. A round shape's spin is no move."""
    turn = rotation_of(ends) @ rotation_of(start).T
    yaw = np.arctan2(turn[..., 1, 0] - turn[..., 0, 1], turn[..., 0, 0] + turn[..., 1, 1])
    if shape.round_axis is not None and abs(vertical_of(start) @ shape.round_axis) > np.cos(TILT_LEAN):
        yaw = np.zeros_like(yaw)
    shift = anchor_at(shape, ends) - anchor_at(shape, start)
    return np.concatenate([shift[..., :2], yaw[..., None]], axis=-1)


def remaining_move(wanted: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The move that is still wanted after another, in axes that have turned with the object."""
    x, y, yaw = np.moveaxis(wanted - moves, -1, 0)
    cos = np.cos(moves[..., 2])
    sin = np.sin(moves[..., 2])
    return np.stack([cos * x + sin * y, cos * y - sin * x, wrapped(yaw)], axis=-1)

"""The pushes that a drive chooses among, as rows of numbers.

Where one object lies in one place, a candidate is a command (6,). Where objects or starts vary, it is a command and a
*setup*, which is one object as it lies: the setup's number, and the ring on which pushes at it start.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..pose import wrapped

if TYPE_CHECKING:  # it needs shapely, which learning does without
    from .actions import Ring

COMMAND = slice(0, 6)
SETUP = 6
CENTRE = slice(7, 9)  # x and y, in metres
FACING = 9  # radians
SIZE = slice(10, 12)  # the ring's radius and the object's height, in metres


def in_setup(commands: np.ndarray, number: int, ring: "Ring") -> np.ndarray:
    """The candidates (N, 12) of commands (N, 6)."""
    setup = [number, *ring.centre, ring.facing, ring.radius, ring.top]
    return np.hstack([commands, np.tile(setup, (len(commands), 1))])


def have_setups(candidates: np.ndarray) -> bool:
    return candidates.shape[-1] > SETUP


def as_the_object_meets(candidates: np.ndarray) -> np.ndarray:
    """(N, 8): each command from its ring's centre and facing, and then the setup's SIZE. Plain commands stay so."""
    if not have_setups(candidates):
        return candidates
    facing = candidates[:, FACING]
    x, y = (candidates[:, :2] - candidates[:, CENTRE]).T
    along = np.cos(facing) * x + np.sin(facing) * y
    across = np.cos(facing) * y - np.sin(facing) * x
    heading = wrapped(candidates[:, 3] - facing)
    return np.column_stack([along, across, candidates[:, 2], heading, candidates[:, 4:6], candidates[:, SIZE]])

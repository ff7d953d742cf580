"""The finger: a rod held straight down, with a ball centred on its lower end, the tip."""

import numpy as np

from .polyflap import Polyflap
from .pose import rotate, rotation_of, unrotate

ROD_LENGTH = 0.150
ROD_RADIUS = 0.004
BALL_RADIUS = 0.008

_PROBE_HEIGHTS = np.array([0.0, 0.015, 0.04, 0.07, 0.1, 0.13])
_PROBE_RADII = np.where(_PROBE_HEIGHTS == 0, BALL_RADIUS, ROD_RADIUS)


def finger_clearance(polyflap: Polyflap, pose: np.ndarray, tip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gap between finger and polyflap (negative where they overlap), and its direction in the world.

    `pose` (..., 7) broadcasts against `tip` (..., 3). The direction points from the finger to the polyflap.
    """
    rotation = rotation_of(pose)
    local_tip = unrotate(rotation, tip - pose[..., :3])
    gap, direction = np.full(local_tip.shape[:-1], np.inf), np.zeros_like(local_tip)
    for height, radius in zip(_PROBE_HEIGHTS, _PROBE_RADII, strict=True):
        probe = local_tip + height * rotation[..., 2, :]
        for plate in polyflap.plates:
            offset = plate.nearest(probe) - probe
            distance = np.linalg.norm(offset, axis=-1)
            closer = distance - radius < gap
            gap[closer] = distance[closer] - radius
            direction[closer] = offset[closer] / np.maximum(distance[closer, None], 1e-9)
    return gap, rotate(rotation, direction)

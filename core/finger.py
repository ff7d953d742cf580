"""The finger: a rod held straight down, with a ball centred on its lower end, the tip."""

import numpy as np

from .polyflap import THICKNESS
from .pose import rotate, rotation_of, unrotate
from .shapes import Plates, Shapes

# In metres.
ROD_LENGTH = 0.150
ROD_RADIUS = 0.004
BALL_RADIUS = 0.008


def finger_clearance(shapes: Shapes, pose: np.ndarray, tip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gap between finger and polyflap, and its direction.

    Args:
        shapes: N polyflaps.
        pose: (N, S, 7), or (N, 1, 7) for one pose at all S places of the tip.
        tip: (N, S, 3), in the world, in metres.

    Returns:
        The gaps (N, S) in metres, negative where the two overlap, and unit vectors (N, S, 3) in the world that point
        from the finger to the polyflap.
    """
    rotation = rotation_of(pose)
    tip = tip - pose[..., :3]
    local_tip = unrotate(rotation, tip)
    # From the ball to each of the two plates, then from the rod to each.
    offsets = [rotate(rotation, plates.nearest(local_tip) - local_tip) for plates in shapes.plates]
    offsets += [_from_rod(plates, rotation, tip) for plates in shapes.plates]
    distances = np.linalg.norm(offsets, axis=-1)
    gaps = distances - np.repeat([BALL_RADIUS, ROD_RADIUS], 2)[:, None, None]
    nearest = (gaps.argmin(axis=0), *np.indices(gaps.shape[1:]))
    return gaps[nearest], np.array(offsets)[nearest] / np.maximum(distances[nearest][..., None], 1e-9)


def _from_rod(plates: Plates, rotation: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """The level offset to the nearest edge above the tip. The rod cannot meet a face before an edge, or the ball."""
    x, y, z = np.moveaxis(tip, -1, 0)
    best_squared = np.full(tip.shape[:-1], np.inf)
    best_x = np.ones_like(best_squared)
    best_y = np.zeros_like(best_squared)
    for depth in (0, THICKNESS):
        vertices = (plates.face(depth)[:, None] @ rotation.mT).transpose(2, 3, 0, 1)  # (K, 3, N, S)
        for (x0, y0, z0), (x1, y1, z1) in zip(vertices, np.roll(vertices, -1, axis=0), strict=True):
            above = np.maximum(z0, z1) > z
            if not above.any():
                continue
            dx = x1 - x0
            dy = y1 - y0
            # Shares of the way along the edge: where it is level with the tip, and where it is nearest to the rod.
            level = (z - z0) / np.where(z1 == z0, 1, z1 - z0)
            along = ((x - x0) * dx + (y - y0) * dy) / np.maximum(dx * dx + dy * dy, 1e-18)
            along = np.clip(along, np.where(z0 < z, level, 0), np.where(z1 < z, level, 1))
            to_x = x0 + along * dx - x
            to_y = y0 + along * dy - y
            squared = np.where(above, to_x * to_x + to_y * to_y, np.inf)
            best_x = np.where(squared < best_squared, to_x, best_x)
            best_y = np.where(squared < best_squared, to_y, best_y)
            best_squared = np.minimum(best_squared, squared)
    return np.stack([best_x, best_y, np.zeros_like(best_x)], axis=-1)

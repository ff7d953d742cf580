"""The finger: a rod held straight down, with a ball centred on its lower end, the tip."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ..pose import rotate, rotation_of, unrotate
from .batches import Shapes
from .parts import Moments, Part, ball_part, rod_part
from .rigid import RigidObject
from .shape import Shape

# In metres.
ROD_LENGTH = 0.150
BALL_RADIUS = 0.008
ROD_SHARE = 0.5  # the rod's radius over the ball's
_MASS = 0.05  # kg
_INERTIA = np.diag([1e-4, 1e-4, 1e-6])  # kg m²


@dataclass(frozen=True)
class Finger(Shape):
    """Its origin is the tip, from which the rod rises along z. Lengths are in metres."""

    kind = "finger"
    ball_radius: float = BALL_RADIUS
    length: float = ROD_LENGTH

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return ball_part(self.ball_radius), rod_part(ROD_SHARE * self.ball_radius, self.length)

    @cached_property
    def moments(self) -> Moments:
        """Those of the rod."""
        radius = ROD_SHARE * self.ball_radius
        covariance = np.diag([radius**2 / 4, radius**2 / 4, self.length**2 / 12])
        return Moments(np.pi * radius**2 * self.length, np.array([0, 0, self.length / 2]), covariance)

    @cached_property
    def mirrored(self) -> Self:
        return self

    def scaled(self, scale: float) -> Self:
        """With a longer or shorter rod."""
        return type(self)(self.ball_radius, scale * self.length)

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        return np.array([0.0, 0.0, 1.0])


@lru_cache(maxsize=8)
def finger_of(radius: float, scale: float) -> RigidObject:
    """The finger with a ball of that radius in metres, in a scene of that scale."""
    finger = Finger(radius, scale * ROD_LENGTH)
    return RigidObject(finger, finger.kind, _MASS, finger.centre_of_mass, _INERTIA)


def finger_clearance(
    shapes: Shapes, pose: np.ndarray, tip: np.ndarray, ball_radius: np.ndarray | float = BALL_RADIUS
) -> tuple[np.ndarray, np.ndarray]:
    """The gap between finger and object, and its direction. The rod cannot meet a face before an edge, or the ball.

    Args:
        shapes: N objects.
        pose: (N, S, 7), or (N, 1, 7) for one pose at all S places of the tip.
        tip: (N, S, 3), in the world, in metres.
        ball_radius: (N,) or one for all, in metres.

    Returns:
        The gaps (N, S) in metres, negative where the two overlap, and unit vectors (N, S, 3) in the world that point
        from the finger to the object.
    """
    rotation = rotation_of(pose)
    tip = tip - pose[..., :3]
    local_tip = unrotate(rotation, tip)
    from_ball = rotate(rotation, shapes.nearest(local_tip) - local_tip)
    from_rod = shapes.from_rods(rotation, tip)
    ball_radius = np.reshape(ball_radius, (-1, 1))
    ball_gap = np.linalg.norm(from_ball, axis=-1) - ball_radius
    rod_gap = np.linalg.norm(from_rod, axis=-1) - ROD_SHARE * ball_radius
    offset = np.where((ball_gap <= rod_gap)[..., None], from_ball, from_rod)
    direction = offset / np.maximum(np.linalg.norm(offset, axis=-1, keepdims=True), 1e-9)
    return np.minimum(ball_gap, rod_gap), direction

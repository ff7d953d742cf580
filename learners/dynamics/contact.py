"""Where a commanded push would first meet a polyflap that stayed put."""

from typing import NamedTuple

import numpy as np

from ...core.finger import finger_clearance
from ...core.polyflap import THICKNESS, Polyflap
from ...core.pose import rotation_of, unrotate
from ...core.shapes import Shapes

# A line that stays further off than this is a miss: the noise on a push rarely closes such a gap.
NEAR = 0.002
_SAMPLES = np.linspace(0, 1, 65)


class FirstContact(NamedTuple):
    """For each push. One that never touches is described where it comes nearest."""

    travel: np.ndarray  # (N,), from the start of the push
    tip: np.ndarray  # (N, 3)
    normal: np.ndarray  # (N, 3), from the finger into the polyflap
    least_clearance: np.ndarray  # (N,), over the whole line; negative where it passes through

    def may_move(self, travel: np.ndarray) -> np.ndarray:
        """At which frames (N, F) the finger, having come so far, has been near."""
        return (travel - self.travel[:, None] > -NEAR) & (self.least_clearance[:, None] < NEAR)


def first_contact(shapes: Shapes, pose: np.ndarray, command: np.ndarray) -> FirstContact:
    """For polyflaps at `pose` (N, 7) and commands (N, 6)."""
    start, angle, length = command[:, :3], command[:, 3], command[:, 4]
    line = length[:, None] * np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
    gap, _ = finger_clearance(shapes, pose[:, None], start[:, None] + _SAMPLES[:, None] * line[:, None])
    least, push = gap.min(axis=1), np.arange(len(gap))
    # The tolerance finds the start of a stretch that runs level with a plate, whatever the rounding.
    after = (gap <= np.maximum(least[:, None] + 1e-9, 0)).argmax(axis=1)
    before = np.maximum(after - 1, 0)
    fall = np.maximum(gap[push, before] - gap[push, after], 1e-12)
    share = _SAMPLES[before] + np.clip(gap[push, before] / fall, 0, 1) * (_SAMPLES[after] - _SAMPLES[before])
    tip = start + share[:, None] * line
    return FirstContact(share * length, tip, finger_clearance(shapes, pose[:, None], tip[:, None])[1][:, 0], least)


def touched_spots(polyflap: Polyflap, pose: np.ndarray, command: np.ndarray) -> list[list[float] | None]:
    """Where each line meets the unfolded polyflap, or None: along the fold, up from it, and 1 from inside."""
    shapes = Shapes.of(polyflap, len(pose))
    contact = first_contact(shapes, pose, command)
    tip = unrotate(rotation_of(pose), contact.tip - pose[:, :3])
    nearest = np.array([plates.nearest(tip[:, None])[:, 0] for plates in shapes.plates])
    spots = []
    for push, side in enumerate(np.linalg.norm(nearest - tip, axis=-1).argmin(axis=0)):
        plate = polyflap.plates[side]
        from_fold, along, _ = (plate.axes @ (nearest[side, push] - plate.origin)).tolist()
        inside = plate.axes[2] @ (tip[push] - plate.origin) > THICKNESS / 2
        spot = [round(along, 4), round(from_fold if side else -from_fold, 4), int(inside)]
        spots.append(spot if contact.least_clearance[push] <= 0 else None)
    return spots

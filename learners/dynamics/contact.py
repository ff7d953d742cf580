"""Where a commanded push would first meet a polyflap that stayed put."""

from typing import NamedTuple

import numpy as np

from ...core.finger import finger_clearance
from ...core.polyflap import THICKNESS, Polyflap
from ...core.pose import rotation_of, unrotate
from ...core.shapes import Shapes

# A line that stays further off than this is a miss: the noise on a push rarely closes such a gap.
NEAR = 0.002  # metres
_CLEARANCE_SCALE = 0.004  # metres
_SAMPLES = np.linspace(0, 1, 65)  # the shares of the line at which the gap is measured
_GAP_TOLERANCE = 1e-9  # metres
_SPOT_DECIMALS = 4  # of metres


class FirstContact(NamedTuple):
    """For each of N pushes, in metres and the world's axes. One that never touches is described where it is nearest."""

    travel: np.ndarray  # (N,), from the start of the push
    tip: np.ndarray  # (N, 3)
    normal: np.ndarray  # (N, 3), the unit vector from the finger into the polyflap
    least_clearance: np.ndarray  # (N,), over the whole line; negative where it passes through

    @property
    def squashed_clearance(self) -> np.ndarray:
        """(N,), a network's input: −1 for a plain hit, 1 for a plain miss, and between them for a graze."""
        return np.tanh(self.least_clearance / _CLEARANCE_SCALE)

    def may_move(self, travel: np.ndarray) -> np.ndarray:
        """At which frames (N, F) the finger has been near, given its `travel` (N, F) so far, in metres."""
        has_arrived = travel - self.travel[:, None] > -NEAR
        return has_arrived & (self.least_clearance[:, None] < NEAR)


def first_contact(shapes: Shapes, pose: np.ndarray, command: np.ndarray) -> FirstContact:
    """Measure the gap at points along each line, and interpolate to where it closes.

    Args:
        shapes: The N polyflaps.
        pose: (N, 7), where they lie.
        command: (N, 6), the fields of Command.
    """
    start = command[:, :3]
    angle = command[:, 3]
    length = command[:, 4]
    line = length[:, None] * np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
    sampled_tips = start[:, None] + _SAMPLES[:, None] * line[:, None]
    gaps, _ = finger_clearance(shapes, pose[:, None], sampled_tips)  # (N, samples)
    least_gap = gaps.min(axis=1)

    # The first sample that touches or, if none does, that comes nearest. The tolerance finds the start of a stretch
    # that runs level with a plate, whatever the rounding.
    after = (gaps <= np.maximum(least_gap[:, None] + _GAP_TOLERANCE, 0)).argmax(axis=1)
    before = np.maximum(after - 1, 0)

    pushes = np.arange(len(gaps))
    gap_before = gaps[pushes, before]
    gap_closed = np.maximum(gap_before - gaps[pushes, after], 1e-12)
    share_of_interval = np.clip(gap_before / gap_closed, 0, 1)
    share_of_line = _SAMPLES[before] + share_of_interval * (_SAMPLES[after] - _SAMPLES[before])

    tip = start + share_of_line[:, None] * line
    _, normal = finger_clearance(shapes, pose[:, None], tip[:, None])
    return FirstContact(travel=share_of_line * length, tip=tip, normal=normal[:, 0], least_clearance=least_gap)


def touched_spots(polyflap: Polyflap, pose: np.ndarray, command: np.ndarray) -> list[list[float] | None]:
    """Where each line meets the polyflap, as seen with the polyflap unfolded.

    Args:
        polyflap: The same for all N pushes.
        pose: (N, 7), where it lies.
        command: (N, 6), the fields of Command.

    Returns:
        None for a miss. Otherwise the metres along the fold; the metres from it, negative on the lying plate; and
        1 for a touch from inside the fold, or 0 from outside.
    """
    shapes = Shapes.of(polyflap, len(pose))
    contact = first_contact(shapes, pose, command)
    tip = unrotate(rotation_of(pose), contact.tip - pose[:, :3])  # in the polyflap's frame
    nearest = np.array([plates.nearest(tip[:, None])[:, 0] for plates in shapes.plates])  # (plate, N, 3)
    nearer_plate = np.linalg.norm(nearest - tip, axis=-1).argmin(axis=0)

    spots = []
    for push, plate_number in enumerate(nearer_plate):
        plate = polyflap.plates[plate_number]
        from_fold, along_fold, _ = (plate.axes @ (nearest[plate_number, push] - plate.origin)).tolist()
        if plate_number == 0:
            from_fold = -from_fold
        is_inside = plate.axes[2] @ (tip[push] - plate.origin) > THICKNESS / 2
        spot = [round(along_fold, _SPOT_DECIMALS), round(from_fold, _SPOT_DECIMALS), int(is_inside)]
        spots.append(spot if contact.least_clearance[push] <= 0 else None)
    return spots

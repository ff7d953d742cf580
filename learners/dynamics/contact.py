"""Where a commanded push would first meet a polyflap that stayed put."""

from typing import NamedTuple

import numpy as np

from ...core.finger import finger_clearance
from ...core.polyflap import Polyflap

_SAMPLES = np.linspace(0, 1, 65)


class FirstContact(NamedTuple):
    """For each push. One that never touches is described where it comes nearest."""

    travel: np.ndarray  # (N,), from the start of the push
    tip: np.ndarray  # (N, 3)
    normal: np.ndarray  # (N, 3), from the finger into the polyflap
    least_clearance: np.ndarray  # (N,), over the whole line; negative where it passes through


def first_contact(polyflap: Polyflap, pose: np.ndarray, command: np.ndarray) -> FirstContact:
    """For polyflaps at `pose` (N, 7) and commands (N, 6)."""
    start, angle, length = command[:, :3], command[:, 3], command[:, 4]
    line = length[:, None] * np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
    gap, _ = finger_clearance(polyflap, pose[:, None], start[:, None] + _SAMPLES[:, None] * line[:, None])
    least, push = gap.min(axis=1), np.arange(len(gap))
    # The tolerance finds the start of a stretch that runs level with a plate, whatever the rounding.
    after = (gap <= np.maximum(least[:, None] + 1e-9, 0)).argmax(axis=1)
    before = np.maximum(after - 1, 0)
    fall = np.maximum(gap[push, before] - gap[push, after], 1e-12)
    share = _SAMPLES[before] + np.clip(gap[push, before] / fall, 0, 1) * (_SAMPLES[after] - _SAMPLES[before])
    tip = start + share[:, None] * line
    return FirstContact(share * length, tip, finger_clearance(polyflap, pose, tip)[1], least)

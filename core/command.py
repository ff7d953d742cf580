"""A push: a straight horizontal line, travelled with a quartic speed profile."""

from typing import NamedTuple

import numpy as np

FRAMES = 70
FRAME_RATE = 30
FRAME_TIMES = np.arange(FRAMES) / FRAME_RATE


class Command(NamedTuple):
    """The start of the finger's tip (m), the heading from +x (rad), the length (m) and the duration (s)."""

    x: float
    y: float
    z: float
    angle: float
    length: float
    duration: float


def planned_path(command: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Where commands (..., 6) put the tip at times (..., frames): (..., frames, 3)."""
    angle, length, duration = command[..., 3:4], command[..., 4:5], command[..., 5:6]
    phase = np.clip(time / duration, 0, 1)
    # The integral of the speed 30 (L/T) τ² (1 − τ)².
    travelled = length * phase**3 * (10 - 15 * phase + 6 * phase**2)
    heading = np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
    return command[..., None, :3] + travelled[..., None] * heading

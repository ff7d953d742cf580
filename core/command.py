"""A push: a straight horizontal line, travelled with a quartic speed profile."""

from typing import NamedTuple

import numpy as np

FRAMES = 70  # in a simulated episode
FRAME_RATE = 30  # Hz
FRAME_TIMES = np.arange(FRAMES) / FRAME_RATE  # seconds


class Command(NamedTuple):
    """The start of the finger's tip (m), the heading from +x (rad), the length (m) and the duration (s)."""

    x: float
    y: float
    z: float
    angle: float
    length: float
    duration: float


def planned_path(command: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Where commands put the tip: (..., frames, 3), in metres.

    The speed is 30 (L/T) τ² (1 − τ)², for the length L, the duration T and the phase τ = t/T. So the tip has
    travelled L τ³ (10 − 15 τ + 6 τ²).

    Args:
        command: (..., 6), the fields of Command.
        time: (..., frames), in seconds since the push began.
    """
    angle = command[..., 3:4]
    length = command[..., 4:5]
    duration = command[..., 5:6]
    phase = np.clip(time / duration, 0, 1)
    travelled = length * phase**3 * (10 - 15 * phase + 6 * phase**2)
    heading = np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
    return command[..., None, :3] + travelled[..., None] * heading

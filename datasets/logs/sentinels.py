"""The values that trackers write for no measurement: zeros, nines, and the like."""

import numpy as np

from . import faults
from .rows import Rows

SENTINEL = "no measurement: a sentinel such as 0, 0, 0"

_NINES = [10**digits - 10**-decimals for digits in range(2, 7) for decimals in range(4)]
# The bits of a row's suspicion. The four lowest say that x, y, z or the yaw is all nines.
_AT_ORIGIN = 16
_BOTH_MARKED = 32
_BOTH_WHOLE = 64
_FASTEST_START = 1.0  # m/s
_LONGEST_PUSH = 0.2  # metres


def suspicion_of(raw: np.ndarray) -> np.ndarray:
    """Bits (rows,), from x, y, z and the yaw (rows, 4) as they were written."""
    x = raw[:, 0]
    y = raw[:, 1]
    size = np.abs(raw)
    nines = size > 99 - 1e-6
    nines[nines] = np.isin(size[nines], _NINES)
    ways = [*nines.T, (x == y) & (x == 0), (x == y) & (nines[:, 0] | (size[:, 0] == 1))]
    ways.append((x == y) & (x == np.round(x)) & (size[:, 0] >= 100))
    return sum(way * 2**bit for bit, way in enumerate(ways)) + np.zeros(len(raw))


def rests_at_origin(rows: Rows) -> bool:
    """It then is a dropout, or a miss in a log that counts from the start. Only the other pushes can tell."""
    return bool(rows.suspicion[0]) and bool((rows.suspicion.astype(int) & _AT_ORIGIN).all())


def sentinels(rows: Rows) -> np.ndarray:
    """Runs of suspect rows, unless the track glides into and out of them: an object may be at the origin."""
    marked = np.zeros(len(rows), dtype=bool)
    if not rows.suspicion.any() or rests_at_origin(rows):
        return marked
    bits = rows.suspicion.astype(int)
    # A column that never changes is a setting, such as a height of 99.9 mm or a pusher parked at 100, 100.
    settings = np.bitwise_and.reduce(bits) & (_AT_ORIGIN - 1)
    if not np.ptp(rows.measurements[:, :2], axis=0).any():
        settings |= _BOTH_WHOLE
    suspect = (bits & ~settings) != 0
    track = faults.track_of(rows.measurements)
    for first, end in np.flatnonzero(np.diff(suspect, prepend=False, append=False)).reshape(-1, 2):
        sides = [(first, first - 1, first - 2), (end - 1, end, end + 1)]
        glides = []
        for inside, beside, beyond in (side for side in sides if 0 <= side[1] < len(track)):
            known = 0 <= beyond < len(track) and not suspect[beyond]
            allowed = faults.SMALLEST_FAULT + 2 * (np.linalg.norm(track[beyond] - track[beside]) if known else 0.0)
            if first == 0 and bits[inside] & _AT_ORIGIN:  # it may be struck where its log counts from
                allowed = max(allowed, _FASTEST_START * min(rows.time[beside] - rows.time[inside], 0.15))
            glides.append(np.linalg.norm(track[inside] - track[beside]) <= allowed)
        marked[first:end] = not (glides and all(glides))
    return marked


def has_sentinel_values(rows: Rows) -> bool:
    """For the two rows of an episode's endpoints, which have no track to judge by."""
    bits = rows.suspicion.astype(int)
    leaps_to_origin = bits[-1] & _AT_ORIGIN and np.linalg.norm(rows.measurements[0, :2]) > _LONGEST_PUSH
    return bool((bits & _BOTH_MARKED).any() or leaps_to_origin)

"""What is imported as it stands, but suggests a missing flag."""

from collections.abc import Iterator

import numpy as np

from ...core.episodes import Episodes
from ...core.pose import angle_between

_FASTEST_PUSH = 2.0  # m/s, on average over an episode
_FASTEST_TURN = 4.0  # rad/s
_LONGEST_HOLE = 2.0  # s


def doubts(episodes: Episodes, longest_hole: float, ignored: set[str]) -> Iterator[str]:
    duration, before, after = episodes.time[:, -1], episodes.pose[:, :-1], episodes.pose[:, 1:]
    speed = np.median(np.linalg.norm(after[..., :3] - before[..., :3], axis=-1).sum(axis=1) / duration)
    turning = np.median(angle_between(before, after).sum(axis=1) / duration)
    if ignored:
        yield f"Columns not read: {', '.join(sorted(ignored))}. If they matter, name them with --columns."
    if speed > _FASTEST_PUSH:
        yield f"The object moves at {speed:.0f} m/s. Check --length-unit."
    if turning > _FASTEST_TURN:
        yield f"The object turns at {turning:.0f} rad/s. Check --angle-unit."
    if longest_hole > _LONGEST_HOLE:
        yield f"A hole of {longest_hole:.0f} s was bridged. If it lies between two pushes, pass --split-gap."

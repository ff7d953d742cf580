"""What is imported as it stands, but suggests a missing flag."""

from collections.abc import Iterator

import numpy as np

from ...core.episodes import Episodes
from ...core.pose import angle_between

_FASTEST_PUSH = 2.0  # m/s, on average over an episode
_FASTEST_TURN = 4.0  # rad/s
_LONGEST_HOLE = 2.0  # s


def paces(push: Episodes, logged: np.ndarray) -> tuple[float, float, float]:
    """Its mean speed, its mean rate of turn, and the longest hole in the times at which it was logged."""
    duration, before, after = push.time[0, -1], push.pose[0, :-1], push.pose[0, 1:]
    way = np.linalg.norm(after[:, :3] - before[:, :3], axis=1).sum()
    return way / duration, angle_between(before, after).sum() / duration, np.diff(logged).max()


def doubts(each_pace: np.ndarray, ignored: set[str]) -> Iterator[str]:
    (speed, turning), longest_hole = np.median(each_pace[:, :2], axis=0), each_pace[:, 2].max()
    if ignored:
        yield f"Columns not read: {', '.join(sorted(ignored))}. If they matter, name them with --columns."
    if speed > _FASTEST_PUSH:
        yield f"The object moves at {speed:.0f} m/s. Check --length-unit."
    if turning > _FASTEST_TURN:
        yield f"The object turns at {turning:.0f} rad/s. Check --angle-unit."
    if longest_hole > _LONGEST_HOLE:
        yield f"A hole of {longest_hole:.0f} s was bridged. If it lies between two pushes, pass --split-gap."

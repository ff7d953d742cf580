"""Telling a tracker's faults from motion.

A track is (rows, 12) in metres: the position, then the rotation matrix, scaled so that a radian counts as
RADIUS. Each rule marks the rows that are not to be believed.
"""

from itertools import pairwise

import numpy as np

RADIUS = 0.03
SMALLEST_FAULT = 0.003
_UPRIGHTNESS = [2, 9, 10, 11]  # the height, and the vertical as the object sees it
_NOISE_MULTIPLE = 5
_JUMP_MULTIPLE = 3
_LONGEST_SPIKE = 5  # rows
_LONGEST_STALE_END = 3
_LONGEST_DETOUR = 15  # rows that differ
_BRIEF = 0.5  # seconds
_LARGE_JUMP = 0.02


def sentinels(track: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Runs of suspect values, unless the track glides into and out of them: an object may be at the origin."""
    marked = suspect.copy()
    edges = np.flatnonzero(np.diff(suspect, prepend=False, append=False)).reshape(-1, 2)
    for first, end in edges:
        sides = [(first, first - 1, first - 2), (end - 1, end, end + 1)]
        glides = []
        for inside, beside, beyond in (side for side in sides if 0 <= side[1] < len(track)):
            known = 0 <= beyond < len(track) and not suspect[beyond]
            pace = np.linalg.norm(track[beyond] - track[beside]) if known else 0.0
            glides.append(np.linalg.norm(track[inside] - track[beside]) <= SMALLEST_FAULT + 2 * pace)
        if glides and all(glides):
            marked[first:end] = False
    return marked


def is_smooth(time: np.ndarray, track: np.ndarray) -> bool:
    """If so, no rule below would mark a row: a track that bends so little strays less from any of their chords."""
    bend = _norm(np.diff(track, n=2, axis=0)).max()
    return bend * (_LONGEST_SPIKE + 1) ** 2 / 8 < SMALLEST_FAULT and not len(_jumps(time, track))


def spikes(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """A few rows that leave the line between their neighbours by more than the motion around them explains."""
    marked, floor = np.zeros(len(track), dtype=bool), _floor(track)
    for rows in range(1, _LONGEST_SPIKE + 1):
        before = np.arange(len(track) - rows - 1)
        after = before + rows + 1
        chord = track[after] - track[before]
        offsets = [track[before + row] - track[before] for row in range(1, rows + 1)]
        off_chord = np.array([_off_chord(offset, chord) for offset in offsets])
        # Gravity brings back what has rocked or bounced, so there only an abrupt start and end condemn it.
        rocked = np.max([_norm(offset[:, _UPRIGHTNESS]) for offset in offsets], axis=0) > floor / 3
        astray = np.where(rocked, np.minimum(off_chord[0], off_chord[-1]), off_chord.max(axis=0))
        swerve = np.minimum(*(_swerve(time, track, before, after, reach) for reach in (1, 2)))
        # A bounce, the sharpest true turn, strays by half of the swerve.
        excess = astray - np.maximum(floor * rows**0.25, 0.75 * swerve)
        for start in sorted(np.flatnonzero(excess > 0), key=lambda start: -excess[start]):
            if not marked[start : start + rows + 2].any():
                marked[start + 1 : start + rows + 1] = True
    return marked


def _swerve(time: np.ndarray, track: np.ndarray, before: np.ndarray, after: np.ndarray, reach: int) -> np.ndarray:
    """By how much the velocity over `reach` rows, on either side of a stretch, would miss its other end."""
    velocity = (track[reach:] - track[:-reach]) / (time[reach:] - time[:-reach])[:, None]
    entering, leaving = before - reach, after
    # At an end of the log, the side that exists speaks for both.
    sides = np.where(entering >= 0, entering, leaving), np.where(leaving < len(velocity), leaving, entering)
    span, chord = (time[after] - time[before])[:, None], track[after] - track[before]
    return np.maximum(*(_norm(velocity[side] * span - chord) for side in sides))


def detours(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows between a jump and a second one that undoes it, as when a tracker mistakes one marker for another."""
    marked, steps = np.zeros(len(track), dtype=bool), np.diff(track, axis=0)
    jumps, changes, resumed = _jumps(time, track), np.cumsum(steps.any(axis=1)), -1
    for away, back in pairwise(jumps):
        undone = np.linalg.norm(steps[away] + steps[back]) < 0.5 * np.linalg.norm(steps[away])
        is_short = changes[back] - changes[away] <= _LONGEST_DETOUR or time[back] - time[away] <= _BRIEF
        if away > resumed and undone and is_short:
            marked[away + 1 : back + 1], resumed = True, back
    return marked


def stale_ends(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows at either end that a jump cuts off from the rest.

    A few are condemned by any jump. More may be true rest, so they must be brief or repeat one value, and the
    jump must lie far beyond the steps of the rest.
    """
    marked, steps = np.zeros(len(track), dtype=bool), _norm(np.diff(track, axis=0))
    for jump in _jumps(time, track):
        before, after = steps[:jump], steps[jump + 1 :]
        for side, own, others in ((slice(jump + 1), before, after), (slice(jump + 1, None), after, before)):
            repeats, pace = not own.any(), others.max(initial=0)
            is_brief = np.ptp(time[side]) <= _BRIEF and len(own) < len(others) and steps[jump] > _LARGE_JUMP
            if len(own) < _LONGEST_STALE_END or (
                (is_brief or (repeats and pace > 0)) and steps[jump] > _JUMP_MULTIPLE * pace
            ):
                marked[side] = True
    return marked


def frozen(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows that repeat the last value while the object moves on, as shown by the jump that catches up."""
    marked, steps = np.zeros(len(track), dtype=bool), np.diff(track, axis=0)
    changes = np.flatnonzero(steps.any(axis=1))
    for jump in _jumps(time, track):
        earlier = np.searchsorted(changes, jump) - 1
        if earlier < 0:
            continue
        held = changes[earlier] + 1
        around = [max(held - 3, 0), held], [jump + 1, min(jump + 4, len(track) - 1)]
        speeds = [np.linalg.norm(track[b] - track[a]) / (time[b] - time[a]) for a, b in around if b > a]
        covered = np.array(speeds) * (time[jump + 1] - time[held]) / np.linalg.norm(steps[jump])
        marked[held + 1 : jump + 1] = ((covered > 1 / 3) & (covered < 3)).any()
    return marked


def _jumps(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The steps that are far faster than those on both sides. Fast true motion builds up or dies away."""
    distance, interval = _norm(np.diff(track, axis=0)), np.diff(time)
    # Clocks are rounded, so a short interval is not taken at its word.
    speed = np.pad(distance / np.maximum(interval, np.median(interval)), 1)
    return np.flatnonzero(
        (distance > _floor(track)) & (speed[1:-1] > _JUMP_MULTIPLE * np.maximum(speed[:-2], speed[2:]))
    )


def _floor(track: np.ndarray) -> float:
    """The smallest fault that stands out from this track's noise."""
    return max(SMALLEST_FAULT, _NOISE_MULTIPLE * float(np.median(_norm(np.diff(track, n=2, axis=0)))) / 2)


def _off_chord(offset: np.ndarray, chord: np.ndarray) -> np.ndarray:
    along = (offset * chord).sum(axis=1) / np.maximum((chord * chord).sum(axis=1), 1e-18)
    return _norm(offset - np.clip(along, 0, 1)[:, None] * chord)


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)

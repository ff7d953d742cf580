"""Telling a tracker's faults from motion.

A track is (rows, 12) in metres: the position, then the rotation matrix, scaled so that a radian counts as
RADIUS. Each rule marks the rows that are not to be believed. Where true motion could look the same, it marks none.
"""

from itertools import pairwise

import numpy as np

from ...core.pose import rotation_of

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
_ABRUPT = 0.0025  # metres, of a second difference
_ABRUPT_MULTIPLE = 4.5  # of the track's median one
_SQUARED_SCALES = np.array([1, 1, 1, *[(2 * RADIUS) ** 2] * 4])
_FASTEST_BLOW = 1.3  # m/s
_RESTING_STEP = 0.0005  # metres, which a tracker's noise may make
_SLOWLY_LOGGED = 0.045  # seconds between rows
_HARDEST_BRAKING = 25.0  # m/s²
_GENTLE_REVERSAL = 1.5
_GRAVITY = 9.81


def track_of(pose: np.ndarray) -> np.ndarray:
    """From poses (rows, 7)."""
    return np.hstack([pose[:, :3], RADIUS / np.sqrt(2) * rotation_of(pose).reshape(-1, 9)])


def has_abrupt_change(pose: np.ndarray) -> bool:
    """Every fault begins with one, so the rules are asked only then. A quaternion that changes its sign counts."""
    bends = pose[2:] - 2 * pose[1:-1] + pose[:-2]
    squares = np.square(bends) @ _SQUARED_SCALES
    if squares.max() <= _ABRUPT**2:
        return False
    return bool(
        squares.max() > _ABRUPT_MULTIPLE**2 * np.median(squares) or (pose[1:, 3:] * pose[:-1, 3:]).sum(axis=1).min() < 0
    )


def smallest_fault(track: np.ndarray) -> float:
    """The smallest that stands out from this track's noise."""
    return max(SMALLEST_FAULT, _NOISE_MULTIPLE * float(np.median(_norm(np.diff(track, n=2, axis=0)))) / 2)


def spikes(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """A few rows that leave the line between their neighbours by more than the motion around them explains."""
    marked = np.zeros(len(track), dtype=bool)
    floor = smallest_fault(track)
    interval = float(np.median(np.diff(time)))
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
        explained = np.maximum(floor * rows**0.25, 0.75 * swerve)
        # Between rows that lie far apart, an object has time to tip and fall back, or a pusher to go and return.
        unseen = np.where(rocked, _GRAVITY, _GENTLE_REVERSAL) * interval**2
        excess = astray - np.maximum(explained, unseen)
        for start in sorted(np.flatnonzero(excess > 0), key=lambda start: -excess[start]):
            if not marked[start : start + rows + 2].any():
                marked[start + 1 : start + rows + 1] = True
    return marked


def _swerve(time: np.ndarray, track: np.ndarray, before: np.ndarray, after: np.ndarray, reach: int) -> np.ndarray:
    """By how much the velocity over `reach` rows, on either side of a stretch, would miss its other end."""
    velocity = (track[reach:] - track[:-reach]) / (time[reach:] - time[:-reach])[:, None]
    entering = before - reach
    leaving = after
    # At an end of the log, the side that exists speaks for both.
    sides = np.where(entering >= 0, entering, leaving), np.where(leaving < len(velocity), leaving, entering)
    span = (time[after] - time[before])[:, None]
    chord = track[after] - track[before]
    return np.maximum(*(_norm(velocity[side] * span - chord) for side in sides))


def detours(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows between a jump and a second one that undoes it, as when a tracker mistakes one marker for another."""
    marked = np.zeros(len(track), dtype=bool)
    steps = np.diff(track, axis=0)
    jumps = _jumps(time, track)
    changes = np.cumsum(steps.any(axis=1))
    resumed = -1
    could_be_true = _could_be_true(time, _norm(steps))
    for away, back in pairwise(jumps):
        undone = np.linalg.norm(steps[away] + steps[back]) < 0.5 * np.linalg.norm(steps[away])
        is_short = changes[back] - changes[away] <= _LONGEST_DETOUR or time[back] - time[away] <= _BRIEF
        # Two blows may also take an object away and back.
        is_sudden = time[back] - time[away] <= _BRIEF or _is_impossible(time, away, float(np.linalg.norm(steps[away])))
        if away > resumed and undone and is_short and is_sudden and not could_be_true[away]:
            marked[away + 1 : back + 1] = True
            resumed = back
    return marked


def stale_ends(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows at either end that a jump cuts off from the rest.

    A few are condemned by any jump, unless the object tips, the log is slow, or a blow on an object that otherwise
    rests explains it. More may be true rest before a blow, so they
    must be brief or repeat one value, the jump must be more than a blow can do, and the push must lie beyond it.
    """
    marked = np.zeros(len(track), dtype=bool)
    steps = _norm(np.diff(track, axis=0))
    could_be_true = _could_be_true(time, steps)
    for jump in _jumps(time, track):
        if could_be_true[jump]:
            continue
        before = steps[:jump]
        after = steps[jump + 1 :]
        is_impossible = _is_impossible(time, jump, float(steps[jump]))
        tips = np.linalg.norm((track[jump + 1] - track[jump])[_UPRIGHTNESS]) > steps[jump] / 2
        sides = (
            (slice(jump + 1), before, after, track[jump + 3 :]),
            (slice(jump + 1, None), after, before, track[: max(jump - 1, 0)]),
        )
        for side, own, others, rest in sides:
            if len(own) < _LONGEST_STALE_END:
                may_be_a_blow = _may_be_a_blow(time, steps, jump) and not _is_moving(others)
                marked[side] |= not may_be_a_blow and (is_impossible or not (tips and own is after))
                continue
            is_left_over = not own.any() or (np.ptp(time[side]) <= _BRIEF and len(own) < len(others))
            has_push = len(rest) > 1 and np.linalg.norm(np.ptp(rest, axis=0)) > 2 * smallest_fault(track)
            marked[side] |= is_left_over and is_impossible and has_push and steps[jump] > _JUMP_MULTIPLE * others.max()
    return marked


def _may_be_a_blow(time: np.ndarray, steps: np.ndarray, jump: int) -> bool:
    """For a jump near an end of the log: a slide that friction ends, or one that the log's end cuts short."""
    interval = min(time[jump + 1] - time[jump], float(np.median(np.diff(time))))
    is_last = jump == len(steps) - 1
    return steps[jump] <= (_FASTEST_BLOW * interval if is_last else 2 * _GRAVITY * interval**2)


def _is_moving(steps: np.ndarray) -> bool:
    """Throughout the rest of the log. A blow is then not all that happens, and a stale row is likelier."""
    return bool(np.median(steps) > _RESTING_STEP)


def _is_impossible(time: np.ndarray, jump: int, distance: float) -> bool:
    """For a blow whose slide ends within about one row."""
    interval = min(time[jump + 1] - time[jump], float(np.median(np.diff(time))))
    return distance > max(_LARGE_JUMP, _HARDEST_BRAKING * interval**2)


def frozen(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Rows that repeat the last value while the object moves on, as shown by the jump that catches up."""
    marked = np.zeros(len(track), dtype=bool)
    steps = np.diff(track, axis=0)
    changes = np.flatnonzero(steps.any(axis=1))
    could_be_true = _could_be_true(time, _norm(steps))
    for jump in _jumps(time, track):
        earlier = np.searchsorted(changes, jump) - 1
        if earlier < 0 or could_be_true[jump]:
            continue
        held = changes[earlier] + 1
        around = [max(held - 3, 0), held], [jump + 1, min(jump + 4, len(track) - 1)]
        speeds = [np.linalg.norm(track[b] - track[a]) / (time[b] - time[a]) for a, b in around if b > a]
        covered = np.array(speeds) * (time[jump + 1] - time[held]) / np.linalg.norm(steps[jump])
        marked[held + 1 : jump + 1] = ((covered > 1 / 3) & (covered < 3)).any()
    return marked


def _jumps(time: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The steps that are far faster than those on both sides. Fast true motion builds up or dies away."""
    distance = _norm(np.diff(track, axis=0))
    interval = np.diff(time)
    # Clocks are rounded, so a short interval is not taken at its word.
    speed = np.pad(distance / np.maximum(interval, np.median(interval)), 1)
    return np.flatnonzero(
        (distance > smallest_fault(track)) & (speed[1:-1] > _JUMP_MULTIPLE * np.maximum(speed[:-2], speed[2:]))
    )


def _could_be_true(time: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Which steps are logged so slowly that a whole blow and its slide may lie within them."""
    interval = np.minimum(np.diff(time), np.median(np.diff(time)))
    return (interval > _SLOWLY_LOGGED) & (steps < _HARDEST_BRAKING * interval**2)


def _off_chord(offset: np.ndarray, chord: np.ndarray) -> np.ndarray:
    along = (offset * chord).sum(axis=1) / np.maximum((chord * chord).sum(axis=1), 1e-18)
    return _norm(offset - np.clip(along, 0, 1)[:, None] * chord)


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)

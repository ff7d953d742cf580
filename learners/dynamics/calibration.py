"""From a model's futures to its radius and its outcomes' probabilities, in one conformal step.

The *spread* is the distance from the prediction within which COVERAGE of the futures lie. The radius is

    radius + FLOOR = (spread + FLOOR) × exp(offset)

The offset is the conformal bound of log((error + FLOOR) / (spread + FLOOR)) over held-out pushes, at their last frame.
Many pushes are first sorted by their spread into bins, each with its own offset. Small radii then hold as often as
large ones. An outcome's probability is its share of the futures, mixed with an even one by as much as the held-out
pushes call for.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from ...core.objects.batches import pose_error
from ...core.outcome import OUTCOMES, one_hot, outcomes_of_futures
from ...core.resampling import between_frames
from .conformal import COVERAGE, conformal_bound, is_enough, tolerance_bound
from .dynamics import Rollouts

FLOOR = 0.0005  # metres, added to a length before its logarithm is taken
_FUTURES = 32
_KEY_FRAMES = 11  # at which those are measured
_PUSHES_PER_BIN = 150  # the fewest
_MOST_BINS = 8


class Calibration(TypedDict):
    """The `calibration` in a model's `config.json`."""

    episodes: int  # that were held out
    pushes: int  # the distinct ones among them that touched the object
    spreads: list[float]  # log(spread + FLOOR) in the middle of each bin; none if the pushes are too few for a radius
    offsets: list[float]  # of each bin
    doubt: float  # the weight of the even share in an outcome's probability


class Spread(NamedTuple):
    """What the futures of N pushes show."""

    metres: np.ndarray  # (N, F)
    outcome_shares: np.ndarray | None  # (N, 4); None without shapes

    @staticmethod
    def of(rollouts: Rollouts) -> "Spread":
        """A predictor without futures has one: its rollout. It is then taken to err by how far the object moves."""
        count, frame_count, _ = rollouts.pose.shape
        frames = np.unique(np.linspace(0, frame_count - 1, _KEY_FRAMES).round().astype(int))
        shapes = rollouts.opening.shapes
        moving = rollouts.may_move
        at_key_frames = np.zeros((count, len(frames)))
        shares = None if shapes is None else one_hot(np.full(count, "miss")).astype(float)
        if moving.any():
            shapes = None if shapes is None else shapes[moving]
            pose = rollouts.pose[moving][:, frames]
            futures = rollouts.futures(_FUTURES, frames, None)
            if futures is None:
                at_key_frames[moving] = pose_error(shapes, pose, pose[:, :1])
                futures = pose[:, None]
            else:
                distances = pose_error(shapes, futures, pose[:, None])
                at_key_frames[moving] = np.sort(distances, axis=1)[:, round(COVERAGE * _FUTURES) - 1]
            if shapes is not None and shares is not None:
                outcomes = outcomes_of_futures(shapes, futures)
                shares[moving] = (outcomes[..., None] == np.arange(len(OUTCOMES))).mean(axis=1)
        between_key_frames = np.interp(np.arange(frame_count), frames, np.arange(len(frames)))
        return Spread(between_frames(at_key_frames[..., None], between_key_frames[None])[..., 0], shares)


class CalibrationSet(NamedTuple):
    """What was foreseen of N pushes, beside what happened."""

    spread: np.ndarray  # (N,), in metres, at the last frame
    error: np.ndarray  # (N,), likewise
    outcome_shares: np.ndarray  # (N, 4), or empty where there are no outcomes
    outcome: np.ndarray  # (N,), or empty

    @staticmethod
    def concatenate(parts: Sequence["CalibrationSet"]) -> "CalibrationSet":
        return CalibrationSet(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def calibrate(held_out: CalibrationSet, push_of: np.ndarray | None = None) -> Calibration:
    """From N episodes that the model has not learned from. The repeats of a push share a number in `push_of` (N,)."""
    episodes = len(held_out.error)
    if push_of is None:
        push_of = np.arange(episodes)
    # Misses are nearly half of all pushes and easy to predict, so they would hide a radius that is too small.
    touched = held_out.outcome != "miss" if len(held_out.outcome) else np.ones(episodes, dtype=bool)
    push_of = push_of[touched]
    pushes = len(set(push_of))
    calibration = Calibration(episodes=episodes, pushes=pushes, spreads=[], offsets=[], doubt=_doubt(held_out))
    if not is_enough(pushes):
        return calibration

    log_spread = np.log(held_out.spread[touched] + FLOOR)
    scores = np.log(held_out.error[touched] + FLOOR) - log_spread
    bin_count = int(np.clip(pushes // _PUSHES_PER_BIN, 1, _MOST_BINS))
    for members in np.array_split(log_spread.argsort(kind="stable"), bin_count):
        distinct = max(len(set(push_of[members])), pushes // bin_count)
        offset = conformal_bound(scores[members], distinct)
        if pushes < _PUSHES_PER_BIN:
            offset = max(offset, tolerance_bound(scores[members], distinct))
        calibration["spreads"].append(float(np.median(log_spread[members])))
        calibration["offsets"].append(offset)
    return calibration


def radius_of(spread: np.ndarray, calibration: Calibration) -> np.ndarray:
    """In metres, which the error stays within at the rate COVERAGE. Infinite if too few pushes calibrated."""
    if not calibration["offsets"]:
        return np.full(spread.shape, np.inf)
    offset = np.interp(np.log(spread + FLOOR), calibration["spreads"], calibration["offsets"])
    return np.maximum((spread + FLOOR) * np.exp(offset) - FLOOR, FLOOR / 2)


def probability_of(outcome_shares: np.ndarray, calibration: Calibration) -> np.ndarray:
    """(N, 4), of each of OUTCOMES."""
    return (1 - calibration["doubt"]) * outcome_shares + calibration["doubt"] / len(OUTCOMES)


def _doubt(held_out: CalibrationSet) -> float:
    """That with the least Brier score. It is at least the weight of one further future, or of one further push."""
    least = 1 / (1 + min(_FUTURES, len(held_out.error)))
    if not len(held_out.outcome) or not len(held_out.outcome_shares):
        return least
    towards_even = 1 / len(OUTCOMES) - held_out.outcome_shares
    towards_truth = one_hot(held_out.outcome) - held_out.outcome_shares
    return float(np.clip((towards_even * towards_truth).sum() / (np.square(towards_even).sum() + 1e-9), least, 1))

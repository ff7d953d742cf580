"""Whether a shape and a push are like those that a model was trained on, or out of distribution."""

import numpy as np

from ...core.episodes import Episodes
from ...core.objects.batches import pose_error
from ...core.outcome import vertical_of
from .motion import Body
from .normalisation import TrainingRange

# A trait may lie beyond the training range by this margin, in the units of `_traits`, plus a share of the range.
_MARGIN = 0.15
_SHARE_OF_RANGE = 0.1
_LOG_FLOOR = 0.01  # metres or seconds, added before a logarithm is taken
_LONGER_PUSH = 1.3  # times the longest that it has seen


def measure_range(episodes: Episodes) -> TrainingRange:
    """The least and greatest value of each trait, and how far pushers and objects got."""
    traits = _traits(episodes, is_timed=not episodes.are_endpoints)
    # In a log, the object may have been thrown or dropped, and so get further than the pusher.
    moved = 0 if episodes.command is not None else pose_error(episodes.shapes, episodes.pose, episodes.pose[:, :1])
    return TrainingRange(
        lowest=traits.min(axis=0).tolist(),
        highest=traits.max(axis=0).tolist(),
        is_timed=not episodes.are_endpoints,
        longest_push=float(_way_past_reach(episodes).max()),
        farthest=float(np.max(moved)),
    )


def widened(known: TrainingRange, episodes: Episodes) -> TrainingRange:
    """So as to take in further training episodes."""
    new = measure_range(episodes)
    traits = np.vstack([known["lowest"], known["highest"], _traits(episodes, known["is_timed"])])
    return TrainingRange(
        lowest=traits.min(axis=0).tolist(),
        highest=traits.max(axis=0).tolist(),
        is_timed=known["is_timed"],
        longest_push=max(known["longest_push"], new["longest_push"]),
        farthest=max(known["farthest"], new["farthest"]),
    )


def is_familiar(opening: Episodes, known: TrainingRange, only_shape: str | None) -> np.ndarray:
    """(N, F), whether every trait lies within the training range, and by that frame the push is no longer than those.

    Args:
        opening: The first frames and the pusher's paths.
        known: The training range.
        only_shape: The JSON of the shape, for a model that has met no other. Any other is then unfamiliar.
    """
    is_within = is_in_range(_traits(opening, known["is_timed"]), known["lowest"], known["highest"])
    is_within &= has_shape(opening, only_shape)
    return is_within[:, None] & (_way_past_reach(opening) <= _LONGER_PUSH * known["longest_push"] + _LOG_FLOOR)


def is_in_range(traits: np.ndarray, lowest: list[float], highest: list[float]) -> np.ndarray:
    """(N,), whether all of an episode's `traits` (N, T) lie between those limits, or within their margin."""
    margin = _MARGIN + _SHARE_OF_RANGE * np.subtract(highest, lowest)
    excess = np.maximum(lowest - margin - traits, traits - highest - margin)
    return excess.max(axis=1) <= 0


def has_shape(episodes: Episodes, description: str | None) -> np.ndarray:
    """(N,), whether each has the shape of that JSON. Without one, or without shapes, all count as having it."""
    if episodes.shapes is None or description is None:
        return np.ones(len(episodes), dtype=bool)
    return episodes.shapes.gather(lambda shape: shape.to_json() == description)


def resting_traits(episodes: Episodes) -> np.ndarray:
    """(N, T): how each object rests at first and, where that is known, its size, its mass and its form."""
    body = Body.of(episodes.shapes)
    height = body.centre_at(episodes.pose[:, :1])[:, 0, 2] / body.radius[:, 0, 0]
    traits = [vertical_of(episodes.pose[:, 0]), height]
    if episodes.shapes is not None:
        traits.append(episodes.shapes.gather(lambda shape: shape.traits))
    return np.column_stack(traits)


def _traits(episodes: Episodes, is_timed: bool) -> np.ndarray:
    """(N, T), in units in which _MARGIN is a clear difference: logarithms, radians, and the object's radius."""
    body = Body.of(episodes.shapes)
    start = episodes.pusher_path()[:, 0] - body.centre_at(episodes.pose[:, :1])[:, 0]
    start /= body.radius[:, 0]
    duration = episodes.time[:, -1] if episodes.command is None else episodes.command[:, 5]
    traits = [
        resting_traits(episodes),
        start[:, 2],
        np.log(duration + _LOG_FLOOR) * is_timed,
        np.log(np.broadcast_to(episodes.ball_radius, len(episodes))),
    ]
    if episodes.shapes is None:  # then only the pusher's distance says when it touches
        traits.append(np.hypot(start[:, 0], start[:, 1]))
    return np.column_stack(traits)


def _way_past_reach(episodes: Episodes) -> np.ndarray:
    """(N, F), the metres that the pusher has come since it could first have been within a radius of the centre."""
    body = Body.of(episodes.shapes)
    start = episodes.pusher_path()[:, :1] - body.centre_at(episodes.pose[:, :1])
    distance = np.hypot(start[..., 0], start[..., 1]) - body.radius[..., 0]
    return np.maximum(episodes.pusher_travel() - np.maximum(distance, 0), 0)

"""Whether a shape and a push are like those that a model was trained on, or out of distribution."""

import numpy as np

from ...core.episodes import Episodes
from ...core.objects.batches import pose_error
from ...core.outcome import vertical_of
from ...core.pose import unrotate
from .motion import Body, push_axes
from .normalisation import TrainingRange

# A trait may lie beyond the training range by this margin, in the units of `_traits`, plus a share of the range.
_MARGIN = 0.15
_SHARE_OF_RANGE = 0.1
_LOG_FLOOR = 0.01  # metres or seconds, added before a logarithm is taken


def measure_range(episodes: Episodes) -> TrainingRange:
    """The least and greatest value of each trait."""
    traits = _traits(episodes)
    return TrainingRange(lowest=traits.min(axis=0).tolist(), highest=traits.max(axis=0).tolist())


def widen_range(known: TrainingRange, episodes: Episodes) -> None:
    """Extend `known` in place, to take in further training episodes."""
    new = measure_range(episodes)
    known["lowest"] = np.minimum(known["lowest"], new["lowest"]).tolist()
    known["highest"] = np.maximum(known["highest"], new["highest"]).tolist()
    if episodes.command is None:
        distance_moved = pose_error(episodes.shapes, episodes.pose, episodes.pose[:, :1])
        known["farthest"] = distance_moved.max(axis=0).tolist()


def is_familiar(episodes: Episodes, known: TrainingRange, only_shape: str | None) -> np.ndarray:
    """For each episode (N,), whether every trait lies within the training range or its margin.

    Args:
        episodes: Only their first frames and the pusher's paths are read.
        known: The training range.
        only_shape: The JSON of the shape, for a model that has met no other. Any other is then unfamiliar.
    """
    traits = _traits(episodes)
    lowest = np.array(known["lowest"])
    highest = np.array(known["highest"])
    margin = _MARGIN + _SHARE_OF_RANGE * (highest - lowest)
    excess = np.maximum(lowest - margin - traits, traits - highest - margin)
    is_within = excess.max(axis=1) <= 0
    if episodes.shapes is None or only_shape is None:
        return is_within
    return is_within & episodes.shapes.gather(lambda shape: shape.to_json() == only_shape)


def _traits(episodes: Episodes) -> np.ndarray:
    """(N, T), in units in which _MARGIN is a clear difference: logarithms, radians, and the object's radius."""
    body = Body.of(episodes.shapes)
    centre = body.centre_at(episodes.pose[:, :1])
    to_pusher = episodes.pusher_path()[:, :1] - centre
    start = unrotate(push_axes(episodes)[:, :1], to_pusher)[:, 0] / body.radius[:, 0]
    travel = episodes.pusher_travel()[:, -1]
    duration = episodes.time[:, -1] if episodes.command is None else episodes.command[:, 5]
    traits = [
        start[:, 0],
        np.abs(start[:, 1]),  # a push and its mirror image are alike
        start[:, 2],
        np.log(travel + _LOG_FLOOR),
        np.log(duration + _LOG_FLOOR),
        vertical_of(episodes.pose[:, 0]),  # how the object rests
        centre[:, 0, 2] / body.radius[:, 0, 0],
    ]
    if episodes.shapes is not None:
        traits.append(episodes.shapes.gather(lambda shape: shape.traits))
    return np.column_stack(traits)

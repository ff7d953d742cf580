"""Whether a shape and a push are like those that a model was trained on."""

from typing import Any

import numpy as np

from ...core.episodes import Episodes
from ...core.outcome import vertical_of
from ...core.pose import unrotate
from .motion import Body, push_axes

_MARGIN, _SHARE_OF_SPAN = 0.15, 0.1


def measure_familiar(episodes: Episodes) -> dict[str, list[float]]:
    traits = _traits(episodes)
    return {"lowest": traits.min(axis=0).tolist(), "highest": traits.max(axis=0).tolist()}


def is_familiar(episodes: Episodes, familiar: dict[str, Any], only_shape: str | None) -> np.ndarray:
    """`only_shape` is the JSON of the polyflap, for a model that has met no other."""
    traits, lowest, highest = _traits(episodes), np.array(familiar["lowest"]), np.array(familiar["highest"])
    margin = _MARGIN + _SHARE_OF_SPAN * (highest - lowest)
    within = np.maximum(lowest - margin - traits, traits - highest - margin).max(axis=1) <= 0
    if episodes.shapes is None or only_shape is None:
        return within
    return within & episodes.shapes.gather(lambda polyflap: polyflap.to_json() == only_shape)


def _traits(episodes: Episodes) -> np.ndarray:
    """(N, T), in units in which 0.15 is a clear difference: logarithms, radians, and the object's radius."""
    body, path, first = Body.of(episodes.shapes), episodes.pusher_path(), episodes.pose[:, :1]
    start = unrotate(push_axes(episodes)[:, :1], path[:, :1] - body.centre_at(first))[:, 0] / body.radius[:, 0]
    travel = episodes.pusher_travel()[:, -1]
    duration = episodes.time[:, -1] if episodes.command is None else episodes.command[:, 5]
    traits = [start[:, 0], np.abs(start[:, 1]), start[:, 2], np.log(travel + 0.01), np.log(duration + 0.01)]
    traits += [vertical_of(first[:, 0]), body.centre_at(first)[:, 0, 2] / body.radius[:, 0, 0]]
    if episodes.shapes is not None:
        traits.append(episodes.shapes.gather(lambda own: np.array([*np.log([own.radius, own.mass]), own.angle])))
    return np.column_stack(traits)

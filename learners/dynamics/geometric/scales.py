"""What the default network measures on its training data: the size of a step, and the objects that it will know."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ....core.episodes import Episodes
from ....core.objects.batches import pose_error
from ....core.outcome import SLIDE_DISTANCE
from ..baselines import rigid_with_pusher
from ..context import object_keys
from ..normalisation import Scales
from .steps import Approach, delayed

_SHARE_BY_TIME = 1 / 3  # of a long push's steps; the others are for its way
_LONG = 0.9  # as a quantile
_LEAST_LENGTH = 1e-4  # metres, of a step and of a motion
_LEAST_TURN = 0.05  # radians, of a pusher that counts as turning
_CARRIED_SHARE = 0.25  # of no motion's error; an object of known shape is carried if that predicts it so well
_DELAYS = np.array([0, *np.arange(-0.3, 0.31, 0.02).round(2)])  # seconds; the first wins a tie
_FEWEST_GROUPS_FOR_PLACE = 200  # with fewer, the place would only tell them apart
_FEWEST_EPISODES_FOR_CODE = 8


def measure_scales(episodes: Episodes, rollout_steps: int, near: float, has_memory: bool = False) -> Scales:
    """For a sample of the training episodes, so that a long one takes so many steps. `near` is in metres.

    A network with a memory gets no codes. It is to tell objects apart by their pushes, as it must with new ones.
    """
    is_log = episodes.command is None
    moved = pose_error(episodes.shapes, episodes.pose[:, -1:], episodes.pose[:, :1])[:, 0]
    is_turning = is_log and episodes.tip_yaw is not None
    if is_turning and episodes.shapes is not None:
        is_turning = bool(np.quantile(np.ptp(np.asarray(episodes.tip_yaw), axis=1), _LONG) > _LEAST_TURN)
    opening = episodes.opening() if is_turning else replace(episodes.opening(), tip_yaw=None)

    approach = Approach.of(opening, near)
    if is_log and (moved > SLIDE_DISTANCE).any():  # its finger may be thicker than is known
        near += max(float(np.quantile(approach.clearance[moved > SLIDE_DISTANCE], 0.98)), 0)
        approach = Approach.of(opening, near)
    way = _long(approach.since_first_point(approach.way)[:, -1])
    seconds = _long(approach.since_first_point(approach.time)[:, -1]) or float(episodes.time.max())
    by_time = _SHARE_BY_TIME * rollout_steps
    by_way = rollout_steps - by_time
    steps_by_time = by_time if way > _LEAST_LENGTH else rollout_steps
    is_timed = not episodes.are_endpoints or way <= _LEAST_LENGTH

    if_carried = pose_error(episodes.shapes, episodes.pose, rigid_with_pusher(opening).pose)[:, -1]
    is_carried = is_log and bool(if_carried.mean() < moved.mean() * (1 if episodes.shapes is None else _CARRIED_SHARE))
    motion = _long(if_carried) / by_time if is_carried else max(way, _long(moved)) / by_way
    return Scales(
        rollout_steps=rollout_steps,
        near=near,
        metres_per_step=max(way / by_way, _LEAST_LENGTH),
        steps_per_second=steps_by_time / seconds if is_timed else 0.0,
        motion=max(motion, _LEAST_LENGTH),
        carried=is_carried,
        delay=_delay(episodes, opening) if is_carried and not episodes.are_endpoints else 0.0,
        turning=is_turning,
        bends=is_log and not episodes.are_endpoints,
        tip_height=_only_tip_height(opening) if is_log else None,
        place=_usual_place(episodes) if is_log else None,
        objects=[] if has_memory else _known_objects(episodes),
    )


def codes_of(opening: Episodes, objects: list[list[str]]) -> np.ndarray:
    """(N,), each object's number among the known `objects`, from 1; or 0 for one that is not among them.

    An object whose name is not known is taken for the one of its shape, if there is only one.
    """
    if not objects:
        return np.zeros(len(opening), dtype=int)
    by_name = {(digest, name): number for number, (digest, name) in enumerate(objects, 1)}
    by_shape: dict[str, int] = {}
    for (digest, _), number in by_name.items():
        by_shape[digest] = by_name.get((digest, ""), 0) if digest in by_shape else number
    return np.array([by_name.get(key, by_shape.get(key[0], 0)) for key in object_keys(opening)])


def _known_objects(episodes: Episodes) -> list[list[str]]:
    """The named objects that recur in several groups; and the shapes that do so under passing names, or none."""
    groups_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, group in zip(object_keys(episodes), episodes.group.tolist(), strict=True):
        groups_of[key].append(group)
    if len(groups_of) == 1:
        return [list(key) for key in groups_of]

    def recurs(groups: list[str]) -> bool:
        return len(groups) >= _FEWEST_EPISODES_FOR_CODE and len(set(groups)) > 1

    pooled: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (digest, name), groups in groups_of.items():
        pooled[digest, name if recurs(groups) else ""] += groups
    return sorted(list(key) for key, groups in pooled.items() if recurs(groups))


def _long(values: np.ndarray) -> float:
    """A high quantile of those that are above zero, or zero."""
    return float(np.quantile(values[values > 0], _LONG)) if (values > 0).any() else 0.0


def _delay(episodes: Episodes, opening: Episodes) -> float:
    """By how much the object's log lags the pusher's, as a camera's does: that at which carrying it errs least."""
    errors = [
        pose_error(episodes.shapes, episodes.pose, rigid_with_pusher(delayed(opening, seconds)).pose).mean()
        for seconds in _DELAYS
    ]
    return float(_DELAYS[np.argmin(errors)])


def _only_tip_height(opening: Episodes) -> float | None:
    heights = opening.pusher_path()[..., 2] - opening.pose[:, :1, 2]
    return float(heights.mean()) if np.ptp(heights) < _LEAST_LENGTH else None


def _usual_place(episodes: Episodes) -> list[float] | None:
    if episodes.tip is None or len(set(episodes.group)) < _FEWEST_GROUPS_FOR_PLACE:
        return None
    places = episodes.tip[..., :2].reshape(-1, 2)
    return [*places.mean(axis=0).tolist(), max(float(places.std(axis=0).mean()), _LEAST_LENGTH)]

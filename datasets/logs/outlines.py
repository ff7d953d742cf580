"""Whether each object's shape fits its pushes. A wrong unit or origin shows in where the pusher is."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.objects.batches import Shapes
from ...core.objects.finger import finger_clearance
from ...core.pose import rotation_of, unrotate
from ...core.resampling import between_frames
from .names import listed

# In metres.
_DEEP = 0.003  # from the outline in to the middle of the pusher's tip
_NEAR = 0.008  # between the pusher's surface and the object's; more than a lab's calibration is off
_CLEAR_MOTION = 0.005  # of the object's corners
_ABOVE_BASE = 0.0004  # less than the thinnest object is thick

_CLEAR_SHARE = 0.25  # of an object's pushes
_FEWEST_STEPS = 32  # along a path, at each of which the gap is measured
_FRAMES_AT_ONCE = 20_000  # to bound the memory
_HEADINGS = np.arange(8) * np.pi / 4
_AROUND_TIP = _DEEP * np.column_stack([np.cos(_HEADINGS), np.sin(_HEADINGS), np.zeros(8)])


class _Fit(NamedTuple):
    """Of one push. The gaps are the least on its way, in metres."""

    place: str
    starts_inside: bool
    ends_inside: bool
    moves: bool
    gap: float
    gap_from_above: float  # whatever the tip's height

    @property
    def moves_untouched(self) -> bool:
        return self.moves and self.gap > _NEAR

    def followed_by(self, later: "_Fit") -> "_Fit":
        """Of a long push that was cut. In some of its parts the object may slide on, or be put back by hand."""
        return self._replace(
            ends_inside=later.ends_inside,
            moves=self.moves or later.moves,
            gap=min(self.gap, later.gap),
            gap_from_above=min(self.gap_from_above, later.gap_from_above),
        )


class OutlineCheck:
    def __init__(self, files: Mapping[str, Path]) -> None:
        """`files` are by their objects' names."""
        self._files = files
        self._waiting: list[tuple[Episodes, int, str]] = []
        self._fits: dict[str, dict[int, _Fit]] = defaultdict(dict)  # by object and push

    def add(self, episode: Episodes, push: int, place: str) -> None:
        """One episode with its object. `push` is the row of the first that was cut from the same push."""
        if episode.tip is None and episode.command is None:
            return
        self._waiting.append((episode, push, place))
        if len(self._waiting) * max(episode.frames, _FEWEST_STEPS) >= _FRAMES_AT_ONCE:
            self._measure()

    def judge(self, kept: np.ndarray) -> list[str]:
        """Refuse a shape that does not fit the episodes that are `kept` (N,). Lesser misfits are returned as doubts."""
        self._measure()
        fits = {name: [fit for push, fit in own.items() if kept[push]] for name, own in self._fits.items()}
        every = [fit for own in fits.values() for fit in own]
        odd = [fit.place for fit in every if fit.starts_inside or fit.moves_untouched]
        # One push may be a glitch, unless the log has hardly any other.
        fewest = 1 if 2 * len(odd) > len(every) else 2
        for name, own in fits.items():
            self._require_start_outside(name, own, fewest)
            self._require_contact(name, own, fewest)
        doubts = []
        if odd:
            doubts.append(
                f"In {len(odd):,} push(es) the pusher starts inside the object, or the object moves untouched. They "
                f"are kept. The first is at {odd[0]}."
            )
        # A lag between two streams does this too, so it is no cause to refuse.
        entered = [name for name, own in fits.items() if _are_many(sum(fit.ends_inside for fit in own), len(own), 2)]
        if entered:
            doubts.append(f"The pusher often ends inside {listed(entered)}. Check the outline's size and origin.")
        return doubts

    def _require_start_outside(self, name: str, fits: list[_Fit], fewest: int) -> None:
        inside = [fit for fit in fits if fit.starts_inside]
        if _are_many(len(inside), len(fits), fewest):
            raise AffordlabError(
                f"The pusher starts deep inside the object {name} in {len(inside):,} of its {len(fits):,} pushes, "
                f"first at {inside[0].place}. The outline in {self._files[name]} is too large or misplaced: check "
                "its unit, and that its origin is the point that was tracked."
            )

    def _require_contact(self, name: str, fits: list[_Fit], fewest: int) -> None:
        moving = sum(fit.moves for fit in fits)
        untouched = [fit for fit in fits if fit.moves_untouched]
        if not _are_many(len(untouched), moving, fewest):
            return
        cure = (
            f"The outline in {self._files[name]} is too small or misplaced: check its unit, that its origin is the "
            "point that was tracked, and --finger-radius."
        )
        if np.median([fit.gap_from_above for fit in untouched]) <= _NEAR:
            cure = (
                f"It passes above: check the height in {self._files[name]}, and that tip_z and object_z count from "
                "one level. For a planar log, leave the tip's height out, as with --map skip=tip_z."
            )
        gap = np.median([fit.gap for fit in untouched])
        raise AffordlabError(
            f"The pusher never comes near the object {name} in {len(untouched):,} of the {moving:,} pushes that move "
            f"it, first at {untouched[0].place}, and stays about {1000 * gap:,.0f} mm off. {cure}"
        )

    def _measure(self) -> None:
        if not self._waiting:
            return
        parts, pushes, places = zip(*self._waiting, strict=True)
        self._waiting.clear()
        episodes = Episodes.concatenate(parts)
        assert episodes.object is not None
        for name, push, fit in zip(episodes.object.tolist(), pushes, _fits_of(episodes, places), strict=True):
            earlier = self._fits[name].get(push)
            self._fits[name][push] = fit if earlier is None else earlier.followed_by(fit)


def _are_many(count: int, among: int, fewest: int) -> bool:
    return count >= max(fewest, _CLEAR_SHARE * among)


def _fits_of(episodes: Episodes, places: tuple[str, ...]) -> list[_Fit]:
    shapes = episodes.shapes
    assert shapes is not None
    pose = episodes.pose
    tip = episodes.pusher_path() if episodes.tip is None else episodes.tip
    starts_inside = _is_deep_inside(shapes, pose[:, 0], tip[:, 0])
    ends_inside = _is_deep_inside(shapes, pose[:, -1], tip[:, -1])
    moves = shapes.distance(pose, pose[:, :1]).max(axis=1) > _CLEAR_MOTION

    # Between few frames, as of endpoints, the pusher goes straight towards the object where it last lay.
    steps_a_frame = math.ceil(_FEWEST_STEPS / (episodes.frames - 1))
    frames = np.arange(steps_a_frame * (episodes.frames - 1) + 1) / steps_a_frame
    path = between_frames(tip, np.tile(frames, (len(episodes), 1)))
    last_pose = pose[:, frames.astype(int)]
    gap = finger_clearance(shapes, last_pose, path, episodes.ball_radius)[0].min(axis=1)

    gap_from_above = gap.copy()
    far = np.flatnonzero(gap > _NEAR)
    if len(far):
        lowered = path[far]
        lowered[..., 2] = shapes[far].lowest_at(pose[far, 0])[:, None]
        radius = np.broadcast_to(episodes.ball_radius, len(episodes))[far]
        gap_from_above[far] = finger_clearance(shapes[far], last_pose[far], lowered, radius)[0].min(axis=1)
    measured = (starts_inside, ends_inside, moves, gap, gap_from_above)
    return list(map(_Fit, places, *(values.tolist() for values in measured)))


def _is_deep_inside(shapes: Shapes, pose: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """(N,), whether a level ring around each tip (N, 3) lies in its solid, which is at `pose` (N, 7)."""
    # A planar log's tip lies in the plane of the object's base, where no point is deep inside.
    height = np.maximum(tip[:, 2], shapes.lowest_at(pose) + _ABOVE_BASE)
    middle = np.column_stack([tip[:, :2], height]) - pose[:, :3]
    ring = unrotate(rotation_of(pose[:, None]), middle[:, None] + _AROUND_TIP)
    return np.abs(shapes.nearest(ring) - ring).max(axis=(1, 2)) < 1e-9

"""The tree of frames that a ROS bag records on /tf and /tf_static.

Poses are (N, 7): x, y, z in metres, then a quaternion x, y, z, w. Times are (N,), in seconds.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import AffordlabError

_MOST_TRANSFORMS = 20_000_000  # held in memory, at 64 bytes each
_PERIODS_BRIDGED = 3.5  # two messages may be lost in a row
_GAP_ALWAYS_BRIDGED = 0.1  # s, since a fast publisher's stamps come in bursts
_GAP_NEVER_BRIDGED = 2.0  # s


class Transform(NamedTuple):
    """The pose of `child` in `parent`."""

    parent: str
    child: str
    time: float
    pose: Sequence[float]
    is_static: bool


class TransformTree:
    def __init__(self, path: Path, transforms: Iterable[Transform]) -> None:
        self._path = path
        self._links: dict[str, dict[str, _Link]] = {}  # by child, then by parent
        for (parent, child), samples in _samples_by_link(path, transforms).items():
            # As tf does, ignore what is no rigid transform.
            is_valid = np.isfinite(samples).all(axis=1) & samples[:, 4:].any(axis=1)
            if is_valid.any():
                self._links.setdefault(child, {})[parent] = _Link(samples if is_valid.all() else samples[is_valid])

    def moving_frames(self) -> list[str]:
        """Those that move in their parent, and all below them."""
        moving = {child for child, links in self._links.items() if any(link.moves for link in links.values())}
        while below := {child for child, links in self._links.items() if links.keys() & moving} - moving:
            moving |= below
        return sorted(moving)

    def root(self, frame: str) -> str:
        return self._chain(frame)[1]

    def times(self, frame: str) -> np.ndarray:
        """When any link between a moving frame and its root was measured."""
        return np.unique(np.concatenate([link.times for link in self._chain(frame)[0] if link.moves]))

    def in_root(self, frame: str, times: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """Poses given in `frame`, in its root. NaN where a link is not known."""
        for link in self._chain(frame)[0]:
            poses = _compose(link.at(times), poses)
        return poses

    def _chain(self, frame: str) -> tuple[list["_Link"], str]:
        """The links from a frame upwards, and the root that they lead to."""
        chain: dict[str, _Link] = {}
        while frame in self._links:
            if frame in chain:
                cycle = " → ".join([*chain, frame])
                raise AffordlabError(f"In {self._path}, /tf has a cycle: {cycle}. Filter one of its links out.")
            if len(self._links[frame]) > 1:
                parents = " and ".join(sorted(self._links[frame]))
                raise AffordlabError(
                    f"In {self._path}, /tf gives the frame {frame} more than one parent: {parents}. Keep only one."
                )
            ((parent, link),) = self._links[frame].items()
            chain[frame] = link
            frame = parent
        return list(chain.values()), frame


class _Link:
    """A frame's pose in its parent, from samples (N, 8) of a time and a pose."""

    def __init__(self, samples: np.ndarray) -> None:
        # ROS 1 repeats fixed transforms on /tf, often seldom and stamped ahead. They hold at all times.
        self.moves = bool((samples[:, 1:] != samples[0, 1:]).any())
        self._samples = samples if self.moves else samples[:1].copy()

    @cached_property
    def _order(self) -> np.ndarray:
        return np.unique(self._samples[:, 0], return_index=True)[1]

    @cached_property
    def times(self) -> np.ndarray:
        return self._samples[self._order, 0]

    @cached_property
    def _longest_gap(self) -> float:
        period = np.median(np.diff(self.times)) if len(self.times) > 1 else 0.0
        return float(np.clip(_PERIODS_BRIDGED * period, _GAP_ALWAYS_BRIDGED, _GAP_NEVER_BRIDGED))

    def at(self, times: np.ndarray) -> np.ndarray:
        """Interpolated; NaN before the first sample, after the last, and in a long gap."""
        if not self.moves:
            return _normalised(self._samples[:, 1:])
        before = np.maximum(np.searchsorted(self.times, times, side="right") - 1, 0)
        after = np.minimum(np.searchsorted(self.times, times, side="left"), len(self.times) - 1)
        first = self._samples[self._order[before]]
        last = self._samples[self._order[after]]
        gap = last[:, 0] - first[:, 0]
        fraction = np.divide(times - first[:, 0], gap, out=np.zeros_like(gap), where=gap > 0)
        poses = _interpolate(_normalised(first[:, 1:]), _normalised(last[:, 1:]), fraction[:, None])
        poses[(times < first[:, 0]) | (times > last[:, 0]) | (gap > self._longest_gap)] = np.nan
        return poses


def _samples_by_link(path: Path, transforms: Iterable[Transform]) -> dict[tuple[str, str], np.ndarray]:
    """Samples (N, 8) by parent and child. Of a static transform, only the last counts, as in tf."""
    static = {}
    timed = defaultdict(lambda: array("d"))
    for count, (parent, child, time, pose, is_static) in enumerate(transforms, 1):
        if count > _MOST_TRANSFORMS:
            raise AffordlabError(f"{path} has over {_MOST_TRANSFORMS:,} transforms on /tf. Split it into several bags.")
        if is_static:
            static[parent, child] = array("d", (time, *pose))
        else:
            timed[parent, child].extend((time, *pose))
    return {
        (parent, child): np.frombuffer(numbers).reshape(-1, 8)
        for (parent, child), numbers in (static | timed).items()
        if parent and child
    }


def _normalised(poses: np.ndarray) -> np.ndarray:
    return np.hstack([poses[:, :3], poses[:, 3:] / np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)])


def _interpolate(first: np.ndarray, last: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """Linear in position, and slerp by the shorter arc. `fraction` is (N, 1)."""
    cosine = (first[:, 3:] * last[:, 3:]).sum(axis=1, keepdims=True)
    half_turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # Slerp's weights, but for a common factor. With sinc they stay finite where nothing turns.
    of_first = (1 - fraction) * np.sinc((1 - fraction) * half_turns)
    of_last = np.copysign(fraction * np.sinc(fraction * half_turns), cosine)
    position = first[:, :3] + fraction * (last[:, :3] - first[:, :3])
    return _normalised(np.hstack([position, of_first * first[:, 3:] + of_last * last[:, 3:]]))


def _compose(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Written out, since scipy refuses the NaN and zero quaternions that trackers send for a lost body."""
    vector = outer[:, 3:6]
    scalar = outer[:, 6:]
    twice_cross = 2 * np.cross(vector, inner[:, :3])
    position = outer[:, :3] + inner[:, :3] + scalar * twice_cross + np.cross(vector, twice_cross)
    xyz = scalar * inner[:, 3:6] + inner[:, 6:] * vector + np.cross(vector, inner[:, 3:6])
    w = scalar * inner[:, 6:] - (vector * inner[:, 3:6]).sum(axis=1, keepdims=True)
    return np.hstack([position, xyz, w])

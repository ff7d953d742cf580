"""Where a push would first meet an object that stayed put."""

from typing import NamedTuple

import numpy as np

from ...core.episodes import Episodes
from ...core.objects.finger import finger_clearance
from ...core.objects.unfolding import spots_near
from ...core.pose import rotation_of, unrotate
from ...core.resampling import between_frames, frames_at

# A line that stays further off than this is a miss: the noise on a push rarely closes such a gap.
NEAR = 0.002  # metres
_CLEARANCE_SCALE = 0.004  # metres
_SAMPLES = np.linspace(0, 1, 65)  # the shares of the path at which the gap is measured
_GAP_TOLERANCE = 1e-9  # metres
_SPOT_DECIMALS = 4  # of metres


class FirstContact(NamedTuple):
    """For each of N pushes, in metres and the world's axes. One that never touches is described where it is nearest."""

    travel: np.ndarray  # (N,), from the start of the push
    tip: np.ndarray  # (N, 3)
    normal: np.ndarray  # (N, 3), the unit vector from the finger into the object
    least_clearance: np.ndarray  # (N,), over the whole line; negative where it passes through

    @property
    def squashed_clearance(self) -> np.ndarray:
        """(N,), a network's input: −1 for a plain hit, 1 for a plain miss, and between them for a graze."""
        return np.tanh(self.least_clearance / _CLEARANCE_SCALE)

    def may_move(self, travel: np.ndarray) -> np.ndarray:
        """At which frames (N, F) the finger has been near, given its `travel` (N, F) so far, in metres."""
        has_arrived = travel - self.travel[:, None] > -NEAR
        return has_arrived & (self.least_clearance[:, None] < NEAR)


def first_contact(episodes: Episodes) -> FirstContact:
    """Measure the gap at points along each pusher's path, and interpolate to where it closes. It needs shapes."""
    shapes = episodes.shapes
    assert shapes is not None
    pose = episodes.pose[:, :1]
    sampled_tips, length = _along_path(episodes)
    gaps, _ = finger_clearance(shapes, pose, sampled_tips, episodes.ball_radius)  # (N, samples)
    least_gap = gaps.min(axis=1)

    # The first sample that touches or, if none does, that comes nearest. The tolerance finds the start of a stretch
    # that runs level with a face, whatever the rounding.
    after = (gaps <= np.maximum(least_gap[:, None] + _GAP_TOLERANCE, 0)).argmax(axis=1)
    before = np.maximum(after - 1, 0)

    pushes = np.arange(len(gaps))
    gap_before = gaps[pushes, before]
    gap_closed = np.maximum(gap_before - gaps[pushes, after], 1e-12)
    share_of_interval = np.clip(gap_before / gap_closed, 0, 1)
    sample = before + share_of_interval * (after - before)

    tip = between_frames(sampled_tips, sample[:, None])
    _, normal = finger_clearance(shapes, pose, tip, episodes.ball_radius)
    return FirstContact(length * sample / (len(_SAMPLES) - 1), tip[:, 0], normal[:, 0], least_gap)


def _along_path(episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
    """The tips (N, samples, 3) at even distances along the whole path, and its length (N,)."""
    if episodes.command is not None:
        angle = episodes.command[:, 3]
        length = episodes.command[:, 4]
        line = length[:, None] * np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
        return episodes.command[:, None, :3] + _SAMPLES[:, None] * line[:, None], length
    travel = episodes.pusher_travel()
    frames = frames_at(travel[:, -1:] * _SAMPLES, travel)
    return between_frames(episodes.pusher_path(), frames), travel[:, -1]


def touched_spots(episodes: Episodes) -> list[list[float] | None]:
    """The spot of its Unfolding at which each commanded line meets the one shape that all have. None is a miss."""
    assert episodes.shapes is not None
    pose = episodes.pose[:, 0]
    contact = first_contact(episodes)
    tip = unrotate(rotation_of(pose), contact.tip - pose[:, :3])  # in the object's frame
    spots = spots_near(episodes.shapes.each[0], tip).round(_SPOT_DECIMALS).tolist()
    return [spot if clearance <= 0 else None for spot, clearance in zip(spots, contact.least_clearance, strict=True)]

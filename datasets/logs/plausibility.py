"""Whether the pushes could have happened on a table. What could not is refused, and what is odd is pointed out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from .cleaning import LONGEST_HOLE, Push
from .faults import RADIUS
from .names import EULER, ROTATION_VECTOR
from .streams import Recording

_FARTHEST_PUSHER = 3.0  # metres
_WIDEST_TABLE = 5.0
_FARTHEST_TABLE = 20.0
_MOST_TURNING = 4 * np.pi  # radians
_BRISK_TURN = 1.5  # rad/s
_FASTEST_PUSH = 2.0  # m/s, on average over an episode
_FASTEST_TURN = 4.0  # rad/s, likewise
_LONGEST_ABSENCE = 0.5  # seconds, of the pusher or the joints
_WIDEST_JOINT = 8 * np.pi
_CLEAR_MOTION = 0.005  # metres


class _Traits(NamedTuple):
    speed: float
    turning: float  # rad/s
    hole: float  # the longest in the object's times, in seconds
    absence: float  # the longest of another stream
    level: float  # metres of motion that only a table normal to z allows: along y, and about z
    upright: float  # the same for a table normal to y


class Plausibility:
    def __init__(self) -> None:
        self._traits: list[_Traits] = []
        self._assumed_y_up: list[_Traits] = []
        self._motive = ""

    def check(self, episode: Episodes, push: Push, recording: Recording) -> None:
        stream = recording.streams["object"]
        rows = push["object"]
        position = episode.pose[0, :, :3]
        quaternion = episode.pose[0, :, 3:]
        duration = episode.time[0, -1]
        extent = position.max(axis=0) - position.min(axis=0)
        strides = episode.pose[0, 1:] - episode.pose[0, :-1]
        strides *= strides
        way = np.sqrt(strides[:, :3].sum(axis=1)).sum()
        turn = 4 * np.arcsin(np.minimum(np.sqrt(strides[:, 3:].sum(axis=1)) / 2, 1)).sum()

        def refuse(cause: str) -> AffordlabError:
            return AffordlabError(f"In {stream.table.where}, from line {rows.lines[0]}, {cause}")

        size = max(extent.max() / _WIDEST_TABLE, np.abs(position[0]).max() / _FARTHEST_TABLE)
        if size > 1 and "length" in recording.units.assumed:
            likely = "cm" if np.abs(position).max() < 100 and extent.max() < 30 else "mm"
            raise refuse(
                f"the object lies {np.linalg.norm(position[0]):.0f} m from the origin and moves {extent.max():.3g} m, "
                f"as on no table. Its lengths are likely in {likely}: pass --length-unit {likely}, "
                "or m if they are metres."
            )
        if (
            episode.tip is not None
            and (apart := np.abs(episode.tip[0] - position).max(axis=1).min()) > _FARTHEST_PUSHER
        ):
            raise refuse(
                f"the finger is {apart:.0f} m from the object. One of them is likely in "
                f"{'mm' if apart > 100 else 'cm'}, or in another frame. State each unit in the header, as in "
                "'tip_x (mm)', or pass --length-unit."
            )
        has_angles = "angle" in recording.units.assumed and stream.names[-1] in (*EULER, *ROTATION_VECTOR)
        if has_angles and turn > max(_MOST_TURNING, _BRISK_TURN * duration):
            raise refuse(
                f"the object turns {turn / (2 * np.pi):.0f} times in {duration:.3g} s. Its angles are likely in "
                "degrees: pass --angle-unit deg, or rad if it does spin so."
            )
        if (
            "angle" in recording.units.assumed
            and episode.joint_pos is not None
            and np.abs(episode.joint_pos[0, 0]).max() > _WIDEST_JOINT
        ):
            raise refuse(
                f"a joint stands at {np.abs(episode.joint_pos[0, 0]).max():.0f} rad. Its angles are likely in degrees: "
                "pass --angle-unit deg, or rad if it does turn so far."
            )
        spins = 2 * RADIUS * np.ptp(quaternion[:, 1:3], axis=0)
        traits = _Traits(
            speed=way / duration,
            turning=turn / duration,
            hole=0.0 if recording.format.endpoints else (rows.time[1:] - rows.time[:-1]).max(),
            absence=0.0 if recording.format.endpoints else _longest_absence(push),
            level=extent[1] + spins[1],
            upright=extent[2] + spins[0],
        )
        self._traits.append(traits)
        if stream.is_y_up and recording.format.up is None:
            self._assumed_y_up.append(traits)
            self._motive = stream.table.where

    def require_known_vertical(self) -> None:
        """Motive has y up unless it is set otherwise, and its files do not say."""
        level = sum(traits.level for traits in self._assumed_y_up)
        upright = sum(traits.upright for traits in self._assumed_y_up)
        if self._assumed_y_up and level < max(2 * upright, _CLEAR_MOTION):
            seems = "moves as if z were up" if upright > max(2 * level, _CLEAR_MOTION) else "does not show which is"
            raise AffordlabError(
                f"{self._motive} does not state its up axis. Motive's is usually y, but the object {seems}. "
                "Pass --up y or --up z."
            )

    def doubts(self) -> Iterator[str]:
        """What is imported as it stands, but suggests a missing flag."""
        if not self._traits:
            return
        each = dict(zip(_Traits._fields, np.array(self._traits).T, strict=True))
        if (speed := np.median(each["speed"])) > _FASTEST_PUSH:
            yield f"The object moves at {speed:.0f} m/s. Check the unit of its lengths, or --length-unit."
        if (turning := np.median(each["turning"])) > _FASTEST_TURN:
            yield f"The object turns at {turning:.0f} rad/s. Check --angle-unit."
        if (hole := each["hole"].max()) > LONGEST_HOLE:
            yield f"A hole of {hole:.0f} s was bridged. If it lies between two pushes, pass --split-gap."
        if absent := (each["absence"] > _LONGEST_ABSENCE).sum():
            yield (
                f"In {absent:,} episode(s) the pusher or the joints are missing, for up to "
                f"{each['absence'].max():.1f} s. Holes are bridged, and beyond its ends a stream stands still."
            )
        if each["upright"].sum() > max(10 * each["level"].sum(), _CLEAR_MOTION):
            yield "The object moves up and down far more than across. Check --up."


def _longest_absence(push: Push) -> float:
    start, end = push["object"].time[[0, -1]]
    longest = 0.0
    for name, rows in push.items():
        if name != "object":
            edges = np.concatenate([[start], rows.time.clip(start, end), [end]])
            longest = max(longest, (edges[1:] - edges[:-1]).max())
    return longest

"""How a real robot's recordings are to be read."""

import re
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range
from ...core.pushing.config import FINGER_RADII
from ..formats.units import Kind

MOST_FRAMES = 2000


@dataclass(frozen=True)
class LogFormat:
    """What the recordings hold, where they do not say so themselves, and how they become episodes."""

    columns: tuple[str, ...] = ()
    """Each column's meaning, in order: time, object_x, object_yaw, tip_x, skip and so on."""
    length_unit: Literal["m", "cm", "mm", "in"] | None = None
    """The unit of positions whose file states none; metres unless given."""
    angle_unit: Literal["rad", "deg"] | None = None
    """Likewise for angles; radians unless given."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """Likewise for times; seconds unless given."""
    split_gap: float | None = None
    """Start a new episode where the object's rows lie more than this many seconds apart."""
    group: str | None = None
    """A regular expression, searched in each file's path. Files with the same match stay in one fold."""
    frames: int | None = None
    """Every episode is resampled to this many evenly spaced frames: 70 unless given, or as many as were exported."""
    map: tuple[str, ...] = ()
    """NAME=SOURCE for each column, topic or rigid body to name, such as object=/vicon/block or object_x='Pos X'."""
    join: bool = False
    """The files are streams of one recording, such as the object's and the pusher's."""
    offset: tuple[str, ...] = ()
    """For a stream on another clock than the object's: tip=SECONDS to add to its times, or tip=start if both began
    together. Likewise for joints."""
    rate: float | None = None
    """Rows or frame numbers a second, where a file has neither times nor a rate."""
    up: Literal["y", "z"] | None = None
    """The recording's vertical axis; z unless given, or y for Motive where the motion bears that out."""
    endpoints: bool = False
    """Each episode is two rows, before and after, and the pusher went straight."""
    finger_radius: float | None = None
    """The pusher's radius at its tip, in metres whatever --length-unit is. Models assume 0.008 unless given."""

    def __post_init__(self) -> None:
        for name in ("map", "offset"):
            if isinstance(pairs := getattr(self, name), dict):
                object.__setattr__(self, name, [f"{key}={value}" for key, value in pairs.items()])
        check_fields(self)
        if self.frames is not None:
            require_range("--frames", self.frames, 3, MOST_FRAMES)
        if self.split_gap is not None:
            require_range("--split-gap", self.split_gap, 1e-6)
        if self.rate is not None:
            require_range("--rate", self.rate, 1e-3, 1e6)
        if self.finger_radius is not None:
            require_range("--finger-radius", self.finger_radius, *FINGER_RADII)
        if self.endpoints and self.frames is not None:
            raise AffordlabError("With --endpoints an episode has its two frames, so leave out --frames.")
        if self.columns and (self.map or self.join):
            raise AffordlabError("--columns names every column of one table. With --map or --join, leave it out.")
        for pair in self.map:
            if not all(pair.partition("=")):
                raise AffordlabError(f"--map has '{pair}', but takes NAME=SOURCE, such as object_x='Pos X'.")
        for pair in self.offset:
            if not re.fullmatch(r"(tip|joints)=(start|[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?)", pair):
                raise AffordlabError(f"--offset has '{pair}', but takes tip=SECONDS or tip=start, or so for joints.")
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise AffordlabError(f"--group '{self.group}' is not a regular expression: {error}.") from error

    def unit(self, kind: Kind) -> str | None:
        return getattr(self, f"{kind}_unit")

    @property
    def identity(self) -> dict[str, Any]:
        """The settings to record: the units and the columns, and whatever else was given."""
        given = {name: value for name, value in asdict(self).items() if value}
        if "finger_radius" in given:  # in a manifest, that name is a scene's, for a range of radii
            given["logged_finger_radius"] = given.pop("finger_radius")
        return {"columns": (), "length_unit": "m", "angle_unit": "rad", "time_unit": "s"} | given

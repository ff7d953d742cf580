"""How a real robot's logs are to be read."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from ...core.arguments import check_fields
from ...core.errors import AffordlabError, require_range

MOST_FRAMES = 2000
# What each kind of unit is in SI. The keys are also the flags' names.
UNITS = {
    "length": {"m": 1.0, "cm": 0.01, "mm": 0.001},
    "angle": {"rad": 1.0, "deg": math.pi / 180},
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
}


@dataclass(frozen=True)
class LogFormat:
    """What the logs' columns mean, and how they become episodes."""

    columns: tuple[str, ...] = ()
    """Each column's meaning, in order: time, object_x, object_yaw, tip_x, skip and so on.
    Without it, the header must use those names."""
    length_unit: Literal["m", "cm", "mm"] = "m"
    """The unit of the logs' positions."""
    angle_unit: Literal["rad", "deg"] = "rad"
    """The unit of their angles."""
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    """The unit of their times."""
    split_gap: float | None = None
    """Start a new episode where rows lie more than this many seconds apart."""
    group: str | None = None
    """A regular expression, searched in each file's path. Files with the same match stay in one fold."""
    frames: int | None = None
    """Every episode is resampled to this many evenly spaced frames: 70 unless given, or as many as were exported."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.frames is not None:
            require_range("--frames", self.frames, 3, MOST_FRAMES)
        if self.split_gap is not None:
            require_range("--split-gap", self.split_gap, 1e-6)
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise AffordlabError(f"--group '{self.group}' is not a regular expression: {error}.") from error

    def unit(self, kind: str) -> str:
        return getattr(self, f"{kind}_unit")

    def to_si(self, kind: str) -> float:
        return UNITS[kind][self.unit(kind)]

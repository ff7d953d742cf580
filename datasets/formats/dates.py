"""Times that are written as a time of day, with or without a date."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from dateutil import parser

MOMENT = (
    r"(?P<day>.*?)[t ,_]*(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9]):(?P<second>[0-6][0-9](?:[.,][0-9]+)?)"
    r" ?(?P<half>[ap]m|) ?(?:z|utc|gmt|)(?P<zone>[+-][0-9]{2}(?::?[0-9]{2})?|)"
)
_SOME_DAY = datetime(2000, 1, 1, tzinfo=UTC)
_DAY = 24 * 3600


class DateReader:
    """For one column, some rows at a time."""

    def __init__(self) -> None:
        self._midnights: dict[str, list[float]] = {}  # of each day so far, read month first and day first
        self._last: list[float] = []

    def seconds(self, text: Any) -> np.ndarray:
        """Unix times, from a pandas Series of MOMENTs in lower case. Raises ValueError for a day that is none.

        01/02 is ambiguous only where the day changes. There the log runs on, and does not leap.
        """
        parts = text.str.extract(f"^{MOMENT}$")
        hour = parts["hour"].astype(int)
        hour = hour.where(parts["half"] == "", hour % 12 + 12 * (parts["half"] == "pm"))
        second = parts["second"].str.replace(",", ".").astype(float)
        seconds = (3600 * hour + 60 * parts["minute"].astype(int) + second).to_numpy()
        days = parts["day"] + " 00:00:00 " + parts["zone"]
        self._midnights |= {day: _midnights_of(day) for day in days.unique() if day not in self._midnights}
        if (parts["day"] == "").all() and len(self._midnights) == 1:
            seconds = np.unwrap([*self._last, *seconds], period=_DAY)[len(self._last) :]
            self._last = [seconds[-1]]
        readings = np.array(list(self._midnights.values())).T
        best = min(readings, key=lambda starts: ((np.diff(starts) < -7200).sum(), np.ptp(starts)))
        starts = dict(zip(self._midnights, best - best[0] + readings[0, 0], strict=True))
        return seconds + days.map(starts).to_numpy(float)


def _midnights_of(day: str) -> list[float]:
    is_year_first = bool(re.match(r"[0-9]{4}", day))
    try:
        return [
            parser.parse(day, default=_SOME_DAY, dayfirst=day_first and not is_year_first).timestamp()
            for day_first in (False, True)
        ]
    except OverflowError as error:
        raise ValueError(day) from error

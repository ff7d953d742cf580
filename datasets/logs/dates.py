"""Times that are written as a time of day, with or without a date."""

import re
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

MOMENT = (
    r"(?P<day>.*?)[t ,_]*(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9]):(?P<second>[0-6][0-9](?:[.,][0-9]+)?)"
    r" ?(?P<half>[ap]m|) ?(?:z|utc|gmt|)(?P<zone>[+-][0-9]{2}(?::?[0-9]{2})?|)"
)
_SOME_DAY = datetime(2000, 1, 1, tzinfo=UTC)


def midnights_of(day: str) -> tuple[float, float]:
    """When a day 'date|zone' begins, read month first and day first. Raises ValueError if it is no date."""
    date, _, zone = day.rpartition("|")
    year_first = bool(re.match(r"[0-9]{4}", date))
    month_first, day_first = (
        parser.parse(f"{date} 00:00:00 {zone}", default=_SOME_DAY, dayfirst=first and not year_first).timestamp()
        for first in (False, True)
    )
    return month_first, day_first


def since_first_day(seconds: np.ndarray, day: np.ndarray, days: list[str]) -> np.ndarray:
    """From the `seconds` of each row's `day`, which is a place in `days`.

    Only differences count, so 01/02 is ambiguous only where the day changes. There the log runs on, and does not leap.
    """
    if days[0].startswith("|") and len(days) == 1:  # times of day alone
        return np.unwrap(seconds, period=24 * 3600)
    midnights = list(map(midnights_of, days))
    readings = np.array(midnights).T - np.array(midnights[0])[:, None]
    starts = min(readings, key=lambda starts: ((np.diff(starts) < -7200).sum(), np.ptp(starts)))
    return seconds + starts[day]

"""Cutting a log into pushes, without the rows that are not to be believed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import AffordlabError
from ...core.pose import rotation_of
from . import faults
from .config import LogFormat
from .measurements import in_si_units, object_pose, tip_pose
from .names import LABELS, QUATERNION

FEWEST_ROWS = 20
_NINES = [10**digits - 10**-decimals for digits in range(2, 7) for decimals in range(4)]
_SENTINEL = "no measurement: a sentinel such as 0, 0, 0"
_RULES = (
    ("glitch: a leap away and back", faults.spikes),
    ("glitch: a leap away and back", faults.detours),
    ("stale: cut off from its push by a jump", faults.stale_ends),
    ("stale: repeated while the object moved on", faults.frozen),
)


class Drop(NamedTuple):
    why: str
    lines: np.ndarray


def clean(log: pd.DataFrame, log_format: LogFormat, path: Path) -> tuple[list[pd.DataFrame], list[Drop]]:
    """The log's pushes in SI units, and what was left out of them."""
    drops: list[Drop] = []

    def without(rows: Any, marked: Any, why: str) -> pd.DataFrame:
        if marked.any():
            drops.append(Drop(why, rows.index[marked].to_numpy()))
        return rows[~marked]

    numbers: Any = log.drop(columns=list(LABELS), errors="ignore")
    if empty := [name for name in numbers if numbers[name].isna().all()]:
        raise AffordlabError(f"{path} has no value for {', '.join(empty)}. Give --columns, with skip in that place.")
    unmeasured = numbers.isna().any(axis=1) | (log["episode"] == "" if "episode" in log else False)
    log = without(log, unmeasured, "no measurement: empty or NaN")
    log = without(log, _cannot_be_true(numbers[~unmeasured]), _SENTINEL)

    def believable(rows: pd.DataFrame) -> pd.DataFrame:
        for why, rule in _RULES * 2:  # one fault can hide another beside it
            if len(rows) >= FEWEST_ROWS:
                time = rows["time"].to_numpy()
                rows = without(rows, np.any([rule(time, track) for track in _tracks(rows).values()], axis=0), why)
        return rows

    # Each kind of drop can open a hole that is long enough to split at.
    pieces, gap = [], log_format.split_gap or np.inf
    for raw in (part for _, part in log.groupby("episode", sort=False)) if "episode" in log else [log]:
        _require_forward_time(raw, path)
        raw = without(raw, np.diff(raw["time"], prepend=-np.inf) == 0, "same time as the row before")
        for piece in _split(raw, gap / log_format.to_si("time")):
            piece = without(piece, _sentinels(piece, log_format), _SENTINEL)
            for rows in _split(piece, gap / log_format.to_si("time")):
                pieces += _split(believable(in_si_units(rows, log_format)), gap)
    too_short = f"in a piece of fewer than {FEWEST_ROWS} rows"
    drops += [Drop(too_short, rows.index.to_numpy()) for rows in pieces if len(rows) < FEWEST_ROWS]
    return [rows for rows in pieces if len(rows) >= FEWEST_ROWS], drops


def _cannot_be_true(numbers: pd.DataFrame) -> np.ndarray:
    """Rows with an absurd value or a quaternion of no unit length, and those filled with one value."""
    values = numbers.to_numpy()
    filled = (values == values[:, :1]).all(axis=1) & ((np.arange(len(values)) > 0) | (values[:, 0] != 0))
    marked = filled | (np.abs(numbers.drop(columns="time").to_numpy()) > 1e8).any(axis=1)
    if QUATERNION[0] in numbers:
        marked |= np.abs(np.linalg.norm(numbers[QUATERNION].clip(-9, 9), axis=1) - 1) > 0.1
    return marked


def _sentinels(raw: pd.DataFrame, log_format: LogFormat) -> np.ndarray:
    marked = np.zeros(len(raw), dtype=bool)
    for body, track in _tracks(in_si_units(raw, log_format)).items():
        values = raw.filter(regex=f"^{body}_(x|y|z|yaw)$")
        x, y = values[f"{body}_x"].to_numpy(), values[f"{body}_y"].to_numpy()
        nines = np.isin(values.abs(), _NINES)
        # A column that never changes is a setting, such as a height of 99.9 mm or a pusher parked at 100, 100.
        suspect = nines[:, ~nines.all(axis=0)].any(axis=1) | ((x == y) & np.isin(np.abs(x), [0, 1, *_NINES]))
        if np.ptp(x) or np.ptp(y):
            suspect |= (x == y) & (x == np.round(x)) & (np.abs(x) >= 100)
        marked |= faults.sentinels(track, suspect)
    return marked


def _tracks(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    poses = {"object": object_pose(rows)} | ({"tip": tip_pose(rows)} if "tip_x" in rows else {})
    scale = faults.RADIUS / np.sqrt(2)
    return {body: np.hstack([p[:, :3], scale * rotation_of(p).reshape(-1, 9)]) for body, p in poses.items()}


def _require_forward_time(rows: pd.DataFrame, path: Path) -> None:
    time = rows["time"].to_numpy()
    if len(backwards := np.flatnonzero(np.diff(time) < 0)):
        row = backwards[0]
        raise AffordlabError(
            f"Time runs backwards in {path}, line {rows.index[row + 1]}: from {time[row]} to {time[row + 1]}. "
            "Sort the rows or, if a new push starts there, add an episode column."
        )


def _split(rows: pd.DataFrame, gap: float) -> Iterator[pd.DataFrame]:
    # A Unix time is rounded to a quarter of a microsecond, which must not decide a gap of exactly the limit.
    starts = np.flatnonzero(np.diff(rows["time"]) > gap + 5e-7) + 1
    return (rows.iloc[part] for part in np.split(np.arange(len(rows)), starts) if len(part))

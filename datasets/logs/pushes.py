"""A push's rows as an episode."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.origin import Origin
from ...core.outcome import OUTCOMES
from ...core.polyflap import MOST_VERTICES, Polyflap
from ...core.resampling import poses_at, values_at
from ...core.shapes import Shapes
from ..columns import COMMAND_COLUMNS, columns_of_fields, count_joints
from ..fingerprints import checksums
from .measurements import object_pose
from .rows import Rows

_CHOICES = {
    "outcome": {name: name for name in OUTCOMES},
    "jammed": {"true": True, "false": False, "1": True, "0": False},
}


def resample(rows: Rows, frames: int, path: Path) -> Episodes:
    """At evenly spaced times, from cleaned rows in SI units."""
    arrays, logged = _measurements(rows), rows["time"] - rows["time"][0]
    time = np.linspace(0, logged[-1], frames)
    for name in arrays.keys() - {"time", "pose"}:
        values = np.unwrap(arrays[name], axis=0) if name in ("tip_yaw", "joint_pos") else arrays[name]
        arrays[name] = values_at(time, logged, values.reshape(len(rows), -1)).reshape(frames, *values.shape[1:])
    return _episode(arrays | {"time": time, "pose": poses_at(time, logged, object_pose(rows))}, rows, path)


def as_exported(rows: Rows, path: Path) -> Episodes | None:
    """The rows as they stand, if their checksum shows that `export` wrote them so."""
    episode = _episode(_measurements(rows), rows, path)
    return episode if checksums(episode)[0] == rows.labels("checksum")[0] else None


def _measurements(rows: Rows) -> dict[str, np.ndarray]:
    columns = columns_of_fields(count_joints(rows.names))
    return {
        field: rows[names] if isinstance(names, str) else rows.columns(names)
        for field in ("time", "pose", "tip", "tip_yaw", "joint_pos", "joint_vel")
        if (names := columns[field]) and (names if isinstance(names, str) else names[0]) in rows
    }


def _episode(arrays: dict[str, Any], rows: Rows, path: Path) -> Episodes:
    where = f"{path}, line {rows.lines[0]},"
    if "command_x" in rows:
        arrays["command"] = _command(rows, where)
    for name, choices in _CHOICES.items():
        if name in rows:
            texts = [text.lower() for text in rows.labels(name)]
            if unknown := [text for text in texts if text not in choices]:
                raise AffordlabError(
                    f"{where} has {unknown[0]!r} for {name}, which must be one of {', '.join(choices)}."
                )
            # A label may be written as the push goes on.
            arrays[name] = any(map(choices.get, texts)) if name == "jammed" else choices[texts[-1]]
    try:
        shapes = Shapes.of(_polyflap(rows.labels("polyflap")[0])) if "polyflap" in rows else None
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise AffordlabError(
            f"{where} has no valid polyflap ({error!r}). It needs JSON with an outline of at most {MOST_VERTICES} "
            "vertices, a fold across it and an angle."
        ) from error
    arrays |= {"ids": 0, "group": rows.labels("group")[0] if "group" in rows else ""}
    origin = _origin_in(rows, where)
    return Episodes(shapes=shapes, origin=origin, **{name: np.array([values]) for name, values in arrays.items()})


def _origin_in(rows: Rows, where: str) -> Origin | None:
    """`export` writes it on each episode's first row, which an edit may have removed. The file's first then serves."""
    if "collected_with" not in rows:
        return None
    text = rows.labels("collected_with")[0] or next(filter(None, rows.texts["collected_with"]), "")
    try:
        origin = _origin(text) if text else None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise AffordlabError(
            f"{where} has a damaged collected_with ({error!r}). Restore it as export wrote it, or delete that column."
        ) from error
    joints = count_joints(rows.names)
    if origin is not None and origin.joint_speed_limits is not None and origin.joint_speed_limits.shape != (joints,):
        return Origin(origin.scene, {name: fact for name, fact in origin.facts.items() if name != "joints"})
    return origin


_origin = lru_cache(maxsize=64)(Origin.from_json)


def _command(rows: Rows, where: str) -> np.ndarray:
    commands = rows.columns(COMMAND_COLUMNS)
    if (commands != commands[0]).any() or commands[0, -1] <= 0:
        raise AffordlabError(
            f"{where} starts a push whose command changes or has no duration. "
            "Each push needs one command; tell pushes apart with an episode column."
        )
    return commands[0]


@lru_cache(maxsize=64)
def _polyflap(text: str) -> Polyflap:
    polyflap = Polyflap.from_json(text)
    if len(polyflap.outline) > MOST_VERTICES:
        raise ValueError(f"{len(polyflap.outline):,} vertices")
    with np.errstate(all="raise"):
        _ = polyflap.inertia
    return polyflap

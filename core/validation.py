"""Episodes, commands and poses as users pass them: made into arrays of floats, or refused by name."""

from dataclasses import replace
from typing import Any

import numpy as np

from .arguments import converted, finite_array
from .episodes import COLUMNS, Episodes
from .errors import AffordlabError
from .objects.batches import Shapes
from .outcome import OUTCOMES

_FEWEST_FRAMES = 2
_QUATERNION_TOLERANCE = 0.1  # of its length, from 1
_COMMAND = "x, y, z, angle, length and duration"


def checked_commands(commands: Any) -> np.ndarray:
    """Commands (N, 6), from one or several."""
    array = np.atleast_2d(finite_array("The commands", commands))
    if array.ndim != 2 or array.shape[1] != 6 or not len(array):
        raise AffordlabError(f"The commands have shape {array.shape}, but must be one or more rows of {_COMMAND}.")
    lengths = array[:, 4]
    durations = array[:, 5]
    if (lengths < 0).any() or (durations <= 0).any():
        raise AffordlabError(f"A command is {_COMMAND}. Its length must be 0 or more, and its duration over 0.")
    return array


def checked_poses(name: str, poses: Any) -> np.ndarray:
    """Poses (..., 7). A refusal calls them `name`."""
    array = finite_array(name, poses)
    if array.shape[-1:] != (7,):
        raise AffordlabError(f"{name} has shape {array.shape}, but a pose is x, y, z, qx, qy, qz and qw.")
    if (np.abs(np.linalg.norm(array[..., 3:], axis=-1) - 1) > _QUATERNION_TOLERANCE).any():
        raise AffordlabError(f"{name} has a quaternion far from unit length. A pose is x, y, z, qx, qy, qz and qw.")
    return array


def checked_episodes(episodes: Any) -> Episodes:
    """Episodes that may have been built or edited by hand, with each column in its declared type and shape.

    Their time then starts at 0. If some share a number, all are numbered afresh.
    """
    episodes = converted("episodes", episodes, Episodes)
    time = _checked_time(episodes.time)
    arrays: dict[str, Any] = {"ids": np.asarray(episodes.ids)}
    for column in COLUMNS:
        values = getattr(episodes, column.field)
        if values is None and not column.required:
            continue
        if column.dtype is float and column.if_absent is None:
            arrays[column.field] = finite_array(f"The episodes' {column.field}", values)
        else:
            arrays[column.field] = np.asarray(values, dtype=column.dtype)
    arrays["time"] = time - time[:, :1]
    checked_poses("The episodes' pose", arrays["pose"])
    _require_declared_shapes(arrays)
    shapes = episodes.shapes
    if shapes is not None and not (isinstance(shapes, Shapes) and len(shapes.each) == len(time)):
        raise AffordlabError("The episodes' shapes must be those of as many loaded episodes, or None.")
    if "command" in arrays:
        checked_commands(arrays["command"])
    if not np.isin(arrays.get("outcome", []), OUTCOMES).all():
        raise AffordlabError(f"Each of the episodes' outcomes must be one of {', '.join(OUTCOMES)}.")
    if arrays["ids"].dtype.kind not in "iu" or len(np.unique(arrays["ids"])) < len(time):
        arrays["group"] = _groups_kept_apart(arrays["ids"], arrays["group"])
        arrays["ids"] = np.arange(len(time))
    return replace(episodes, **arrays)


def _checked_time(values: Any) -> np.ndarray:
    time = finite_array("The episodes' time", values)
    if time.ndim != 2 or not len(time) or time.shape[1] < _FEWEST_FRAMES:
        raise AffordlabError(
            f"The episodes' time has shape {time.shape}, but must hold 1 or more episodes of {_FEWEST_FRAMES} or more "
            "frames."
        )
    if (np.diff(time, axis=1) <= 0).any():
        raise AffordlabError("The episodes' time must rise from each frame to the next.")
    return time


def _groups_kept_apart(ids: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Joined datasets each count their episodes from 0, and number their groups after those."""
    if ids.dtype.kind not in "iu":
        return groups
    starts_a_dataset = np.diff(ids, prepend=ids[0] - 1) <= 0
    dataset_of = np.cumsum(starts_a_dataset).tolist()
    first_rows: dict[tuple[int, str], int] = {}
    apart = []
    for row, (dataset, number, group) in enumerate(zip(dataset_of, ids.astype(str), groups.tolist(), strict=True)):
        if group == number:
            first_rows[dataset, group] = row
        apart.append(str(first_rows.get((dataset, group), group)))
    is_numbered = all(key in first_rows for key in zip(dataset_of, groups.tolist(), strict=True))
    return np.array(apart) if is_numbered else groups


def _require_declared_shapes(arrays: dict[str, np.ndarray]) -> None:
    count, frames = arrays["time"].shape
    joints = arrays["joint_pos"].shape[-1:] if "joint_pos" in arrays else ("as many as joint_pos",)
    wanted: dict[str, tuple[int | str, ...]] = {"ids": (count,)}
    for column in COLUMNS:
        wanted[column.field] = (count, frames) if column.per_frame else (count,)
        if column.has_last_axis:
            wanted[column.field] += joints if column.per_joint else (len(column.names),)
    for name, array in arrays.items():
        if array.shape != wanted[name]:
            raise AffordlabError(f"The episodes' {name} has shape {array.shape}, where {wanted[name]} belongs.")

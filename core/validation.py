"""Episodes, commands and poses as users pass them: made into arrays of floats, or refused by name."""

from dataclasses import replace
from typing import Any

import numpy as np

from .arguments import converted, finite_array
from .episodes import Episodes
from .errors import AffordlabError
from .outcome import OUTCOMES
from .shapes import Shapes

_FEWEST_FRAMES = 2
_COMMAND = "x, y, z, angle, length and duration"


def checked_commands(commands: Any) -> np.ndarray:
    """(N, 6), from one command or several."""
    array = np.atleast_2d(finite_array("The commands", commands))
    if array.ndim != 2 or array.shape[1] != 6 or not len(array):
        raise AffordlabError(f"The commands have shape {array.shape}, but must be one or more rows of {_COMMAND}.")
    if (array[:, 4] < 0).any() or (array[:, 5] <= 0).any():
        raise AffordlabError(f"A command is {_COMMAND}. Its length must be 0 or more, and its duration over 0.")
    return array


def checked_poses(name: str, poses: Any) -> np.ndarray:
    """(..., 7)."""
    array = finite_array(name, poses)
    if array.shape[-1:] != (7,):
        raise AffordlabError(f"{name} has shape {array.shape}, but a pose is x, y, z, qx, qy, qz and qw.")
    if (np.abs(np.linalg.norm(array[..., 3:], axis=-1) - 1) > 0.1).any():
        raise AffordlabError(f"{name} has a quaternion far from unit length. A pose is x, y, z, qx, qy, qz and qw.")
    return array


def checked_episodes(episodes: Any) -> Episodes:
    """They may have been built or edited by hand. Those that share a number are numbered afresh."""
    episodes = converted("episodes", episodes, Episodes)
    time = finite_array("The episodes' time", episodes.time)
    if time.ndim != 2 or not len(time) or time.shape[1] < _FEWEST_FRAMES:
        raise AffordlabError(
            f"The episodes' time has shape {time.shape}, but must hold 1 or more episodes of {_FEWEST_FRAMES} or more "
            "frames."
        )
    if (np.diff(time, axis=1) <= 0).any():
        raise AffordlabError("The episodes' time must rise from each frame to the next.")
    arrays: dict[str, Any] = {
        "time": time - time[:, :1],
        "ids": np.asarray(episodes.ids),
        "group": np.asarray(episodes.group, dtype=str),
        "pose": checked_poses("The episodes' pose", episodes.pose),
    }
    for name in ("tip", "tip_yaw", "joint_pos", "joint_vel", "command"):
        if getattr(episodes, name) is not None:
            arrays[name] = finite_array(f"The episodes' {name}", getattr(episodes, name))
    if episodes.outcome is not None:
        arrays["outcome"] = np.asarray(episodes.outcome, dtype=str)
    if episodes.jammed is not None:
        arrays["jammed"] = np.asarray(episodes.jammed, dtype=bool)
    _require_shapes(arrays, episodes.shapes)
    if "command" in arrays:
        checked_commands(arrays["command"])
    if not np.isin(arrays.get("outcome", []), OUTCOMES).all():
        raise AffordlabError(f"Each of the episodes' outcomes must be one of {', '.join(OUTCOMES)}.")
    if arrays["ids"].dtype.kind not in "iu" or len(np.unique(arrays["ids"])) < len(time):
        arrays["group"] = _groups_kept_apart(arrays["ids"], arrays["group"])
        arrays["ids"] = np.arange(len(time))
    return replace(episodes, **arrays)


def _groups_kept_apart(ids: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Joined datasets each count their episodes from 0, and number their groups after those."""
    if ids.dtype.kind not in "iu":
        return groups
    dataset_of = np.cumsum(np.diff(ids, prepend=ids[0] - 1) <= 0).tolist()
    first_rows: dict[tuple[int, str], int] = {}
    apart = []
    for row, (dataset, number, group) in enumerate(zip(dataset_of, ids.astype(str), groups.tolist(), strict=True)):
        if group == number:
            first_rows[dataset, group] = row
        apart.append(str(first_rows.get((dataset, group), group)))
    is_numbered = all(key in first_rows for key in zip(dataset_of, groups.tolist(), strict=True))
    return np.array(apart) if is_numbered else groups


def _require_shapes(arrays: dict[str, np.ndarray], shapes: Any) -> None:
    count, frames = arrays["time"].shape
    joints = arrays["joint_pos"].shape[-1:] if "joint_pos" in arrays else ("as many as joint_pos",)
    wanted = {
        "time": (count, frames),
        "pose": (count, frames, 7),
        "tip": (count, frames, 3),
        "tip_yaw": (count, frames),
        "joint_pos": (count, frames, *joints),
        "joint_vel": (count, frames, *joints),
        "command": (count, 6),
    }
    for name, array in arrays.items():
        if array.shape != (shape := wanted.get(name, (count,))):
            raise AffordlabError(f"The episodes' {name} has shape {array.shape}, where {shape} belongs.")
    if shapes is not None and not (isinstance(shapes, Shapes) and len(shapes.each) == count):
        raise AffordlabError("The episodes' shapes must be those of as many loaded episodes, or None.")

"""A cleaned push as an episode of evenly spaced frames."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation, Slerp

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.outcome import OUTCOMES
from ...core.polyflap import Polyflap
from ...core.pose import without_sign_flips
from ...core.shapes import Shapes
from ..columns import COMMAND_COLUMNS
from .measurements import object_pose, tip_pose

_CHOICES = {
    "outcome": {name: name for name in OUTCOMES},
    "jammed": {"true": True, "false": False, "1": True, "0": False},
}


def resample(rows: pd.DataFrame, frames: int, number: int, group: str, path: Path) -> Episodes:
    """Rotations take the short way between rows, so an angle that wraps makes no turn."""
    logged = rows["time"].to_numpy() - rows["time"].iloc[0]
    time = np.linspace(0, logged[-1], frames)

    def interpolated(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(time, logged, column) for column in values.T])

    def joints(kind: str) -> np.ndarray:
        count = rows.filter(like=f"joint_{kind}_").shape[1]
        return rows[[f"joint_{kind}_{joint}" for joint in range(count)]].to_numpy()

    pose = object_pose(rows)
    quaternion = Slerp(logged, Rotation.from_quat(pose[:, 3:]))(time).as_quat()
    arrays: dict[str, Any] = {
        "time": time,
        "pose": without_sign_flips(np.hstack([interpolated(pose[:, :3]), quaternion])),
    }
    if "tip_x" in rows:
        arrays["tip"] = interpolated(tip_pose(rows)[:, :3])
    if "tip_yaw" in rows:
        arrays["tip_yaw"] = np.interp(time, logged, np.unwrap(rows["tip_yaw"].to_numpy()))
    if "joint_pos_0" in rows:
        arrays["joint_pos"] = interpolated(np.unwrap(joints("pos"), axis=0))
    if "joint_vel_0" in rows:
        arrays["joint_vel"] = interpolated(joints("vel"))
    where = f"{path}, line {rows.index[0]},"
    if "command_x" in rows:
        arrays["command"] = _command(rows, where)
    for name, choices in _CHOICES.items():
        if name in rows:
            if (text := rows[name].iloc[0].lower()) not in choices:
                raise AffordlabError(f"{where} has {text!r} for {name}, which must be one of {', '.join(choices)}.")
            arrays[name] = choices[text]
    return Episodes(
        ids=np.array([number]),
        group=np.array([group]),
        shapes=Shapes.of(_polyflap(rows["polyflap"].iloc[0], where)) if "polyflap" in rows else None,
        **{name: np.array([values]) for name, values in arrays.items()},
    )


def _command(rows: pd.DataFrame, where: str) -> np.ndarray:
    commands = rows[COMMAND_COLUMNS].to_numpy()
    if (commands != commands[0]).any() or commands[0, -1] <= 0:
        raise AffordlabError(
            f"{where} starts a push whose command changes or has no duration. "
            "Each push needs one command; tell pushes apart with an episode column."
        )
    return commands[0]


def _polyflap(text: str, where: str) -> Polyflap:
    try:
        with np.errstate(all="raise"):
            polyflap = Polyflap.from_json(text)
            _ = polyflap.inertia
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise AffordlabError(
            f"{where} has no valid polyflap ({error!r}). It needs JSON with an outline, a fold across it and an angle."
        ) from error
    return polyflap

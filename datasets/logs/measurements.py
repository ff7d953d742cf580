"""A log's columns as poses in SI units. What a planar log lacks is zero."""

from dataclasses import replace

import numpy as np

from ..columns import OBJECT_COLUMNS, TIP_COLUMNS
from .config import LogFormat
from .names import QUATERNION, unit_kind
from .rows import Rows


def in_si_units(rows: Rows, log_format: LogFormat) -> Rows:
    """With time counted from the first row."""
    start = [rows["time"][0] * (name == "time") for name in rows.names]
    factors = [log_format.to_si(kind) if (kind := unit_kind(name)) else 1 for name in rows.names]
    return replace(rows, values=(rows.values - start) * factors)


def object_pose(rows: Rows) -> np.ndarray:
    if QUATERNION[0] not in rows:
        return _upright_pose(rows, OBJECT_COLUMNS[:3], "object_yaw")
    pose = rows.columns(OBJECT_COLUMNS)
    pose[:, 3:] /= np.linalg.norm(pose[:, 3:], axis=1, keepdims=True)
    return pose


def tip_pose(rows: Rows) -> np.ndarray:
    return _upright_pose(rows, TIP_COLUMNS, "tip_yaw")


def _upright_pose(rows: Rows, position: list[str], yaw: str) -> np.ndarray:
    x, y, z, angle = rows.columns([*position, yaw]).T
    return np.column_stack([x, y, z, 0 * x, 0 * x, np.sin(angle / 2), np.cos(angle / 2)])

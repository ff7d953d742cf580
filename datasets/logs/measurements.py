"""A log's columns as poses in SI units. What a planar log lacks is zero."""

import numpy as np
import pandas as pd

from ..columns import OBJECT_COLUMNS, TIP_COLUMNS
from .config import LogFormat
from .names import QUATERNION, unit_kind


def in_si_units(rows: pd.DataFrame, log_format: LogFormat) -> pd.DataFrame:
    """With time counted from the first row."""
    rows = rows.assign(time=rows["time"] - rows["time"].iloc[0])
    return rows.assign(**{str(n): rows[n] * log_format.to_si(kind) for n in rows if (kind := unit_kind(str(n)))})


def object_pose(rows: pd.DataFrame) -> np.ndarray:
    if QUATERNION[0] not in rows:
        return _upright_pose(rows, OBJECT_COLUMNS[:3], "object_yaw")
    pose = rows.reindex(columns=OBJECT_COLUMNS, fill_value=0.0).to_numpy(copy=True)
    pose[:, 3:] /= np.linalg.norm(pose[:, 3:], axis=1, keepdims=True)
    return pose


def tip_pose(rows: pd.DataFrame) -> np.ndarray:
    return _upright_pose(rows, TIP_COLUMNS, "tip_yaw")


def _upright_pose(rows: pd.DataFrame, position: list[str], yaw: str) -> np.ndarray:
    x, y, z, angle = rows.reindex(columns=[*position, yaw], fill_value=0.0).to_numpy().T
    return np.column_stack([x, y, z, 0 * x, 0 * x, np.sin(angle / 2), np.cos(angle / 2)])

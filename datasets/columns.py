"""Episodes as a table with one row a frame, and back."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.command import Command
from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES
from ..core.polyflap import Polyflap
from ..core.shapes import Shapes

OBJECT_COLUMNS = [f"object_{name}" for name in ("x", "y", "z", "qx", "qy", "qz", "qw")]
TIP_COLUMNS = ["tip_x", "tip_y", "tip_z"]
COMMAND_COLUMNS = [f"command_{name}" for name in Command._fields]
PROBABILITY_COLUMNS = [f"p_{outcome}" for outcome in OUTCOMES]
_PER_EPISODE = ("command", "outcome", "jammed", "group")


def columns_of_fields(joints: int) -> dict[str, str | list[str]]:
    """For each array of Episodes, its column or, where it has a last axis, its columns."""
    return {
        "time": "time",
        "pose": OBJECT_COLUMNS,
        "tip": TIP_COLUMNS,
        "tip_yaw": "tip_yaw",
        "joint_pos": [f"joint_pos_{joint}" for joint in range(joints)],
        "joint_vel": [f"joint_vel_{joint}" for joint in range(joints)],
        "command": COMMAND_COLUMNS,
        "outcome": "outcome",
        "jammed": "jammed",
        "group": "group",
    }


def count_joints(names: Collection[str]) -> int:
    return sum(name.startswith("joint_pos_") for name in names)


def frame_index(ids: np.ndarray, frames: int) -> dict[str, np.ndarray]:
    return {"episode": np.repeat(ids, frames), "frame": np.tile(np.arange(frames), len(ids))}


def to_table(episodes: Episodes) -> pa.Table:
    columns: dict[str, Any] = frame_index(episodes.ids, episodes.frames)
    joints = 0 if episodes.joint_pos is None else episodes.joint_pos.shape[-1]
    for field, names in columns_of_fields(joints).items():
        if (values := getattr(episodes, field)) is None:
            continue
        rows = np.repeat(values, episodes.frames, axis=0) if field in _PER_EPISODE else np.concatenate(values)
        columns |= {names: rows} if isinstance(names, str) else dict(zip(names, rows.T, strict=True))
    if episodes.shapes is not None:
        texts = pa.array([polyflap.to_json() for polyflap in episodes.shapes.each]).dictionary_encode()
        columns["polyflap"] = texts.take(np.arange(len(episodes)).repeat(episodes.frames))
    return pa.table(columns)


def from_table(table: pa.Table, frames: int) -> Episodes:
    """Raises ValueError or KeyError where the table does not hold whole, finite episodes."""

    def column(name: str) -> np.ndarray:
        values = table[name].to_numpy().reshape(-1, frames)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError(f"{name} has values that are not finite")
        return values

    if (column("frame") != np.arange(frames)).any():
        raise ValueError("its frames are out of order")
    arrays: dict[str, Any] = {}
    for field, names in columns_of_fields(count_joints(table.column_names)).items():
        wanted = [names] if isinstance(names, str) else names
        if field in ("time", "pose", "group") or set(wanted) & set(table.column_names):
            values = column(names) if isinstance(names, str) else np.stack([column(n) for n in names], axis=-1)
            if field in _PER_EPISODE:
                values = values[:, 0].astype(str if values.dtype == object else values.dtype)
            arrays[field] = values
    if "polyflap" in table.column_names:
        texts = table["polyflap"].take(np.arange(0, len(table), frames)).to_pylist()
        parsed = {text: Polyflap.from_json(text) for text in set(texts)}
        arrays["shapes"] = Shapes(tuple(parsed[text] for text in texts))
    return Episodes(ids=column("episode")[:, 0], **arrays)

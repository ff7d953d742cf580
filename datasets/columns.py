"""Episodes as a table with one row a frame, and back. The columns are declared on the fields of Episodes."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.episodes import COLUMNS, Episodes
from ..core.episodes import COMMAND_COLUMNS as COMMAND_COLUMNS
from ..core.episodes import OBJECT_COLUMNS as OBJECT_COLUMNS
from ..core.episodes import TIP_COLUMNS as TIP_COLUMNS
from ..core.objects.batches import Shapes
from ..core.objects.descriptions import shape_from_json
from ..core.objects.polyflap import Polyflap
from ..core.outcome import OUTCOMES
from ..core.schema import Column

PROBABILITY_COLUMNS = [f"p_{outcome}" for outcome in OUTCOMES]

# The numeric columns that `import` reads as they are. It has rules of its own for the motion and the command.
_MOTION_FIELDS = ("time", "pose", "tip", "tip_yaw", "joint_pos", "joint_vel", "command")
OTHER_COLUMNS = tuple(column for column in COLUMNS if column.dtype is float and column.field not in _MOTION_FIELDS)

# Each holds the JSON of an episode's shape: the first for a polyflap, and the second for any other. The other is empty.
SHAPE_COLUMNS = ("polyflap", "shape")

_IN_TABLE_ORDER = sorted(COLUMNS, key=lambda column: (column.if_absent is not None, column.field == "group"))


def columns_of_fields(joints: int) -> dict[str, str | list[str]]:
    """For each array of Episodes, its column or, where it has a last axis, its columns."""
    return {
        column.field: column.names_for(joints) if column.has_last_axis else column.names[0]
        for column in _IN_TABLE_ORDER
    }


def count_joints(names: Collection[str]) -> int:
    """How many joints a table with these column names records."""
    return sum(name.startswith("joint_pos_") for name in names)


def per_frame_names(joints: int) -> list[str]:
    """The columns that change within an episode. Every other one repeats its value on all the episode's rows."""
    names = ["frame"]
    for column in COLUMNS:
        if column.per_frame:
            names += column.names_for(joints)
    return names


def frame_index(ids: np.ndarray, frames: int) -> dict[str, np.ndarray]:
    """The columns `episode` and `frame`, each (N × frames,), for the episodes numbered `ids` (N,)."""
    return {"episode": np.repeat(ids, frames), "frame": np.tile(np.arange(frames), len(ids))}


def to_table(episodes: Episodes) -> pa.Table:
    """A row for each frame of each episode. What was not recorded has no column."""
    table: dict[str, Any] = frame_index(episodes.ids, episodes.frames)
    joints = 0 if episodes.joint_pos is None else episodes.joint_pos.shape[-1]
    episode_of_row = np.arange(len(episodes)).repeat(episodes.frames)
    for column in _IN_TABLE_ORDER:
        values = getattr(episodes, column.field)
        if values is None:
            continue
        if column.dtype is str:
            table[column.names[0]] = pa.array(values.tolist(), pa.string()).take(episode_of_row)
        else:
            rows = values.reshape(-1, *values.shape[2:]) if column.per_frame else values[episode_of_row]
            table.update(zip(column.names_for(joints), rows.T if column.has_last_axis else [rows], strict=True))
        if column.field == "group" and episodes.shapes is not None:
            table |= _shape_columns(episodes.shapes, episode_of_row)
    return pa.table(table)


def _shape_columns(shapes: Shapes, episode_of_row: np.ndarray) -> dict[str, pa.Array]:
    texts: dict[str, list[str | None]] = {name: [None] * len(shapes.each) for name in SHAPE_COLUMNS}
    for shape, rows in shapes.rows_of_each.items():
        text = shape.to_json()
        for row in rows:
            texts["polyflap" if isinstance(shape, Polyflap) else "shape"][row] = text
    return {name: pa.array(texts[name], pa.string()).dictionary_encode().take(episode_of_row) for name in texts}


def from_table(table: pa.Table, frames: int) -> Episodes:
    """The inverse of `to_table`. Raises ValueError or KeyError where it does not hold whole, finite episodes."""
    if (_by_episode(table, "frame", frames) != np.arange(frames)).any():
        raise ValueError("its frames are out of order")
    joints = count_joints(table.column_names)
    arrays: dict[str, Any] = {}
    for column in _IN_TABLE_ORDER:
        names = column.names_for(joints)
        if column.required or set(names) & set(table.column_names):
            arrays[column.field] = _read_field(table, column, names, frames)
    first_rows = np.arange(0, len(table), frames)
    texts = [table[name].take(first_rows).to_pylist() for name in SHAPE_COLUMNS if name in table.column_names]
    if texts:
        arrays["shapes"] = Shapes(
            tuple(shape_from_json(max(each, key=bool) or "") for each in zip(*texts, strict=True))
        )
    return Episodes(ids=_by_episode(table, "episode", frames)[:, 0], **arrays)


def _read_field(table: pa.Table, column: Column, names: list[str], frames: int) -> np.ndarray:
    if column.per_frame:
        parts = [_by_episode(table, name, frames) for name in names]
    else:
        parts = [table[name].take(np.arange(0, len(table), frames)).to_numpy() for name in names]
    values = np.stack(parts, axis=-1) if column.has_last_axis else parts[0].copy()
    if column.dtype is float and column.if_absent is None and not np.isfinite(values).all():
        raise ValueError(f"{names[0]} has values that are not finite")
    return values.astype(str) if column.dtype is str else values


def _by_episode(table: pa.Table, name: str, frames: int) -> np.ndarray:
    """One column, as (N, frames)."""
    return table[name].to_numpy().reshape(-1, frames)

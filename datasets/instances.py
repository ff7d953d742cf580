"""Reaching instances in memory, and their columns on disk."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa
from PIL import Image

from ..core.reaching.task import MOST_TOOLS, SIDE, Task

SCHEMA = pa.schema(
    {
        "split": pa.string(),
        "scenario": pa.string(),
        "task_number": pa.int32(),
        "task": pa.binary(),
        "toolkit": pa.binary(),
        "feasible": pa.bool_(),
        "target": pa.list_(pa.float64()),
        "obstacles": pa.string(),
        "boxes": pa.list_(pa.list_(pa.float64())),
        "tools": pa.list_(pa.string()),
        "kinds": pa.list_(pa.string()),
        "applicable": pa.list_(pa.bool_()),
        "masks": pa.binary(),
        "applicable_of_50": pa.int32(),
        "shortest": pa.string(),
    }
)
_PICTURES = ("task", "toolkit", "masks")


@dataclass(frozen=True, eq=False)
class Triplets:
    """All that a model may learn from. Row i is `tasks[task_index[i]]`, `toolkits[i]` and `feasible[i]`."""

    tasks: np.ndarray  # (distinct tasks, 64, 64, 3) bytes
    task_index: np.ndarray  # (rows,)
    toolkits: np.ndarray  # (rows, 64, 64, 3) bytes
    feasible: np.ndarray  # (rows,), whether some tool of the toolkit reaches the target

    def __len__(self) -> int:
        return len(self.feasible)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        tasks = table["task"].combine_chunks().dictionary_encode()
        return cls(
            tasks=_decoded(tasks.dictionary),
            task_index=tasks.indices.to_numpy().astype(np.int64),
            toolkits=_decoded(table["toolkit"]),
            feasible=np.array(table["feasible"].to_pylist()),
        )


@dataclass(frozen=True, eq=False)
class Instances:
    """Triplets with the truth behind them, for scoring. Index it as an array of rows."""

    scenario: np.ndarray  # (rows,) text
    tasks: np.ndarray  # (rows, 64, 64, 3) bytes
    toolkits: np.ndarray  # (rows, 64, 64, 3) bytes
    feasible: np.ndarray  # (rows,)
    geometry: np.ndarray  # (rows,), of Task
    masks: np.ndarray  # (rows, 64, 64): each pixel's tool from 1, or 0
    applicable: np.ndarray  # (rows, 3), False where there is no tool
    kinds: np.ndarray  # (rows, 3), empty where there is no tool
    tools: np.ndarray  # (rows, 3) WKT, likewise
    shortest: np.ndarray  # (rows,) WKT

    def __len__(self) -> int:
        return len(self.feasible)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        def padded(name: str, filler: bool | str, dtype: type) -> np.ndarray:
            rows = [(row + [filler] * MOST_TOOLS)[:MOST_TOOLS] for row in table[name].to_pylist()]
            return np.array(rows, dtype=dtype)

        return cls(
            scenario=np.array(table["scenario"].to_pylist()),
            tasks=_decoded(table["task"]),
            toolkits=_decoded(table["toolkit"]),
            feasible=np.array(table["feasible"].to_pylist()),
            geometry=np.array(list(map(Task, table["target"].to_pylist(), table["boxes"].to_pylist()))),
            masks=_decoded(table["masks"], channels=()),
            applicable=padded("applicable", False, bool),
            kinds=padded("kinds", "", object),
            tools=padded("tools", "", object),
            shortest=np.array(table["shortest"].to_pylist(), dtype=object),
        )


def to_table(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """From a mapping for each instance, with the keys of SCHEMA. Its pictures are arrays, and are stored as PNG."""
    encoded = []
    for row in rows:
        pictures = {name: to_png(row[name]) for name in _PICTURES}
        encoded.append({**row, **pictures})
    return pa.Table.from_pylist(encoded, SCHEMA)


def to_png(picture: np.ndarray | Image.Image) -> bytes:
    """The PNG file of an image, or of bytes (height, width) or (height, width, 3)."""
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def _decoded(column: Any, channels: tuple[int, ...] = (3,)) -> np.ndarray:
    pictures = np.empty((len(column), SIDE, SIDE, *channels), dtype=np.uint8)
    for picture, png in zip(pictures, column.to_pylist(), strict=True):
        picture[:] = Image.open(io.BytesIO(png), formats=["PNG"])
    return pictures

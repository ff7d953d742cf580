"""What a training keeps on disk as it goes: a checkpoint to resume from, and its status for whoever watches."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from torch import Tensor

from ...datasets.folder import write_atomically
from ..weights import TensorFile, read_tensors, write_tensors

CHECKPOINT_SECONDS = 30
_STATUS_SECONDS = 1


class Label(NamedTuple):
    """Which network of a job this is."""

    network: str
    fold: int | None = None
    seed: int | None = None
    setting: str | None = None


class Status(TypedDict):
    """Of a stack of networks."""

    labels: list[Label]
    steps_taken: int
    steps: int
    curves: list[Any]  # each network's LossRecords


class Checkpoint:
    """Of one stack. Without a folder, as on a worker that does not share the run's disk, it keeps nothing."""

    def __init__(self, folder: Path | None, labels: list[Label]) -> None:
        name = hashlib.sha256(json.dumps(labels).encode()).hexdigest()[:16]
        self._path = folder / f"{name}.safetensors" if folder is not None and folder.is_dir() else None
        self._saved_at = time.monotonic()
        self._reported_at = -float("inf")

    def load(self) -> TensorFile | None:
        return read_tensors(self._path) if self._path is not None and self._path.is_file() else None

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS

    def save(self, tensors: dict[str, Tensor], status: Status) -> None:
        if self._path is not None:
            write_tensors(self._path, tensors, **status)
        self._saved_at = time.monotonic()

    def report(self, status: Status) -> None:
        is_finished = status["steps_taken"] == status["steps"]
        if self._path is not None and (is_finished or time.monotonic() - self._reported_at >= _STATUS_SECONDS):
            write_atomically(self._path.with_suffix(".json"), json.dumps(status))
            self._reported_at = time.monotonic()

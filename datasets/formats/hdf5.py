"""HDF5: named arrays, perhaps in a group for each episode."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import AffordlabError
from .array_tables import MOST_BYTES_AT_ONCE, Array, episodes_from_ends, explaining, tables_of
from .table import Table, extra_module

_IN_AN_EPISODE = re.compile(r"(?:.*?/)??(?:demo|episode|ep|trial|push|run|traj|trajectory)_?(\d+)/(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class _Dataset:
    values: Any  # as h5py slices them
    shape: tuple[int, ...]
    dtype: np.dtype
    unit: str | None

    def __getitem__(self, rows: Any) -> Any:
        return self.values[rows]


class _Joined:
    """The datasets of one name in every episode's group, as one array."""

    def __init__(self, datasets: list[_Dataset]) -> None:
        self._datasets = datasets
        self.ends = np.cumsum([dataset.shape[0] for dataset in datasets])
        self.shape = (int(self.ends[-1]), *datasets[0].shape[1:])

    def __getitem__(self, rows: slice) -> np.ndarray:
        first, last = self.ends.searchsorted([rows.start, min(rows.stop, self.shape[0]) - 1], "right")
        parts = []
        for number in range(first, last + 1):
            start = self.ends[number] - self._datasets[number].shape[0]
            parts.append(self._datasets[number][max(rows.start - start, 0) : rows.stop - start])
        return np.concatenate(parts)


@contextmanager
def open_hdf5(path: Path) -> Iterator[list[Table]]:
    h5py = extra_module("h5py", "hdf5", path, "an HDF5 file")
    datasets: dict[str, _Dataset] = {}

    def note(name: str, item: Any) -> None:
        # Storage in other files would let a recording read what its user never named.
        if not isinstance(item, h5py.Dataset) or not item.shape or item.external or item.is_virtual:
            return
        if math.prod(item.chunks or ()) * item.dtype.itemsize > MOST_BYTES_AT_ONCE:
            raise AffordlabError(f"{path} has chunks of over {MOST_BYTES_AT_ONCE // 10**6} MB. Save smaller ones.")
        scalars = _scalars(item.attrs)
        unit = scalars.get("unit") or scalars.get("units")
        is_text = h5py.check_string_dtype(item.dtype)
        values = item.asstr(errors="replace") if is_text else item
        dtype = np.dtype(str) if is_text else item.dtype
        datasets[name] = _Dataset(values, item.shape, dtype, unit if isinstance(unit, str) else None)

    with explaining(path, "HDF5"):
        file = h5py.File(path, "r", locking=False)
    with file:
        with explaining(path, "HDF5"):
            file.visititems(note)
            tables = tables_of(path, "an HDF5 file", _arrays(path, datasets), _scalars(file.attrs))
        yield tables


def _scalars(attributes: Any) -> dict[str, Any]:
    values = {name: value.item() if isinstance(value, np.generic) else value for name, value in attributes.items()}
    return {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value for name, value in values.items()
    }


def _arrays(path: Path, datasets: dict[str, _Dataset]) -> list[Array]:
    """Groups such as demo_0 and demo_1 are joined, with an array that numbers their episodes."""
    arrays = []
    by_name: dict[str, dict[int, _Dataset]] = {}
    for name, dataset in datasets.items():
        if match := _IN_AN_EPISODE.fullmatch(name):
            episodes = by_name.setdefault(match[2], {})
            if episodes.setdefault(int(match[1]), dataset) is not dataset:
                raise AffordlabError(f"{path} has several episodes numbered {match[1]}. Save each set in its own file.")
        else:
            arrays.append(Array.of(name, dataset, dataset.dtype, dataset.unit))
    numbers = sorted({number for episodes in by_name.values() for number in episodes})
    ends = {}
    for name, episodes in by_name.items():
        if len(episodes) < len(numbers) or len({(own.shape[1:], own.unit) for own in episodes.values()}) > 1:
            raise AffordlabError(
                f"{path} has {name} in only some of its episodes, or in another shape or unit in some."
            )
        joined = _Joined([episodes[number] for number in numbers])
        arrays.append(Array.of(name, joined, episodes[numbers[0]].dtype, episodes[numbers[0]].unit))
        ends[joined.shape[0]] = joined.ends
    return arrays + ([] if "episode" in by_name else list(map(episodes_from_ends, ends.values())))

"""A log in NumPy's NPZ format, with an array for each column."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.errors import AffordlabError
from .config import LogFormat
from .names import LABELS, SKIP, checked, names_in_header, normalised

MOST_BYTES = 8_000_000_000  # unpacked
_ROWS_AT_ONCE = 20_000


def read_archive(
    path: Path, log_format: LogFormat
) -> tuple[list[str], Iterator[tuple[dict[str, np.ndarray], np.ndarray]]]:
    """The foreign arrays' names; and blocks of columns, with their rows' numbers.

    Each array has the shape of `time`, (rows,) or (episodes, frames), or else one value for each episode.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise AffordlabError(f"{path} unpacks to over {MOST_BYTES // 10**9} GB. Split it, or use CSV.")
        with np.load(path) as archive:
            names = dict(zip(archive.files, _names(archive.files, log_format, path), strict=True))
            arrays = {name: archive[key] for key, name in names.items() if name not in (SKIP, "frame")}
        shape, time = arrays["time"].shape, arrays["time"]
        if time.dtype.kind in "mM":
            arrays["time"] = (time - time[~np.isnat(time)].min()) / np.timedelta64(1, log_format.time_unit)
        if len(shape) == 2:
            arrays.setdefault("episode", np.arange(shape[0]))
        for name, array in arrays.items():
            array = array if name in LABELS else array.astype(float, copy=False)
            arrays[name] = np.broadcast_to(array[:, None] if array.ndim < len(shape) else array, shape)
    except (zipfile.BadZipFile, ValueError, TypeError, LookupError, EOFError) as error:
        raise AffordlabError(
            f"{path} must be an NPZ file with an array of numbers or text for each column, each shaped like time "
            f"({error})."
        ) from error
    rows = arrays["time"].size
    spans = (np.arange(first, min(first + _ROWS_AT_ONCE, rows)) for first in range(0, rows, _ROWS_AT_ONCE))
    blocks = (({name: array.flat[span] for name, array in arrays.items()}, span + 1) for span in spans)
    return [key for key, name in names.items() if name == SKIP], blocks


def _names(keys: list[str], log_format: LogFormat, path: Path) -> list[str]:
    if not log_format.columns:
        return names_in_header(keys, f"{path}, whose arrays are {', '.join(keys[:50])},")
    if len(log_format.columns) != len(keys):
        raise AffordlabError(f"--columns must name each array of {path}, in this order: {', '.join(keys[:50])}.")
    return checked(list(map(normalised, log_format.columns)), "--columns")

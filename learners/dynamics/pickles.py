"""A user's fitted predictor on disk. Opening a pickle runs whatever code it holds, so only a trusted one is opened.

A pickle is trusted if this user wrote it, or has once said so. The record is an empty file, named by its checksum.
"""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from ...core.cache import cache_folder
from ...core.errors import AffordlabError
from ...datasets.folder import write_atomically

PICKLE = "predictor.pickle"


def write_pickle(folder: Path, content: Any) -> str:
    """Returns its checksum."""
    try:
        pickled = cloudpickle.dumps(content)
    except (TypeError, pickle.PicklingError) as error:
        raise AffordlabError(f"The fitted predictor cannot be stored ({error}). Give it a __getstate__.") from error
    write_atomically(folder / PICKLE, pickled)
    _trust(pickled)
    return hashlib.sha256(pickled).hexdigest()


def read_pickle(folder: Path, trust: bool) -> Any:
    """With `trust`, this pickle also opens from now on without it."""
    pickled = (folder / PICKLE).read_bytes()
    if trust:
        _trust(pickled)
    elif not _record_of(pickled).exists():
        raise AffordlabError(
            f"{folder} holds a predictor as Python code, which was not trained here. Opening it would run that code. "
            "If you trust its author, call affordlab.load_model(folder, trust=True) once."
        )
    try:
        return pickle.loads(pickled)
    except (ImportError, AttributeError, EOFError, pickle.UnpicklingError) as error:
        raise AffordlabError(f"{folder / PICKLE} does not open ({error}). Its class must be importable.") from error


def _trust(pickled: bytes) -> None:
    record = _record_of(pickled)
    with suppress(OSError):  # without a cache, it needs `trust` each time
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def _record_of(pickled: bytes) -> Path:
    return cache_folder() / "trusted" / hashlib.sha256(pickled).hexdigest()

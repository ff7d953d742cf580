"""Recognising episodes and datasets by their content, wherever they lie."""

import hashlib

import numpy as np

from ..core.episodes import COLUMNS, Episodes

# Models keep the fingerprints of what they have seen, so this order must hold: as declared, but the joints last.
_MEASURED = [column for column in COLUMNS if column.dtype is float and column.if_absent is None]
_HASHED = sorted(_MEASURED, key=lambda column: column.per_joint)


def episode_fingerprints(episodes: Episodes) -> np.ndarray:
    """A hash (N,) of each episode's measurements, as int64, whatever its number, group or labels."""
    arrays = [getattr(episodes, column.field) for column in _HASHED]
    recorded = [array for array in arrays if array is not None]
    fingerprints = np.empty(len(episodes), dtype=np.int64)
    for row in range(len(episodes)):
        digest = hashlib.sha256(b"".join(array[row].tobytes() for array in recorded)).digest()
        fingerprints[row] = int.from_bytes(digest[:8], signed=True)
    return fingerprints


def checksums(episodes: Episodes) -> list[str]:
    """The episodes' fingerprints as text, which no spreadsheet takes for a number."""
    return [f"x{number:016x}" for number in episode_fingerprints(episodes).view(np.uint64).tolist()]


def fingerprint(episodes: Episodes) -> str:
    """The identity of these episodes, in this order and in these groups."""
    return fingerprint_of_all(episode_fingerprints(episodes), episodes.group)


def fingerprint_of_all(fingerprints: np.ndarray, groups: np.ndarray) -> str:
    """The same, from the episodes' fingerprints (N,) and groups (N,)."""
    content = fingerprints.tobytes() + repr(groups.tolist()).encode()
    return f"{len(groups)} episodes ({hashlib.sha256(content).hexdigest()[:16]})"

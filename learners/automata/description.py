"""A machine of pushes as `machine.json` holds it: with what its symbols mean, and an example of each state."""

from typing import Any

import numpy as np

from .extraction import Extraction
from .pushes import SIZES, Sequences


def describe_machine(extraction: Extraction, sequences: Sequences, ids: np.ndarray) -> dict[str, Any]:
    """`ids` (N,) are the numbers of the episodes that the `sequences` were read from."""
    machine, visited = extraction
    description = machine.to_json() | {
        "frames": sequences.frames.tolist(),
        "input_symbols": [{"stride": stride} for stride in sequences.strides.tolist()],
        "output_symbols": [
            {"now": dict(zip(SIZES, now, strict=True)), "largest": dict(zip(SIZES, largest, strict=True))}
            for now, largest in sequences.sizes.reshape(-1, 2, len(SIZES)).tolist()
        ],
    }
    for state in description["states"]:
        row, step = _typical(sequences.points, visited, state["state"])
        state["example"] = {"episode": int(ids[row]), "frame": int(sequences.frames[step])}
    return description


def _typical(points: np.ndarray, visited: np.ndarray, state: int) -> tuple[int, int]:
    """The push and step nearest the state's mean: among those that end there, if any do."""
    is_in_state = visited == state
    if is_in_state[:, -1].any():
        is_in_state[:, :-1] = False
    distances = np.linalg.norm(points[is_in_state] - points[is_in_state].mean(axis=0), axis=1)
    return tuple(np.argwhere(is_in_state)[distances.argmin()])

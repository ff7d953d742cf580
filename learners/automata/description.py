"""A machine of pushes as `machine.json` holds it: with what its symbols mean, and an example of each state."""

from typing import TypedDict

import numpy as np

from .extraction import Extraction
from .machine import Example, MachineRecord
from .pushes import MOTION_PARTS, Sequences


class InputSymbol(TypedDict):
    stride: float  # m, of the pusher from one step to the next


class OutputSymbol(TypedDict):
    """The size of each of MOTION_PARTS, in metres."""

    now: dict[str, float]
    largest: dict[str, float]  # so far


class MachineDescription(MachineRecord):
    frames: list[int]  # of an episode, at which the machine steps
    input_symbols: list[InputSymbol]
    output_symbols: list[OutputSymbol]


def describe_machine(extraction: Extraction, sequences: Sequences, ids: np.ndarray) -> MachineDescription:
    """Describe the machine of these `sequences`, which were read from the episodes numbered `ids` (N,)."""
    machine = extraction.machine.to_json()
    for state in machine["states"]:
        row, step = _typical_point(sequences.points, extraction.states, state["state"])
        state["example"] = Example(episode=int(ids[row]), frame=int(sequences.frames[step]))
    sizes = sequences.sizes.reshape(-1, 2, len(MOTION_PARTS)).tolist()
    return MachineDescription(
        **machine,
        frames=sequences.frames.tolist(),
        input_symbols=[InputSymbol(stride=stride) for stride in sequences.strides.tolist()],
        output_symbols=[OutputSymbol(now=_by_part(now), largest=_by_part(largest)) for now, largest in sizes],
    )


def _by_part(sizes: list[float]) -> dict[str, float]:
    return dict(zip(MOTION_PARTS, sizes, strict=True))


def _typical_point(points: np.ndarray, states: np.ndarray, state: int) -> tuple[int, int]:
    """The push and step nearest the state's mean: among those that end there, if any do."""
    is_in_state = states == state
    if is_in_state[:, -1].any():
        is_in_state[:, :-1] = False
    members = points[is_in_state]
    distances = np.linalg.norm(members - members.mean(axis=0), axis=1)
    row, step = np.argwhere(is_in_state)[distances.argmin()]
    return row, step

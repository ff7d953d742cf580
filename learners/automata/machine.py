"""A substochastic Moore machine: counts of outputs and transitions, some of which may never have been seen."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np


class Example(TypedDict):
    episode: int
    frame: int


class StateRecord(TypedDict):
    state: int
    visits: int
    first: int  # sequences that begin there
    last: int  # sequences that end there
    outputs: list[float]  # the probability of each output symbol
    example: NotRequired[Example]  # in a machine of pushes


# Not a class, since "from" is a keyword.
TransitionRecord = TypedDict(
    "TransitionRecord", {"from": int, "input": int, "to": int, "count": int, "probability": float}
)


class MachineRecord(TypedDict):
    states: list[StateRecord]
    transitions: list[TransitionRecord]


@dataclass(frozen=True, eq=False)
class Machine:
    """How often each output and transition was seen. Its length is its number of states."""

    outputs: np.ndarray  # (states, output symbols)
    transitions: np.ndarray  # (states, input symbols, states)
    first: np.ndarray  # (states,), sequences that begin there
    last: np.ndarray  # (states,), sequences that end there

    @staticmethod
    def count(states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> "Machine":
        """The machine of sequences of states and outputs (N, T), and the inputs (N, T − 1) between them."""
        size = int(states.max()) + 1
        output_counts = np.zeros((size, outputs.max() + 1), dtype=int)
        np.add.at(output_counts, (states, outputs), 1)
        transition_counts = np.zeros((size, inputs.max() + 1, size), dtype=int)
        np.add.at(transition_counts, (states[:, :-1], inputs, states[:, 1:]), 1)
        return Machine(
            outputs=output_counts,
            transitions=transition_counts,
            first=np.bincount(states[:, 0], minlength=size),
            last=np.bincount(states[:, -1], minlength=size),
        )

    def __len__(self) -> int:
        return len(self.outputs)

    def equivalence_classes(self, tolerance: float, fewest: int) -> np.ndarray:
        """A class (states,) for each state, by partition refinement. No inputs tell the states of one class apart.

        Args:
            tolerance: the total variation distance within which two distributions agree.
            fewest: an input that was seen fewer times in a state says nothing of it.
        """
        most_visited_first = np.argsort(-self.outputs.sum(axis=1))
        outputs_differ = _total_variation(self.outputs) > tolerance
        is_seen = self.transitions.sum(axis=2) >= fewest
        is_seen_in_both = is_seen[:, None] & is_seen

        classes = np.zeros(len(self), dtype=int)
        while True:
            transitions_to_classes = self.transitions @ np.eye(classes.max() + 1)[classes]
            successors_differ = (_total_variation(transitions_to_classes) > tolerance) & is_seen_in_both
            are_distinct = outputs_differ | successors_differ.any(axis=2) | (classes[:, None] != classes)
            refined = _greedy_colouring(are_distinct, most_visited_first)
            if refined.max() == classes.max():
                return refined
            classes = refined

    def to_json(self) -> MachineRecord:
        """Every state, and every transition that was seen."""
        output_probabilities = _probabilities(self.outputs)
        states = [
            StateRecord(
                state=state,
                visits=int(self.outputs[state].sum()),
                first=int(self.first[state]),
                last=int(self.last[state]),
                outputs=output_probabilities[state].tolist(),
            )
            for state in range(len(self))
        ]
        transition_probabilities = _probabilities(self.transitions)
        transitions: list[TransitionRecord] = [
            {
                "from": start,
                "input": symbol,
                "to": end,
                "count": int(self.transitions[start, symbol, end]),
                "probability": float(transition_probabilities[start, symbol, end]),
            }
            for start, symbol, end in np.argwhere(self.transitions).tolist()
        ]
        return MachineRecord(states=states, transitions=transitions)


def _probabilities(counts: np.ndarray) -> np.ndarray:
    """Along the last axis. They are all zero where nothing was counted."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def _total_variation(counts: np.ndarray) -> np.ndarray:
    """The distance ½ Σ |p − q| between each two states (S, S, ...), from their counts (S, ..., K)."""
    probabilities = _probabilities(counts)
    return np.abs(probabilities[:, None] - probabilities).sum(axis=-1) / 2


def _greedy_colouring(are_distinct: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Put each state, in this order, into the first class that holds none that is distinct (S, S) from it."""
    classes = np.full(len(order), -1)
    for state in order:
        label = 0
        while are_distinct[state, classes == label].any():
            label += 1
        classes[state] = label
    return classes

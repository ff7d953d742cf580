"""A substochastic Moore machine: counts of outputs and transitions, some of which may never have been seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Machine:
    outputs: np.ndarray  # (states, output symbols)
    transitions: np.ndarray  # (states, input symbols, states)
    first: np.ndarray  # (states,), sequences that begin there
    last: np.ndarray  # (states,), sequences that end there

    @staticmethod
    def count(states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> "Machine":
        """From states and outputs (N, T), and the inputs (N, T − 1) between them."""
        size = int(states.max()) + 1
        emitted = np.zeros((size, outputs.max() + 1), dtype=int)
        transitions = np.zeros((size, inputs.max() + 1, size), dtype=int)
        np.add.at(emitted, (states, outputs), 1)
        np.add.at(transitions, (states[:, :-1], inputs, states[:, 1:]), 1)
        return Machine(emitted, transitions, *(np.bincount(states[:, end], minlength=size) for end in (0, -1)))

    def __len__(self) -> int:
        return len(self.outputs)

    def equivalence_classes(self, tolerance: float, fewest: int) -> np.ndarray:
        """A class for each state. Those of one class are told apart by no sequence of inputs.

        Distributions agree within `tolerance`. An input seen under `fewest` times in a state says nothing of it.
        """
        classes, order = np.zeros(len(self), dtype=int), np.argsort(-self.outputs.sum(axis=1))
        seen = self.transitions.sum(axis=2) >= fewest
        while True:
            onward, emitted = shares(self.transitions @ np.eye(classes.max() + 1)[classes]), shares(self.outputs)
            differ = np.abs(onward[:, None] - onward).sum(axis=3) / 2 > tolerance
            apart = (differ & seen[:, None] & seen).any(axis=2) | (classes[:, None] != classes)
            apart |= np.abs(emitted[:, None] - emitted).sum(axis=2) / 2 > tolerance
            refined = np.full(len(self), -1)
            for state in order:
                fitting = (own for own in range(refined.max() + 1) if not apart[state, refined == own].any())
                refined[state] = next(fitting, refined.max() + 1)
            if refined.max() == classes.max():
                return refined
            classes = refined

    def to_json(self) -> dict[str, Any]:
        emitted, onward = shares(self.outputs), shares(self.transitions)
        states = [
            {"state": n, "visits": int(self.outputs[n].sum()), "first": int(self.first[n]), "last": int(self.last[n])}
            | {"outputs": emitted[n].tolist()}
            for n in range(len(self))
        ]
        transitions = [
            dict(zip(("from", "input", "to"), map(int, index), strict=True))
            | {"count": int(self.transitions[index]), "probability": float(onward[index])}
            for index in zip(*self.transitions.nonzero(), strict=True)
        ]
        return {"states": states, "transitions": transitions}


def shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)

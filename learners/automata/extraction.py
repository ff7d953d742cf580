"""CrySSMEx-style extraction: split states whose output or successor is uncertain, and merge those that act alike."""

from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...core.arguments import checked, finite_array
from ...core.errors import AffordlabError, require_range, require_seed
from .machine import Machine

_MIN_SHARE = 0.001  # of all points, that a split must set right
_MIN_GAIN = 0.3  # of the points that the state gets wrong, likewise
_MERGE_TOLERANCE = 0.05  # in total variation distance
_ROUNDS_PER_STATE = 3  # a merge may undo a split, so the number of rounds is bounded too
_MAX_SYMBOLS = 10_000

# The decision tree that splits a state.
_MAX_LEAVES = 64
_MIN_LEAF_POINTS = 5
_MAX_FITTED_POINTS = 10_000


class Extraction(NamedTuple):
    """A machine, and its run over the N sequences of T steps that it came from."""

    machine: Machine
    states: np.ndarray  # (N, T), the machine's state at each point


class _Target(NamedTuple):
    """What a state should determine: its output, or its successor after one input symbol."""

    state: int
    is_observed: np.ndarray  # (N, T), the points at which it is known
    labels: np.ndarray  # its value at those points
    mistakes: int  # how often the commonest label is wrong


@checked
def extract_machine(
    points: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, most: int, seed: int = 0
) -> Extraction:
    """Extract a machine from N sequences of T steps of any system.

    Each of its states is a region of the system's. They are numbered in the order that they are met.

    Args:
        points: the system's states (N, T, D).
        inputs: the input symbols (N, T − 1) between the steps, as whole numbers from 0.
        outputs: the output symbols (N, T), likewise.
        most: the most states that the machine may have.
        seed: for the points that each split is fitted to.
    """
    require_range("most", most, 1)
    require_seed(seed)
    points = finite_array("The points", points)
    inputs = _as_symbols("The inputs", inputs)
    outputs = _as_symbols("The outputs", outputs)
    if points.ndim != 3 or not points.size or outputs.shape != points.shape[:2] or inputs.shape != outputs[:, 1:].shape:
        raise AffordlabError(
            f"The points, inputs and outputs have shapes {points.shape}, {inputs.shape} and {outputs.shape}, but must "
            "be (sequences, steps, dimensions), (sequences, steps − 1) and (sequences, steps)."
        )

    rng = np.random.default_rng(seed)
    states = np.zeros(outputs.shape, dtype=int)
    min_count = max(round(_MIN_SHARE * states.size), 2)
    for _ in range(_ROUNDS_PER_STATE * most):
        targets = _targets(states, inputs, outputs)
        split_states = _split_one_state(points, states, targets, max_states=most, min_count=min_count, rng=rng)
        if split_states is None:
            break
        classes = Machine.count(split_states, inputs, outputs).equivalence_classes(_MERGE_TOLERANCE, min_count)
        states = classes[split_states]
    states = _numbered_by_entry(states)
    return Extraction(Machine.count(states, inputs, outputs), states)


def _as_symbols(name: str, values: np.ndarray) -> np.ndarray:
    symbols = finite_array(name, values)
    if not symbols.size or not np.isin(symbols, np.arange(_MAX_SYMBOLS)).all():
        raise AffordlabError(f"{name} must be symbols: whole numbers from 0 to {_MAX_SYMBOLS - 1:,}.")
    return symbols.astype(int)


def _targets(states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> list[_Target]:
    """Those of every state, the most uncertain first."""
    next_input = np.pad(inputs, ((0, 0), (0, 1)), constant_values=-1)  # none follows the last step
    successors = np.roll(states, -1, axis=1)
    targets = []
    for state in range(states.max() + 1):
        is_in_state = states == state
        targets.append(_target(state, is_in_state, outputs))
        for symbol in range(inputs.max() + 1):
            targets.append(_target(state, is_in_state & (next_input == symbol), successors))
    return sorted(targets, key=lambda target: -target.mistakes)


def _target(state: int, is_observed: np.ndarray, values: np.ndarray) -> _Target:
    labels = values[is_observed]
    return _Target(state, is_observed, labels, mistakes=len(labels) - np.bincount(labels, minlength=1).max())


def _split_one_state(
    points: np.ndarray,
    states: np.ndarray,
    targets: list[_Target],
    *,
    max_states: int,
    min_count: int,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """The states (N, T) after a split by the first target that the points predict, or None if there is none."""
    max_parts = max_states - states.max()
    for target in targets:
        if max_parts < 2 or target.mistakes < min_count:
            return None
        counts = np.bincount(target.labels)
        parts = min(max_parts, (counts >= min_count).sum())
        commonest_labels = np.argsort(-counts, kind="stable")[:parts]
        fitted = rng.permutation(np.flatnonzero(np.isin(target.labels, commonest_labels)))[:_MAX_FITTED_POINTS]
        if parts < 2:
            continue

        observed = points[target.is_observed]
        tree = DecisionTreeClassifier(max_leaf_nodes=_MAX_LEAVES, min_samples_leaf=_MIN_LEAF_POINTS, random_state=0)
        tree.fit(observed[fitted], target.labels[fitted])
        corrected = target.mistakes - (tree.predict(observed) != target.labels).sum()
        if corrected >= max(min_count, _MIN_GAIN * target.mistakes):
            is_in_state = states == target.state
            split_states = states.copy()
            split_states[is_in_state] = states.max() + 1 + tree.predict(points[is_in_state])
            return np.unique(split_states, return_inverse=True)[1]  # numbered without gaps
    return None


def _numbered_by_entry(states: np.ndarray) -> np.ndarray:
    """The states (N, T), renumbered by the mean step at which a sequence enters each."""
    sequences, steps = np.nonzero(np.diff(states, prepend=-1))
    entered = states[sequences, steps]
    mean_step = np.bincount(entered, weights=steps) / np.bincount(entered)
    rank = mean_step.argsort().argsort()
    return rank[states]

"""CrySSMEx-style extraction: split states whose output or successor is uncertain, and merge those that act alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...core.arguments import checked, finite_array
from ...core.errors import AffordlabError, require_range, require_seed
from .machine import Machine

_LEAST_SHARE = 0.001  # of all points, that a split must set right
_LEAST_GAIN = 0.3  # of those that the state gets wrong
_TOLERANCE = 0.05
_MOST_SYMBOLS = 10_000
_MOST_LEAVES, _MOST_FITTED = 64, 10_000


class Extraction(NamedTuple):
    machine: Machine
    states: np.ndarray  # (N, T), the machine's state at each point


@checked
def extract_machine(
    points: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, most: int, seed: int = 0
) -> Extraction:
    """From a system's states (N, T, D), its output symbols (N, T), and the input symbols (N, T − 1) between them.

    The machine has at most `most` states, each a region of the system's, numbered in the order that they are met.
    """
    require_range("most", most, 1)
    require_seed(seed)
    points = finite_array("The points", points)
    inputs, outputs = _symbols("The inputs", inputs), _symbols("The outputs", outputs)
    if points.ndim != 3 or not points.size or outputs.shape != points.shape[:2] or inputs.shape != outputs[:, 1:].shape:
        raise AffordlabError(
            f"The points, inputs and outputs have shapes {points.shape}, {inputs.shape} and {outputs.shape}, but must "
            "be (sequences, steps, dimensions), (sequences, steps − 1) and (sequences, steps)."
        )
    states, rng = np.zeros(outputs.shape, dtype=int), np.random.default_rng(seed)
    fewest = max(round(_LEAST_SHARE * states.size), 2)
    # A merge may undo a split, so the number of rounds is bounded too.
    for _ in range(3 * most):
        if (split := _split(points, states, inputs, outputs, most, fewest, rng)) is None:
            break
        states = Machine.count(split, inputs, outputs).equivalence_classes(_TOLERANCE, fewest)[split]
    rows, when = np.nonzero(np.diff(states, prepend=-1))
    mean_time = np.bincount(states[rows, when], when) / np.bincount(states[rows, when])
    states = mean_time.argsort().argsort()[states]
    return Extraction(Machine.count(states, inputs, outputs), states)


def _symbols(name: str, values: np.ndarray) -> np.ndarray:
    symbols = finite_array(name, values)
    if not symbols.size or not np.isin(symbols, np.arange(_MOST_SYMBOLS)).all():
        raise AffordlabError(f"{name} must be symbols: whole numbers from 0 to {_MOST_SYMBOLS - 1:,}.")
    return symbols.astype(int)


def _split(
    points: np.ndarray,
    states: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    most: int,
    fewest: int,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """The states after one split, along the largest uncertainty that the system's own state resolves."""
    room = most - states.max()
    for wrong, state, known, answers in sorted(_questions(states, inputs, outputs), key=lambda each: -each[0]):
        if room < 2 or wrong < fewest:
            return None
        counts = np.bincount(answers)
        common = np.argsort(-counts, kind="stable")[: min(room, (counts >= fewest).sum())]
        rows = rng.permutation(np.flatnonzero(np.isin(answers, common)))[:_MOST_FITTED]
        if len(common) < 2:
            continue
        tree = DecisionTreeClassifier(max_leaf_nodes=_MOST_LEAVES, min_samples_leaf=5, random_state=0)
        tree.fit(points[known][rows], answers[rows])
        if wrong - (tree.predict(points[known]) != answers).sum() >= max(fewest, _LEAST_GAIN * wrong):
            split = states.copy()
            split[states == state] = states.max() + 1 + tree.predict(points[states == state])
            return np.unique(split, return_inverse=True)[1]
    return None


def _questions(
    states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """For each state's output, and its successor after each input: how often the commonest answer is wrong, the
    state, the points at which the answer is known, and their answers."""
    next_input, successor = np.pad(inputs, ((0, 0), (0, 1)), constant_values=-1), np.roll(states, -1, axis=1)
    for state in range(states.max() + 1):
        own = states == state
        asked = [(own, outputs)] + [(own & (next_input == symbol), successor) for symbol in range(inputs.max() + 1)]
        for known, values in asked:
            answers = values[known]
            yield len(answers) - np.bincount(answers, minlength=1).max(), state, known, answers

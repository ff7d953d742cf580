"""Splitting episodes so that a group is never on both sides."""

import numpy as np

from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from .repeats import Pushes, first_of_each


def assign_folds(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each episode. Groups are shuffled and then dealt, the largest first, to the emptiest fold."""
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if folds > len(names):
        raise AffordlabError(
            f"--folds is {folds}, but the data has only {len(names)} group(s), and a group stays in one fold. "
            "Ask for fewer folds, or bring more groups."
        )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    fold_of, filled = np.empty(len(names), dtype=int), np.zeros(folds, dtype=int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]


def hold_out(groups: np.ndarray, seed: int) -> np.ndarray:
    """The tenth of the episodes that chooses checkpoints and calibrates: whole groups, where there are several."""
    units = groups if len(set(groups)) > 1 else np.arange(len(groups))
    names, unit_of = np.unique(units, return_inverse=True)
    tenths = np.array_split(np.random.default_rng(seed).permutation(len(names)), min(10, len(names)))
    return np.isin(unit_of, tenths[0])


def count_parted_repeats(episodes: Episodes, fold_of: np.ndarray) -> int:
    """The episodes with a repeat of their push in another fold. Only groups that a user has named can part those."""
    push_of = first_of_each(Pushes.of(episodes))
    parted_pushes = push_of[fold_of != fold_of[push_of]]
    return int(np.isin(push_of, parted_pushes).sum())

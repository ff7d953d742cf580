"""Splitting episodes so that a group is never on both sides."""

import numpy as np

from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from .repeats import Pushes, first_of_each

_VALIDATION_PARTS = 10  # of which one is held out


def assign_folds(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold (N,) for each episode, from its group (N,).

    The groups are shuffled and then dealt, the largest first, to the emptiest fold.
    """
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if folds > len(names):
        raise AffordlabError(
            f"--folds is {folds}, but the data has only {len(names)} group(s), and a group stays in one fold. "
            "Ask for fewer folds, or bring more groups."
        )
    # Not scikit-learn's GroupKFold: with shuffle=True it ignores the groups' sizes, and without, older versions that we
    # support break ties differently on different machines. It would also add half a second of imports to training.
    shuffled = np.random.default_rng(seed).permutation(len(names))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of_group = np.empty(len(names), dtype=int)
    fold_sizes = np.zeros(folds, dtype=int)
    for group in largest_first:
        emptiest = fold_sizes.argmin()
        fold_of_group[group] = emptiest
        fold_sizes[emptiest] += sizes[group]
    return fold_of_group[group_of]


def hold_out(groups: np.ndarray, seed: int) -> np.ndarray:
    """Which episodes (N,) are the validation set: a tenth of the groups or, if there is only one, of the episodes."""
    units = groups if len(set(groups)) > 1 else np.arange(len(groups))
    names, unit_of = np.unique(units, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    held_out = np.array_split(shuffled, min(_VALIDATION_PARTS, len(names)))[0]
    return np.isin(unit_of, held_out)


def count_parted_repeats(episodes: Episodes, fold_of: np.ndarray) -> int:
    """How many episodes have a repeat of their push in another fold. Only a user's own groups can part repeats."""
    push_of = first_of_each(Pushes.of(episodes))
    parted_pushes = push_of[fold_of != fold_of[push_of]]
    return int(np.isin(push_of, parted_pushes).sum())

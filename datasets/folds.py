"""Splitting episodes so that a group is never on both sides."""

from collections.abc import Sequence

import numpy as np

from ..core.errors import AffordlabError
from .neighbours import joined
from .repeats import first_of_each
from .sources import Source, pushes_of

_VALIDATION_PARTS = 10  # of which one is held out
_FEWEST_GROUPS = 5  # to hold one out of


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


def held_out_of(source: Source, seed: int) -> np.ndarray:
    """(N,): whole groups that share no push with the rest. Where nearly all groups do share some, whole pushes."""
    push_of = first_of_each(pushes_of(source))
    group_names, group_of = np.unique(source.group, return_inverse=True)
    episode_and_first_repeat = np.column_stack([np.arange(len(source)), push_of])
    joined_group_of = joined(group_of, episode_and_first_repeat)
    has_enough_groups = len(set(joined_group_of)) >= np.clip(len(group_names), 2, _FEWEST_GROUPS)
    return hold_out(group_names[joined_group_of] if has_enough_groups else push_of, seed)


def thinned(groups: np.ndarray, among: np.ndarray, size: int | None, seed: Sequence[int]) -> np.ndarray:
    """Which (N,) of the episodes `among` (N,) are kept: whole groups at random, of which the last may be cut short.

    With one seed, a smaller size keeps a part of what a larger one does. Without a size, all are kept.
    """
    if size is None:
        return among
    rng = np.random.default_rng(seed)
    names, group_of = np.unique(groups, return_inverse=True)
    order = np.lexsort([rng.permutation(len(groups)), rng.permutation(len(names))[group_of]])
    return np.isin(np.arange(len(groups)), order[among[order]][:size])


def count_parted_repeats(source: Source, fold_of: np.ndarray) -> int:
    """How many episodes have a repeat of their push in another fold. Only a user's own groups can part repeats."""
    push_of = first_of_each(pushes_of(source))
    parted_pushes = push_of[fold_of != fold_of[push_of]]
    return int(np.isin(push_of, parted_pushes).sum())

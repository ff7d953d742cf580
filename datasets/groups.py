"""Groups, which folds never split. A user may name them; otherwise each push is one, with all its repeats."""

from dataclasses import replace

import numpy as np

from ..core.episodes import Episodes
from .neighbours import joined
from .repeats import Pushes, first_of_each

_MOST_DIGITS = 15


def are_named(groups: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Which episodes (N,) lie in a group that a user named. Our own are numbered after their first episode."""
    names, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    is_number = np.array([name.isdecimal() and len(name) <= _MOST_DIGITS for name in names.tolist()])
    numbers = names[is_number].astype(np.int64)
    first_ids = ids[first[is_number]]
    # In a selection of a dataset, a group's first episode may be absent.
    is_ours = (numbers == first_ids) | ((numbers < first_ids) & ~np.isin(numbers, ids))
    are_all_alone = len(numbers) == is_number[group_of].sum()
    if is_ours.all() or are_all_alone:
        return ~is_number[group_of] & (groups != "")
    return groups != ""


def grouped(groups: np.ndarray, named: np.ndarray, first_of_push: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Groups (N,) in which each unnamed episode has joined its repeats, under the name of the first that has one.

    Named groups stay as they are, since a user may mean to test the same pushes on another object or another day.
    """
    rows = np.arange(len(groups))
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    has_number = ~named & (groups != "")
    leader = joined(first_of_push, np.column_stack([rows, first[group_of]])[has_number])
    names = np.where(groups == "", ids.astype(str), groups)
    name_of = {row: names[row] for row in leader.tolist()}
    name_of |= {leader[row]: names[row] for row in rows[named][::-1]}
    return np.where(named, groups, [name_of[row] for row in leader.tolist()])


def with_repeats_grouped(episodes: Episodes) -> Episodes:
    named = are_named(episodes.group, episodes.ids)
    return replace(episodes, group=grouped(episodes.group, named, first_of_each(Pushes.of(episodes)), episodes.ids))

"""Groups, which folds never split. A user may name them; otherwise each push is one, with all its repeats."""

from dataclasses import replace

import numpy as np

from ..core.episodes import Episodes
from .neighbours import joined
from .repeats import Pushes, first_of_each


def are_named(groups: np.ndarray, pushes: Pushes) -> np.ndarray:
    """Which episodes (N,) lie in a group that a user named.

    Our own are numbers, each for one push. A user's numbers, as of objects or days, hold many different pushes.
    """
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    is_number = np.char.isdecimal(groups)
    later = np.flatnonzero(is_number & (first[group_of] != np.arange(len(groups))))
    if len(later):
        push_of = first_of_each(pushes)
        if np.mean(push_of[later] == push_of[first[group_of]][later]) < 0.5:
            return groups != ""
    return ~is_number & (groups != "")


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
    pushes = Pushes.of(episodes)
    named = are_named(episodes.group, pushes)
    return replace(episodes, group=grouped(episodes.group, named, first_of_each(pushes), episodes.ids))

"""Groups, which folds never split. A user may name them; otherwise each push is one, with all its repeats."""

from dataclasses import replace

import numpy as np

from ..core.episodes import Episodes
from .neighbours import joined
from .repeats import Pushes, first_of_each

SAME_OBJECT = "same-object-"  # and a number: our own group for the pushes of one object
_LEAST_REPEATING = 0.5  # the share of a numbered group's later episodes that repeat its first, if the numbers are ours


def are_named(groups: np.ndarray, pushes: Pushes) -> np.ndarray:
    """Which episodes (N,) lie in a group that a user named.

    Our own are numbers, each for one push, or for one object after SAME_OBJECT.
    A user's numbers, as of objects or days, hold many different pushes.
    """
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    is_number = np.char.isdecimal(groups)
    is_users = (groups != "") & ~np.char.startswith(groups, SAME_OBJECT)
    first_of_group = first[group_of]
    later = np.flatnonzero(is_number & (first_of_group != np.arange(len(groups))))
    if len(later):
        push_of = first_of_each(pushes)
        repeats_the_first = push_of[later] == push_of[first_of_group[later]]
        if repeats_the_first.mean() < _LEAST_REPEATING:
            return is_users
    return ~is_number & is_users


def grouped(groups: np.ndarray, named: np.ndarray, first_of_push: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Groups (N,) in which each unnamed episode has joined its repeats, under the name of the first that has one.

    Named groups stay as they are, since a user may mean to test the same pushes on another object or another day.

    Args:
        groups: (N,) text, empty where an episode has none.
        named: (N,), whether that is a user's name, and not a number of ours.
        first_of_push: (N,), the row of the first episode that made the same push.
        ids: (N,), the episodes' numbers, which name the groups that have no name.
    """
    rows = np.arange(len(groups))
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    has_number = ~named & (groups != "")
    same_number = np.column_stack([rows, first[group_of]])[has_number]
    leader_of = joined(first_of_push, same_number).tolist()
    names = np.where(groups == "", ids.astype(str), groups)
    name_of_leader = {leader: names[leader] for leader in leader_of}
    for row in rows[named][::-1]:  # backwards, so that the first name wins
        name_of_leader[leader_of[row]] = names[row]
    return np.where(named, groups, [name_of_leader[leader] for leader in leader_of])


def with_repeats_grouped(episodes: Episodes) -> Episodes:
    """The episodes, with the repeats of each push in one group unless a user has named theirs."""
    pushes = Pushes.of(episodes)
    named = are_named(episodes.group, pushes)
    return replace(episodes, group=grouped(episodes.group, named, first_of_each(pushes), episodes.ids))

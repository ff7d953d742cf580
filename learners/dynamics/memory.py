"""What a model remembers of its training data, so that none of that passes for a test."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...datasets.groups import are_named
from ...datasets.repeats import Pushes, are_among
from ...datasets.sources import Source, fingerprints_of, pushes_of


@dataclass(frozen=True, eq=False)
class Memory:
    """It grows with each training, so a fine-tuned model also knows the data of the one that it started from."""

    pushes: Pushes = field(default_factory=lambda: Pushes.of_commands(np.empty((0, 6))))
    named_groups: tuple[str, ...] = ()  # those that a user named
    trained_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # each episode's fingerprint
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # those that no gradient has seen
    commands: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))  # to rehearse, in random order

    def has_seen(self, source: Source) -> np.ndarray:
        """For each episode (N,), whether its group was trained on: by its name, or by a repeat of any push in it."""
        seen = np.isin(fingerprints_of(source), self.trained_on)
        pushes = pushes_of(source)
        seen |= are_among(pushes, self.pushes)
        seen |= are_named(source.group, pushes) & np.isin(source.group, self.named_groups)
        return np.isin(source.group, source.group[seen])

    def never_learned(self, source: Source, held_out: np.ndarray) -> np.ndarray:
        """Those of the `held_out` episodes (N,) that no gradient has seen, in this training or an earlier one."""
        fingerprints = fingerprints_of(source)
        learned_earlier = self.has_seen(source) & ~np.isin(fingerprints, self.held_out)
        learned_now = np.isin(fingerprints, fingerprints[~held_out])  # as a copy of another episode
        return held_out & ~learned_earlier & ~learned_now

    def with_training(self, source: Source, never_learned: np.ndarray, seed: int) -> Self:
        """The memory after one more training.

        Args:
            source: Its N episodes.
            never_learned: (N,), those of them that no gradient has seen.
            seed: Shuffles the commands.
        """
        fingerprints = fingerprints_of(source)
        pushes = pushes_of(source)
        new_pushes = pushes[~np.isin(fingerprints, self.trained_on)]
        still_held_out = np.setdiff1d(self.held_out, fingerprints)
        named = source.group[are_named(source.group, pushes)]
        commands = np.unique(np.concatenate([self.commands, pushes.command[pushes.is_commanded]]), axis=0)
        return type(self)(
            pushes=Pushes.concatenate([self.pushes, new_pushes]),
            named_groups=tuple(sorted({*self.named_groups, *named.tolist()})),
            trained_on=np.union1d(self.trained_on, fingerprints),
            held_out=np.union1d(still_held_out, fingerprints[never_learned]),
            commands=np.random.default_rng(seed).permutation(commands),
        )

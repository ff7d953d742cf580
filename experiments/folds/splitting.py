"""A dataset in folds, and what each fold may start from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import AffordlabError
from ...datasets.folds import assign_folds, count_parted_repeats, thinned
from ...datasets.sources import Data, Source, load_episodes, name_of, open_source
from ...learners.dynamics.model import Model

DEFAULT_FOLDS = 10
_MOST_BY_CHANCE = 0.25


class Folds(NamedTuple):
    source: Source
    fold_of: np.ndarray  # (N,)
    total: int
    seed: int
    left_out: int  # episodes that the starting model has seen

    @staticmethod
    def of(
        data: Data, total: int | None, seed: int, start: Model | None, init: str | Path | None, must_travel: bool
    ) -> "Folds":
        """
        Args:
            data: As the user gives it.
            total: How many, or None for the default.
            seed: Deals the groups.
            start: The model that every fold starts from, whose folder is `init`.
            init: As the user names it.
            must_travel: Whether workers cannot read this disk, so that the data must be held in memory.
        """
        given = load_episodes(data) if must_travel else open_source(data)
        source = given if start is None else _unseen_by(start, given, init)
        groups = len(set(source.group))
        if groups < 2:
            raise AffordlabError(
                f"The data ({name_of(data)}) has only 1 group, and a group stays in one fold. The repeats of a push "
                "are one group, unless you name others. Bring more groups."
            )
        total = total or min(DEFAULT_FOLDS, groups)
        folds = Folds(source, assign_folds(source.group, total, seed), total, seed, len(given) - len(source))
        if folds.fewest_for_training < 2:
            raise AffordlabError(
                f"The data ({name_of(data)}) has too few episodes: each fold needs 2 others to train on."
            )
        return folds

    @property
    def fewest_for_training(self) -> int:
        return len(self.source) - int(np.bincount(self.fold_of).max())

    def require_enough_for(self, train_size: int | None) -> None:
        if train_size is not None and train_size > self.fewest_for_training:
            raise AffordlabError(
                f"--train-size is {train_size:,}, but of {len(self.source):,} episodes in {self.total} folds, one has "
                f"only {self.fewest_for_training:,} to train on. Ask for fewer, or for more --folds."
            )

    def training(self, fold: int, size: int | None) -> Source:
        return self.source[thinned(self.source.group, self.fold_of != fold, size, [self.seed, fold])]

    def test(self, fold: int) -> Source:
        return self.source[self.fold_of == fold]

    def in_words(self, were_asked_for: bool) -> tuple[str, list[str]]:
        """A phrase for the data, and sentences on anything that the user may not expect."""
        groups = len(set(self.source.group))
        remarks = []
        if not were_asked_for and groups < DEFAULT_FOLDS:
            remarks.append(f"With only {groups} groups, --folds fell from {DEFAULT_FOLDS} to {self.total}.")
        if self.left_out:
            remarks.append(f"Left out are {self.left_out:,} episodes like those that --init was trained on.")
        if parted := count_parted_repeats(self.source, self.fold_of):
            remarks.append(
                f"By the groups that you named, {parted:,} test episodes have a repeat of their push in training."
            )
        return f"{len(self.source):,} episodes in {groups:,} groups and {self.total} folds", remarks


def _unseen_by(model: Model, source: Source, init: str | Path | None) -> Source:
    """In two dense logs, a few paths are alike by chance. A command never is."""
    seen = model.memory.has_seen(source)
    if seen.mean() > (_MOST_BY_CHANCE if next(source.chunks()).command is None else 0):
        raise AffordlabError(
            f"{init} was trained on {seen.sum():,} of these pushes, so no fold could test on them fairly. "
            "Start from a model of other pushes."
        )
    return source[~seen]

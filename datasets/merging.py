"""Several push datasets as one."""

from collections.abc import Sequence

import numpy as np

from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.origin import Origin
from ..core.progress import with_progress
from .columns import to_table
from .drafts import Contents, Draft
from .groups import are_named
from .push_dataset import PushDataset
from .repeats import Pushes


def read_datasets(draft: Draft, sources: Sequence[PushDataset]) -> Contents:
    """Add their episodes to the draft, without the copies of those in an earlier dataset, and settle it."""
    if not sources:
        raise AffordlabError("There is no dataset to merge. Name one or more after the output folder.")
    firsts = [_first_episode(source) for source in sources]
    for source, first in zip(sources, firsts, strict=True):
        cause = _difference(firsts[0].widened_like(firsts), first.widened_like(firsts))
        if cause:
            raise AffordlabError(f"{sources[0].path} and {source.path} cannot be merged: {cause}.")
    for source in with_progress(sources, len(sources), "Merging"):
        before = len(draft)
        for shard in source.shards():
            draft.add(shard.widened_like(firsts))
        source.require_whole(len(draft) - before)
    source_of = np.repeat(np.arange(len(sources)), [len(source) for source in sources])
    kept = source_of[draft.originals()] == source_of
    groups, named = _kept_apart(draft.groups, draft.pushes, source_of)
    merged = [
        {"path": source.path.as_posix(), "episodes": len(source), "kept": int(kept[source_of == number].sum())}
        for number, source in enumerate(sources)
    ]
    origin = Origin.shared_by([source.origin for source in sources])
    return draft.settle(kept, groups, named, origin, merged=merged)


def _first_episode(source: PushDataset) -> Episodes:
    shard = next(source.shards(), None)
    if shard is None:
        source.require_whole(0)
    assert shard is not None
    return shard[:1]


def _kept_apart(groups: np.ndarray, pushes: Pushes, source_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups (N,), and which are named. One name in two datasets is one group, but one number is not."""
    masks = [source_of == number for number in np.unique(source_of)]
    named = np.concatenate([are_named(groups[mask], pushes[mask]) for mask in masks])
    numbered = [f"dataset {source}, group {group}" for source, group in zip(source_of, groups, strict=True)]
    return np.where(named, groups, numbered), named


def _difference(one: Episodes, two: Episodes) -> str | None:
    """What keeps the datasets of these episodes apart, and the cure."""
    unshared_columns = set(to_table(one).column_names) ^ set(to_table(two).column_names)
    if one.frames != two.frames:
        return f"their episodes have {one.frames} and {two.frames} frames. Make both with the same --frames"
    if one.origin and two.origin and not one.origin.has_arm_of(two.origin):
        return f"their arms differ ({one.origin.arm}; and {two.origin.arm}). Keep them apart"
    if unshared_columns:
        listed = ", ".join(sorted(unshared_columns))
        return f"only one has {listed}. Export it, and import it with skip for those in --columns"
    return None

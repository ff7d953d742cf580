"""`merge`: several push datasets into one."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..core.arguments import checked
from ..core.errors import AffordlabError
from ..core.origin import Origin
from ..datasets.columns import to_table
from ..datasets.drafts import Draft
from ..datasets.groups import are_named
from ..datasets.push_dataset import PushDataset
from ..datasets.repeats import Pushes
from .workers import with_progress


@checked
def merge(out: str | Path, datasets: Iterable[str | Path | PushDataset]) -> PushDataset:
    """Number the episodes through, in the order given. A copy of one in an earlier dataset is left out.

    A named group stays one group. Any other episode joins the repeats of its push, as one seed gives at any noise.
    """
    sources = [PushDataset(each) for each in datasets]
    if not sources:
        raise AffordlabError("There is no dataset to merge. Name one or more after the output folder.")
    with Draft() as draft:
        for source in with_progress(sources, len(sources), "Merging"):
            _add(draft, source, sources[0])
        source_of = np.repeat(np.arange(len(sources)), [len(source) for source in sources])
        kept = source_of[draft.originals()] == source_of
        groups, named = _kept_apart(draft.groups, draft.pushes, source_of)
        config = {"command": "merge", "data": draft.settle(kept, groups, named)}
        listed = [
            {"path": source.path.as_posix(), "episodes": len(source), "kept": int(kept[source_of == number].sum())}
            for number, source in enumerate(sources)
        ]
        origin = Origin.shared_by([source.origin for source in sources])
        return draft.publish(Path(out), config, origin, merged=listed)


def _add(draft: Draft, source: PushDataset, first: PushDataset) -> None:
    before = len(draft)
    for shard in source.shards():
        if len(draft) == before:
            _require_alike(first, source)
        draft.add(shard)
    source.require_whole(len(draft) - before)


def _kept_apart(groups: np.ndarray, pushes: Pushes, source_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups (N,), and which are named. One name in two datasets is one group, but one number is not."""
    each = (source_of == number for number in np.unique(source_of))
    named = np.concatenate([are_named(groups[own], pushes[own]) for own in each])
    numbered = [f"dataset {source}, group {group}" for source, group in zip(source_of, groups, strict=True)]
    return np.where(named, groups, numbered), named


def _require_alike(first: PushDataset, other: PushDataset) -> None:
    one, two = first.episode(0), other.episode(0)
    if one.frames != two.frames:
        cause = f"their episodes have {one.frames} and {two.frames} frames. Import both with the same --frames"
    elif one.origin and two.origin and not one.origin.has_arm_of(two.origin):
        cause = f"their arms differ ({one.origin.arm}; and {two.origin.arm}). Keep them apart"
    elif columns := set(to_table(one).column_names) ^ set(to_table(two).column_names):
        cause = f"only one has {', '.join(sorted(columns))}. Export it, and import it with skip for those in --columns"
    else:
        return
    raise AffordlabError(f"{first.path} and {other.path} cannot be merged: {cause}.")

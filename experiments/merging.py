"""`merge`: several push datasets into one."""

from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import AffordlabError
from ..datasets.columns import to_table
from ..datasets.drafts import Draft
from ..datasets.fingerprints import episode_fingerprints
from ..datasets.push_dataset import PushDataset
from ..datasets.sources import Stream
from ..sim.pushing.config import SceneConfig
from .workers import with_progress


def merge(out: str | Path, datasets: Iterable[str | Path | PushDataset]) -> PushDataset:
    """Number the episodes through, in the order given. One that an earlier dataset holds too is left out.

    A named group stays one group. An episode that was its own group stays so, unless an earlier dataset holds a push
    with its command, as one seed gives at any noise.
    """
    sources = [PushDataset(each) for each in datasets]
    if not sources:
        raise AffordlabError("There is no dataset to merge. Name one or more after the output folder.")
    ungrouped = list(map(_is_ungrouped, sources))
    for other in sources[1:]:
        _require_alike(sources[0], other)
    known, group_of, listed = set[int](), dict[bytes, str](), []
    with Draft() as draft:
        for source, is_ungrouped in with_progress(zip(sources, ungrouped, strict=True), len(sources), "Merging"):
            first, prints, groups, renamed = len(draft), set[int](), dict[bytes, str](), dict[str, str]()
            for episode in (each for shard in source.shards() for each in shard.chunks(1)):
                prints.add(fingerprint := int(episode_fingerprints(episode)[0]))
                if fingerprint not in known:
                    command = b"" if episode.command is None else episode.command.tobytes()
                    group = str(episode.group[0])
                    if is_ungrouped:
                        group = renamed.setdefault(group, group_of.get(command, str(len(draft))))
                    groups |= {command: group} if command else {}
                    draft.add(replace(episode, group=np.array([group])))
            known, group_of = known | prints, groups | group_of
            listed.append({"path": source.path.as_posix(), "episodes": len(source), "kept": len(draft) - first})
        config = {"command": "merge", **_shared_scene(sources), "data": draft.fingerprint()}
        facts = {name: value for name in ("joints", "placing") if (value := _shared(sources, name))}
        return draft.publish(Path(out), config, merged=listed, **facts)


def _is_ungrouped(dataset: PushDataset) -> bool:
    """Whether each group is named after the first episode in it, and not by a user."""
    names = Stream(dataset).group  # which also refuses an unfinished dataset
    if dataset.manifest["config"].get("group") or "group" in dataset.manifest.get("columns_read", []):
        return False
    return all(name == str(first) for name, first in zip(*np.unique(names, return_index=True), strict=True))


def _require_alike(first: PushDataset, other: PushDataset) -> None:
    one, two = first.episode(0), other.episode(0)
    joints = [each.manifest.get("joints", {}).get("names") for each in (first, other)]
    if one.frames != two.frames:
        cause = f"their episodes have {one.frames} and {two.frames} frames. Import both with the same --frames"
    elif all(joints) and joints[0] != joints[1]:
        cause = f"their arms differ ({', '.join(joints[0])}; and {', '.join(joints[1])}). Keep them apart"
    elif columns := set(to_table(one).column_names) ^ set(to_table(two).column_names):
        cause = f"only one has {', '.join(sorted(columns))}. Export it, and import it with skip for those in --columns"
    else:
        return
    raise AffordlabError(f"{first.path} and {other.path} cannot be merged: {cause}.")


def _shared(sources: list[PushDataset], name: str) -> Any:
    first = sources[0].manifest.get(name)
    return first if all(each.manifest.get(name) == first for each in sources) else None


def _shared_scene(sources: list[PushDataset]) -> dict[str, Any]:
    """If one arm made them all, the widest of their scenes. A model that is trained on them acts in it by default."""
    configs = [each.manifest["config"] for each in sources]
    if len({(each.get("arm"), each.get("tip"), each.get("robot")) for each in configs}) > 1 or "arm" not in configs[0]:
        return {}
    scene = {name: configs[0][name] for name in (*(f.name for f in fields(SceneConfig)), "robot") if name in configs[0]}
    widest = {"polyflap": "random", "start": "random", "actions": "continuous"}
    return scene | {name: value for name, value in widest.items() if any(each[name] == value for each in configs)}

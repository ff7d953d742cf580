"""What `inspect` says of any folder's settings, of a push dataset, and of a model of pushing."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.push_dataset import PushDataset
from ..tables import Table, in_words
from .objects import ObjectSummary, setting_in_words


def settings_table(folder: Path, kind: str, description: dict[str, Any]) -> Table:
    """The settings in the description of a folder, which is of this `kind`."""
    rows = [[in_words(name), _text(value)] for name, value in description["config"].items() if value is not None]
    return Table(f"{folder}: a {kind}, format version {description['format_version']}", [], rows)


def dataset_tables(dataset: PushDataset) -> list[Table]:
    """What the dataset holds, and what `merge` or `import` left out of it."""
    tables = _contents_tables(dataset)
    sources = dataset.manifest.get("merged")
    if sources:
        rows = [[source["path"], f"{source['episodes']:,}", f"{source['kept']:,}"] for source in sources]
        tables.append(Table("Merged, without copies", ["dataset", "episodes", "kept"], rows))
    if "dropped" in dataset.manifest:
        tables.append(_dropped_table(dataset))
        tables += [Table(doubt, [], []) for doubt in dataset.manifest["doubts"]]
    return tables


def _contents_tables(dataset: PushDataset) -> list[Table]:
    stored = 0
    groups: set[str] = set()
    labels: Counter[str] = Counter()
    distances_mm = []
    durations = []
    recorded = []
    objects = ObjectSummary()
    for shard in dataset.shards():
        stored += len(shard)
        groups.update(shard.group)
        objects.add(shard)
        if shard.outcome is not None:
            labels.update(shard.outcome.tolist())
        if shard.jammed is not None:
            labels["jammed"] += int(shard.jammed.sum())
        distances_mm.append(1000 * np.linalg.norm(shard.pose[:, -1, :3] - shard.pose[:, 0, :3], axis=1))
        durations.append(shard.time[:, -1].copy())  # a view would keep the shard in memory
        recorded = [name for name, value in vars(shard).items() if value is not None and name not in ("ids", "origin")]

    episodes = f"{stored:,}"
    if stored != len(dataset):
        episodes += f" of {len(dataset):,}; repeat the command to finish"
    rows = [
        ["episodes", episodes],
        ["frames in each", str(dataset.manifest["frames"])],
        ["groups", f"{len(groups):,}"],
    ]
    if stored:
        rows += [
            ["recorded", ", ".join(recorded)],
            ["duration, s", _median_and_range(durations)],
            ["object moved, mm", _median_and_range(distances_mm)],
        ]
    rows += [[f"scene's {name}", _text(value)] for name, value in dataset.manifest.get("placing", {}).items()]
    rows += [[name, f"{count:,} ({count / stored:.1%})"] for name, count in labels.most_common()]
    return [Table("Contents", [], rows), *objects.tables()]


def _dropped_table(dataset: PushDataset) -> Table:
    """The rows of the logs that `import` dropped, by reason."""
    counts: Counter[str] = Counter()
    files: dict[str, set[str]] = {}
    for drop in dataset.manifest["dropped"]:
        counts[drop["why"]] += drop["rows"]
        files.setdefault(drop["why"], set()).add(drop["file"])
    if not counts:
        return Table("No row was dropped.", [], [])
    title = f"Dropped {counts.total():,} of {dataset.manifest['rows']:,} rows; manifest.json lists their lines"
    rows = [[why, f"{count:,}", f"{len(files[why]):,}"] for why, count in counts.most_common()]
    return Table(title, ["why", "rows", "files"], rows)


def model_tables(folder: Path) -> list[Table]:
    """The data that a model of pushing fits, and how each of its networks was trained."""
    from ...learners.dynamics.storage import load_model  # only a model needs torch
    from ...learners.dynamics.training import best_record

    model = load_model(folder)
    networks = []
    for name, network in model.networks.items():
        weights = sum(tensor.numel() for tensor in network.parameters())
        curve = model.curves.get(name)
        training = ["trained while exploring", "", ""]
        if curve:
            kept = best_record(curve)
            losses = [f"{curve[0].validation_loss:.3g}", f"{kept.validation_loss:.3g}"]
            training = [f"{kept.epoch} of {curve[-1].epoch}", *losses]
        networks.append([name, f"{weights:,}", *training])

    needs = [
        ["shape" if name == "polyflap" else in_words(name), _text(value)]
        for name, value in model.signature.items()
        if name != "frame_rate"
    ]
    rates = dict.fromkeys(f"{rate:.3g}" for rate in model.signature["frame_rate"] or ())
    needs.append(["frame rate, Hz", " to ".join(rates) or "not recorded"])
    needs.append(["arm", "not recorded" if model.origin is None else model.origin.arm])
    header = ["network", "weights", "epoch kept", "validation loss before", "after"]
    if model.dynamics.takes_any_path:
        title = "Data that it learned from. Its rollouts take any path, frames and arm"
    else:
        title = "Data that it fits"
    return [
        Table(title, [], needs),
        Table(model.description, [], []),
        Table(f"Trained on {len(model.memory.trained_on):,} episodes", header, networks),
    ]


def _median_and_range(parts: list[np.ndarray]) -> str:
    least, median, greatest = np.percentile(np.concatenate(parts), [0, 50, 100])
    return f"median {median:.3g}, from {least:.3g} to {greatest:.3g}"


def _text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else setting_in_words(str(value))

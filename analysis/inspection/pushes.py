"""What `inspect` says of any folder's settings, of a push dataset, and of a model of pushing."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.push_dataset import PushDataset
from ..tables import Table, in_words


def settings_table(folder: Path, kind: str, description: dict[str, Any]) -> Table:
    rows = [[in_words(name), _text(value)] for name, value in description["config"].items() if value is not None]
    return Table(f"{folder}: a {kind}, format version {description['format_version']}", [], rows)


def dataset_tables(dataset: PushDataset) -> list[Table]:
    held, labels, groups, moved, lasted, recorded = 0, Counter[str](), set[str](), [], [], []
    for shard in dataset.shards():
        held += len(shard)
        groups.update(shard.group)
        labels.update([] if shard.outcome is None else shard.outcome.tolist())
        labels.update({} if shard.jammed is None else {"jammed": int(shard.jammed.sum())})
        moved.append(1000 * np.linalg.norm(shard.pose[:, -1, :3] - shard.pose[:, 0, :3], axis=1))
        lasted.append(shard.time[:, -1].copy())
        recorded = [name for name, value in vars(shard).items() if value is not None and name not in ("ids", "origin")]
    whole = held == len(dataset)
    rows = [
        ["episodes", f"{held:,}" if whole else f"{held:,} of {len(dataset):,}; repeat the command to finish"],
        ["frames in each", str(dataset.manifest["frames"])],
        ["groups", f"{len(groups):,}"],
    ]
    if held:
        rows += [
            ["recorded", ", ".join(recorded)],
            ["duration, s", _range(lasted)],
            ["object moved, mm", _range(moved)],
        ]
    rows += [[f"scene's {name}", _text(value)] for name, value in dataset.manifest.get("placing", {}).items()]
    rows += [[name, f"{count:,} ({count / held:.1%})"] for name, count in labels.most_common()]
    merged = [
        [each["path"], f"{each['episodes']:,}", f"{each['kept']:,}"] for each in dataset.manifest.get("merged", [])
    ]
    origins = [Table("Merged, without copies", ["dataset", "episodes", "kept"], merged)] if merged else []
    return [Table("Contents", [], rows), *origins, *_cleaning_tables(dataset.manifest)]


def _cleaning_tables(manifest: dict[str, Any]) -> list[Table]:
    """What `import` dropped, and why."""
    if "dropped" not in manifest:
        return []
    rows, files = Counter[str](), dict[str, set[str]]()
    for drop in manifest["dropped"]:
        rows[drop["why"]] += drop["rows"]
        files.setdefault(drop["why"], set()).add(drop["file"])
    title = f"Dropped {rows.total():,} of {manifest['rows']:,} rows; manifest.json lists their lines"
    counts = [[why, f"{count:,}", f"{len(files[why]):,}"] for why, count in rows.most_common()]
    dropped = Table(title, ["why", "rows", "files"], counts) if rows else Table("No row was dropped.", [], [])
    return [dropped, *(Table(doubt, [], []) for doubt in manifest["doubts"])]


def model_tables(folder: Path) -> list[Table]:
    from ...learners.dynamics.storage import load_model  # only a model needs torch
    from ...learners.dynamics.training import best_record

    model, rows = load_model(folder), []
    for name, network in model.networks.items():
        row = [name, f"{sum(tensor.numel() for tensor in network.parameters()):,}", "trained while exploring", "", ""]
        if curve := model.curves.get(name):
            kept = best_record(curve)
            row[2:] = f"{kept.epoch} of {curve[-1].epoch}", *(f"{p.validation_loss:.3g}" for p in (curve[0], kept))
        rows.append(row)
    needs = [[in_words(name), _text(value)] for name, value in model.signature.items() if name != "frame_rate"]
    rates = dict.fromkeys(f"{rate:.3g}" for rate in model.signature["frame_rate"] or ())
    needs.append(["frame rate, Hz", " to ".join(rates) or "not recorded"])
    needs.append(["arm", "not recorded" if model.origin is None else model.origin.arm])
    header = ["network", "weights", "epoch kept", "validation loss before", "after"]
    return [
        Table("Data that it fits", [], needs),
        Table(f"It runs {model.architecture}. {model.inheritance}".strip(), [], []),
        Table(f"Trained on {len(model.memory.trained_on):,} episodes", header, rows),
    ]


def _range(parts: list[np.ndarray]) -> str:
    return "median {1:.3g}, from {0:.3g} to {2:.3g}".format(*np.percentile(np.concatenate(parts), [0, 50, 100]))


def _text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)

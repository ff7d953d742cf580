"""`inspect`: what a recording, a dataset, a model or a run holds."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.run_tables import run_tables
from ..analysis.tables import Table, in_words
from ..core.arguments import checked
from ..core.errors import AffordlabError
from ..datasets.folder import METRICS, MODEL, PUSH_DATASET, REACHING_DATASET, TOOL_MODEL, identify, read_json
from ..datasets.formats.opening import is_ros2_folder
from ..datasets.push_dataset import PushDataset
from ..datasets.reaching_dataset import ReachingDataset
from ..learners.imagination.config import model_folder
from .recordings import recording_tables
from .tools.inspection import reaching_tables, tool_model_tables


@checked
def inspect(path: str | Path, out: str | Path | None = None) -> list[Table]:
    """Summarise a folder or a recording. Every shard of a dataset is read, so damage shows.

    A reaching dataset's contact sheet is drawn into the PNG file `out`, or into its own folder.
    """
    folder = model_folder(path)
    if folder.is_file() or is_ros2_folder(folder):
        if out is not None:
            raise AffordlabError(f"--out is for a reaching dataset's contact sheet, and {path} is a recording.")
        return recording_tables(folder)
    kind, description = identify(folder)
    if out is not None and kind != REACHING_DATASET:
        raise AffordlabError(f"--out is for a reaching dataset's contact sheet, and {path} is a {kind.kind}.")
    if out is not None and Path(out).suffix.lower() != ".png":
        raise AffordlabError(f"--out is {out}, but must be a .png file.")
    settings = [[in_words(name), _text(value)] for name, value in description["config"].items() if value is not None]
    tables = [Table(f"{folder}: a {kind.kind}, format version {description['format_version']}", [], settings)]
    if kind == PUSH_DATASET:
        return tables + _dataset_tables(PushDataset(folder))
    if kind == REACHING_DATASET:
        return tables + reaching_tables(ReachingDataset(folder), None if out is None else Path(out))
    if kind == TOOL_MODEL:
        return tables + tool_model_tables(folder, description)
    if kind == MODEL:
        return tables + _model_tables(folder)
    if not (folder / METRICS).is_file():
        return [*tables, Table("Unfinished: repeat the command that wrote it.", [], [])]
    return tables + run_tables(read_json(folder / METRICS))


def _dataset_tables(dataset: PushDataset) -> list[Table]:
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


def _model_tables(folder: Path) -> list[Table]:
    from ..learners.dynamics.storage import load_model  # only a model needs torch
    from ..learners.dynamics.training import kept_checkpoint

    model, rows = load_model(folder), []
    for name, network in model.networks.items():
        row = [name, f"{sum(tensor.numel() for tensor in network.parameters()):,}", "trained while exploring", "", ""]
        if curve := model.curves.get(name):
            kept = kept_checkpoint(curve)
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

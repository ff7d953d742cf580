"""What `inspect` says of a reaching dataset or a tool model."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...core.reaching.task import SCENARIOS, SPLITS
from ...datasets.folder import read_metrics, write_atomically, write_new
from ...datasets.instances import Instances, to_png
from ...datasets.reaching_dataset import ReachingDataset
from ..run_tables import run_tables
from ..tables import Table
from ..tools.sheets import contact_sheet

_VALIDATED = ("TD", "TD-foreground", "TU", "TS")
_SHOWN = 4  # instances of each scenario, which is two tasks


def reaching_tables(dataset: ReachingDataset, out: Path | None) -> list[Table]:
    """Count what the dataset holds, and draw its contact sheet into `out` or its own folder."""
    held: Counter[tuple[str, str]] = Counter()
    feasible: Counter[str] = Counter()
    applicable: Counter[str] = Counter()
    examples: dict[str, Instances] = {}
    for (split, scenario, _), table in dataset.written():
        held[split, scenario] += len(table)
        feasible[scenario] += sum(table["feasible"].to_pylist())
        applicable[scenario] += sum(table["applicable_of_50"].to_pylist())
        if scenario not in examples:
            examples[scenario] = Instances.from_table(table[:_SHOWN])
    rows = []
    for scenario in SCENARIOS:
        counts = [held[split, scenario] for split in SPLITS]
        total = max(sum(counts), 1)
        shares = f"{feasible[scenario] / total:.0%}", f"{applicable[scenario] / total:.1f}"
        rows.append([scenario, *(f"{count:,}" for count in counts), *shares])
    title = f"{held.total():,} instances"
    if held.total() < len(dataset):
        title += f" of {len(dataset):,}; repeat the command to finish"
    tables = [Table(title, ["scenario", *SPLITS, "feasible", "applicable tools of 50"], rows)]
    if examples:
        path = out or dataset.path / "contact-sheet.png"
        png = to_png(contact_sheet(list(examples.values())))
        if out is not None:
            write_new(out, png)
        elif not path.is_file() or path.read_bytes() != png:  # a finished dataset may be read-only
            write_atomically(path, png)
        tables.append(Table(f"Contact sheet: {path}", [], []))
    return tables


def tool_model_tables(folder: Path, description: dict[str, Any]) -> list[Table]:
    """A tool model's training log, or the results of the practice that made it."""
    from ...learners.imagination.storage import load_tool_model  # only a model needs torch

    weights = sum(tensor.numel() for tensor in load_tool_model(folder).parameters())
    if "scenario" in description["config"]:
        return [Table(f"{weights:,} weights", [], []), *run_tables(read_metrics(folder))]
    log = description["log"]
    validated = [entry for entry in log if "TU" in entry]
    kept = max(reversed(validated), key=lambda entry: entry["TU"], default=None)  # of equals, the last
    rows = []
    for entry in log:
        loss = sum(entry["losses"].values())
        scores = [f"{entry[name]:.2f}" if name in entry else "" for name in _VALIDATED]
        rows.append([entry["stage"], f"{entry['step']:,}", f"{loss:.4g}", *scores, "kept" if entry is kept else ""])
    title = f"{weights:,} weights; validation scores in per cent"
    if not description["finished"]:
        title += ". Unfinished: repeat the command that wrote it"
    return [Table(title, ["stage", "step", "loss of that batch", *_VALIDATED, ""], rows)]

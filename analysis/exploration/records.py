"""The finished trials of explorations, gathered into curves, metrics and a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.errors import AffordlabError
from ...datasets.folder import RUN, read_description, read_json, write_atomically
from ...datasets.spreadsheets import as_text
from ..report import Section
from .metrics import Series, exploration_metrics
from .report import exploration_sections

RECORD = "trial.json"
_VERSIONS = ("drive_version", "teacher_version")
_FIELDS = {"drive", *_VERSIONS, "seed", "pushes", "error_mm", "state", "polyflap", "outcome", "in_noise", "touched"}
_NOT_OF_THE_TEST = ("pushes", "steps", "init")


def trial_folder(run: Path, drive: str, seed: int) -> Path:
    return run / "drives" / drive / f"seed-{seed}"


def read_record(path: Path) -> dict[str, Any]:
    if not set(record := read_json(path)) >= _FIELDS:
        raise AffordlabError(f"{path} is damaged (it lacks fields). Delete it, and repeat the command that wrote it.")
    return record


def read_records(run: Path) -> list[dict[str, Any]]:
    records = map(read_record, run.glob(f"drives/*/seed-*/{RECORD}"))
    return sorted(records, key=lambda record: (record["drive"], record["seed"]))


def count_unfinished(run: Path) -> int:
    return sum(not (folder / RECORD).exists() for folder in run.glob("drives/*/seed-*"))


def gather(runs: Sequence[Path]) -> list[Series]:
    """Trials of one drive and the same settings are pooled. A label names whatever settings differ."""
    settings = {
        run: {name: value for name, value in read_description(run, RUN)["config"].items() if name != "seed"}
        for run in runs
    }
    differing = [name for name in settings[runs[0]] if len({str(each.get(name)) for each in settings.values()}) > 1]
    records = [(run, record) for run in runs for record in read_records(run)]
    series: dict[str, Series] = {}
    for run, record in records:
        own, drive = settings[run], record["drive"]
        notes = [f"{name} {own.get(name)}" for name in differing if own.get(name) is not None]
        for version in _VERSIONS:
            if any(other["drive"] == drive and other[version] != record[version] for _, other in records):
                notes.append(f"{version.replace('_', ' ')} {str(record[version])[:6]}")
        label = f"{drive} ({', '.join(notes)})" if notes else drive
        test = str({name: value for name, value in sorted(own.items()) if name not in _NOT_OF_THE_TEST})
        pooled = series.setdefault(label, Series(label, drive, test, own, []))
        earlier = next((trial for trial in pooled.trials if trial["seed"] == record["seed"]), None)
        if earlier is None:
            pooled.trials.append(record)
        elif earlier["error_mm"] != record["error_mm"]:
            raise AffordlabError(
                f"{run} and an earlier run hold different curves for {label}, seed {record['seed']}. Leave one out."
            )
    for pooled in series.values():
        pooled.trials.sort(key=lambda trial: trial["seed"])
    return sorted(series.values(), key=lambda each: (each.test, each.label))


def write_curves(out: Path, series: Sequence[Series]) -> tuple[dict[str, Any], list[Section]]:
    """Write `curves.csv`, and return the metrics and the report's sections."""
    rows = [
        (as_text(each.label), trial["seed"], pushes, error)
        for each in series
        for trial in each.trials
        for pushes, error in zip(trial["pushes"], trial["error_mm"], strict=True)
    ]
    write_atomically(
        out / "curves.csv", pd.DataFrame(rows, columns=["drive", "seed", "pushes", "error_mm"]).to_csv(index=False)
    )
    metrics = {"drives": exploration_metrics(series)}
    return metrics, exploration_sections(series, metrics)

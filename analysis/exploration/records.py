"""The finished trials of explorations, gathered into curves, metrics and a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import pandas as pd

from ...core.errors import AffordlabError
from ...datasets.folder import RUN, Identity, Metrics, read_description, read_json, write_atomically
from ...datasets.spreadsheets import as_text
from ..report import Section
from ..schema import TrialRecord
from .metrics import LEARNER_SETTINGS, Series, exploration_metrics, paired_areas
from .report import exploration_sections

RECORD = "trial.json"
_VERSIONS = ("drive_version", "teacher_version")
_VERSION_DIGITS = 6  # of a fingerprint, in a label


def trial_folder(run: Path, drive: str, seed: int) -> Path:
    return run / "drives" / drive / f"seed-{seed}"


def read_record(path: Path) -> TrialRecord:
    """Read a trial's RECORD, which must have all its fields."""
    record = read_json(path)
    if not record.keys() >= TrialRecord.__required_keys__:
        raise AffordlabError(f"{path} is damaged (it lacks fields). Delete it, and repeat the command that wrote it.")
    return cast(TrialRecord, record)


def read_records(run: Path) -> list[TrialRecord]:
    """The finished trials of an exploration, by drive and seed."""
    records = map(read_record, run.glob(f"drives/*/seed-*/{RECORD}"))
    return sorted(records, key=lambda record: (record["drive"], record["seed"]))


def count_unfinished(run: Path) -> int:
    """The trials of an exploration that were begun and have no record."""
    return sum(not (folder / RECORD).exists() for folder in run.glob("drives/*/seed-*"))


def gather(runs: Sequence[Path]) -> list[Series]:
    """The trials of explorations, pooled where drive and settings are the same. A label names whatever differs."""
    settings_of = {run: _settings_but_seed(run) for run in runs}
    records = [(run, record) for run in runs for record in read_records(run)]
    for run, record in records:  # it may have been extended
        settings_of[run]["pushes"] = max(settings_of[run]["pushes"], record["pushes"][-1])
    differing = _differing_settings(list(settings_of.values()))

    by_label: dict[str, Series] = {}
    for run, record in records:
        settings = settings_of[run]
        drive = record["drive"]
        notes = [f"{name} {settings[name]}" for name in differing if settings.get(name) is not None]
        notes += _version_notes(record, [other for _, other in records if other["drive"] == drive])
        label = f"{drive} ({', '.join(notes)})" if notes else drive
        test = str({name: value for name, value in sorted(settings.items()) if name not in LEARNER_SETTINGS})
        series = by_label.setdefault(label, Series(label, drive, test, settings, trials=[]))
        _add_trial(series, record, run)
    for series in by_label.values():
        series.trials.sort(key=lambda trial: trial["seed"])
        if len(series.pushes) < 2:
            raise AffordlabError(
                f"The seeds of {series.label} were tested after different numbers of pushes. Repeat the exploration "
                "with all its --seeds, and the most --pushes that any has."
            )
    return sorted(by_label.values(), key=lambda series: (series.test, series.label))


def write_curves(out: Path, all_series: Sequence[Series]) -> tuple[Metrics, list[Section]]:
    """Write `curves.csv` into the folder `out`, and return the metrics and the report's sections."""
    rows = []
    for series in all_series:
        for trial in series.trials:
            for pushes, error in zip(trial["pushes"], trial["error_mm"], strict=True):
                rows.append((as_text(series.label), trial["seed"], pushes, error))
    curves = pd.DataFrame(rows, columns=["drive", "seed", "pushes", "error_mm"])
    write_atomically(out / "curves.csv", curves.to_csv(index=False))
    metrics = {"drives": exploration_metrics(all_series), "paired_areas": paired_areas(all_series)}
    return metrics, exploration_sections(all_series, metrics)


def _settings_but_seed(run: Path) -> Identity:
    return {name: value for name, value in read_description(run, RUN)["config"].items() if name != "seed"}


def _differing_settings(all_settings: list[Identity]) -> list[str]:
    names = dict.fromkeys(name for settings in all_settings for name in settings)
    return [name for name in names if len({str(settings.get(name)) for settings in all_settings}) > 1]


def _version_notes(record: TrialRecord, same_drive: list[TrialRecord]) -> list[str]:
    notes = []
    for field in _VERSIONS:
        if any(other[field] != record[field] for other in same_drive):
            notes.append(f"{field.replace('_', ' ')} {str(record[field])[:_VERSION_DIGITS]}")
    return notes


def _add_trial(series: Series, record: TrialRecord, run: Path) -> None:
    """A seed that two runs hold counts once."""
    seed = record["seed"]
    if seed not in series.seeds:
        series.trials.append(record)
    elif series.trials[series.seeds.index(seed)]["error_mm"] != record["error_mm"]:
        raise AffordlabError(
            f"{run} and an earlier run hold different curves for {series.label}, seed {seed}. Leave one out."
        )

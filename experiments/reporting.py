"""`report`: finished runs, redrawn side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..analysis.prediction_report import comparison_sections
from ..analysis.report import Section, write_report
from ..analysis.run_tables import run_tables
from ..core.arguments import checked
from ..core.errors import AffordlabError
from ..datasets.folder import METRICS, RUN, claim, describe, read_description, read_json, write_json
from .exploration.records import count_unfinished, gather, read_records, write_curves


@checked
def report(runs: Sequence[str | Path], out: str | Path) -> dict[str, Any]:
    """Overlay runs in the folder `out`, pooling the seeds of explorations that differ in nothing else."""
    out, folders = Path(out), list({Path(run).resolve(): Path(run) for run in runs}.values())
    if not folders:
        raise AffordlabError("There is no run to report on. Name one or more run folders.")
    explorations, predictions, others = [], {}, {}
    for folder in folders:
        command = read_description(folder, RUN)["config"].get("command")
        if command == "report":
            raise AffordlabError(f"{folder} is itself a report. Name the runs that it was made from.")
        if command == "explore" and read_records(folder):
            explorations.append(folder)
        elif (folder / METRICS).is_file() and command != "explore":
            kind = predictions if command in ("crossval", "evaluate") else others
            kind[folder.as_posix()] = read_json(folder / METRICS)
        else:
            raise AffordlabError(f"{folder} has nothing finished. Repeat the {command} command that wrote it.")

    config = {"command": "report", "runs": sorted(folder.as_posix() for folder in folders)}
    with claim(out, RUN, config):
        describe(out, RUN, config)
        metrics, sections = write_curves(out, gather(explorations)) if explorations else ({}, [])
        if predictions or others:
            metrics["runs"] = predictions | others
        sections += comparison_sections(predictions) if predictions else []
        sections += [Section(name, own["summary"], run_tables(own)[1:]) for name, own in others.items()]
        summary = f"From {', '.join([*(folder.as_posix() for folder in explorations), *predictions, *others])}."
        if unfinished := sum(map(count_unfinished, explorations)):
            summary += f" Left out are {unfinished} unfinished trials."
        write_report(out, f"Report {out.resolve().name}", summary, sections)
        write_json(out / METRICS, metrics := {"summary": summary, **metrics})
    return metrics

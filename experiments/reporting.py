"""`report`: finished runs, redrawn side by side."""

from pathlib import Path

from ..analysis.comparison.report import compare
from ..analysis.comparison.runs import entries_of
from ..analysis.exploration.records import count_unfinished, gather, read_records, write_curves
from ..analysis.prediction_report import overlay_sections
from ..analysis.report import Section
from ..analysis.run_tables import TABLES_OF, run_tables
from ..core.errors import AffordlabError
from ..datasets.folder import METRICS, RUN, Metrics, identify, read_metrics
from ..learners.shipped import model_folder
from .configs.data import ReportJob
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder


@takes_fields_of(ReportJob)
def report(job: ReportJob) -> Metrics:
    """Overlay runs in the folder `out`, pooling the seeds of explorations that differ in nothing else."""
    folders = list({Path(run).resolve(): Path(run) for run in job.runs}.values())
    if not folders:
        raise AffordlabError("There is no run to report on. Name one or more run folders.")
    explorations: list[Path] = []
    predictions: dict[str, Metrics] = {}
    others: dict[str, Metrics] = {}
    for folder in folders:
        command = _command_of_finished(model_folder(folder))
        if command == "explore":
            explorations.append(folder)
        elif command in ("crossval", "evaluate"):
            predictions[folder.as_posix()] = read_metrics(folder)
        else:
            others[folder.as_posix()] = read_metrics(model_folder(folder))

    with RunFolder.of(job, RUN, runs=sorted(folder.as_posix() for folder in folders)) as run:
        run.describe()
        metrics, sections = write_curves(run.path, gather(explorations)) if explorations else ({}, [])
        if predictions or others:
            metrics["runs"] = predictions | others
        if predictions:
            metrics["comparison"], compared = compare(run.path, entries_of(predictions))
            sections += [*compared, *overlay_sections(predictions)]
        sections += [Section(name, own["summary"], run_tables(own)[1:]) for name, own in others.items()]
        summary = f"From {', '.join([*(folder.as_posix() for folder in explorations), *predictions, *others])}."
        if unfinished := sum(map(count_unfinished, explorations)):
            summary += f" Left out are {unfinished} unfinished trials."
        return run.finish(f"Report {run.name}", {"summary": summary, **metrics}, sections)


def _command_of_finished(folder: Path) -> str:
    kind, description = identify(folder)
    command = description["config"].get("command")
    if command == "report":
        raise AffordlabError(f"{folder} is itself a report. Name the runs that it was made from.")
    if command not in TABLES_OF or (kind != RUN and command != "tools practise"):
        raise AffordlabError(f"{folder} is a {kind.kind}, but a run is needed here.")
    has_results = read_records(folder) if command == "explore" else (folder / METRICS).is_file()
    if not has_results:
        raise AffordlabError(f"{folder} has nothing finished. Repeat the {command} command that wrote it.")
    return command

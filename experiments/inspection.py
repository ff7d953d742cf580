"""`inspect`: what a recording, a dataset, a model or a run holds."""

from pathlib import Path

from ..analysis.inspection.pushes import dataset_tables, model_tables, settings_table
from ..analysis.inspection.recordings import recording_tables
from ..analysis.inspection.tools import reaching_tables, tool_model_tables
from ..analysis.run_tables import run_tables
from ..analysis.tables import Table
from ..core.errors import AffordlabError
from ..datasets.folder import (
    METRICS,
    MODEL,
    PUSH_DATASET,
    REACHING_DATASET,
    TOOL_MODEL,
    identify,
    read_metrics,
)
from ..datasets.formats.opening import is_recording
from ..datasets.push_dataset import PushDataset
from ..datasets.reaching_dataset import ReachingDataset
from ..learners.shipped import model_folder
from .configs.data import InspectJob
from .runtime.jobs import takes_fields_of


@takes_fields_of(InspectJob)
def inspect(job: InspectJob) -> list[Table]:
    """Summarise a folder or a recording. Every shard of a dataset is read, so damage shows.

    A reaching dataset's contact sheet is drawn into the PNG file `out`, or into its own folder.
    """
    path = job.path
    out = None if job.out is None else Path(job.out)
    folder = model_folder(path)
    if is_recording(folder):
        if out is not None:
            raise AffordlabError(f"--out is for a reaching dataset's contact sheet, and {path} is a recording.")
        return recording_tables(folder)
    kind, description = identify(folder)
    if out is not None and kind != REACHING_DATASET:
        raise AffordlabError(f"--out is for a reaching dataset's contact sheet, and {path} is a {kind.kind}.")
    if out is not None and out.suffix.lower() != ".png":
        raise AffordlabError(f"--out is {out}, but must be a .png file.")
    tables = [settings_table(folder, kind.kind, description)]
    if kind == PUSH_DATASET:
        return tables + dataset_tables(PushDataset(folder))
    if kind == REACHING_DATASET:
        return tables + reaching_tables(ReachingDataset(folder), out)
    if kind == TOOL_MODEL:
        return tables + tool_model_tables(folder, description)
    if kind == MODEL:
        return tables + model_tables(folder)
    if not (folder / METRICS).is_file():
        return [*tables, Table("Unfinished: repeat the command that wrote it.", [], [])]
    return tables + run_tables(read_metrics(folder))

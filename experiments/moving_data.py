"""`import`, `merge` and `export`: pushes into a dataset, between datasets, and out of one."""

from pathlib import Path

from ..core.command import FRAMES
from ..core.errors import AffordlabError
from ..datasets.drafts import Draft
from ..datasets.exporting import write_export
from ..datasets.folder import PUSH_DATASET
from ..datasets.logs.importing import read_recordings
from ..datasets.logs.objects import ObjectFiles
from ..datasets.merging import read_datasets
from ..datasets.push_dataset import PushDataset
from ..sim.objects.files import object_files, read_object
from .configs.data import ExportJob, ImportJob, MergeJob
from .lerobot_export import export_lerobot
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder


@takes_fields_of(ImportJob)
def import_logs(job: ImportJob) -> PushDataset:
    """Clean, split and resample recordings into the dataset `out`. Nothing is written unless all can be read."""
    objects = None if job.objects is None else _objects_in(Path(job.objects))
    with Draft() as draft:
        contents = read_recordings(draft, list(map(Path, job.files)), job.log_format, objects)
        # Beside a scene's settings, `frames` says how it was simulated, however its episodes are resampled here.
        frames = FRAMES if contents.scene else draft.frames
        identity = {"frames": frames, "logs": contents.fingerprint, **contents.scene}
        if objects is not None:
            identity["objects"] = objects.fingerprint
        with RunFolder.of(job, PUSH_DATASET, **identity) as folder:
            folder.describe(**contents.facts)
            return draft.write_into(folder.path)


def _objects_in(path: Path) -> ObjectFiles:
    """A file's or a folder's. Only those that a log names need be valid."""
    if not path.exists():
        raise AffordlabError(f"--objects is {path}, which does not exist. Give a folder of objects' files, or one.")
    by_name = object_files(path) if path.is_dir() else {path.stem: path}
    return ObjectFiles(path, by_name, read=lambda file: read_object(file).shape)


@takes_fields_of(MergeJob)
def merge(job: MergeJob) -> PushDataset:
    """Number the episodes through, in the order given. A copy of one in an earlier dataset is left out.

    A named group stays one group. Any other episode joins the repeats of its push, as one seed gives at any noise.
    """
    with Draft() as draft:
        contents = read_datasets(draft, list(map(PushDataset, job.datasets)))
        with RunFolder.of(job, PUSH_DATASET, data=contents.fingerprint, **contents.scene) as folder:
            folder.describe(**contents.facts)
            return draft.write_into(folder.path)


@takes_fields_of(ExportJob)
def export(job: ExportJob) -> Path:
    """Write the file `out`, in the format that its name ends in unless one is given; or for LeRobot, that folder."""
    dataset = PushDataset(job.data)
    if job.format == "lerobot":
        export_lerobot(dataset, Path(job.out), job.camera, job.size, job.workers)
    else:
        write_export(dataset, Path(job.out), job.format)
    return Path(job.out)

"""`import`, `merge` and `export`: pushes into a dataset, between datasets, and out of one."""

from collections import Counter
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
from ..sim.objects.files import ENDINGS, read_object
from ..sim.objects.limits import MESH_ENDINGS
from ..sim.objects.toml_file import meshes_of_toml
from ..sim.objects.urdf_file import meshes_of_urdf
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
    """A file or a folder's, found and named as by `read_objects`. Only those that a log names need be valid."""
    if not path.exists():
        raise AffordlabError(f"--objects is {path}, which does not exist. Give a folder of objects' files, or one.")
    files = [path]
    if path.is_dir():
        files = _files_in(path, "*") or _files_in(path, "*/*")
    mentioned = {mesh.resolve() for file in files for mesh in _meshes_of(file)}
    files = [file for file in files if file.resolve() not in mentioned]
    if not files:
        raise AffordlabError(f"The folder {path} holds no object. Put in files that end in {', '.join(ENDINGS)}.")
    uses = Counter(file.stem for file in files)
    by_name = {file.stem if uses[file.stem] == 1 else file.relative_to(path).as_posix(): file for file in files}
    return ObjectFiles(path, by_name, read=lambda file: read_object(file).shape)


def _files_in(folder: Path, pattern: str) -> list[Path]:
    """Those that may hold an object, and are not hidden."""
    files = [file for file in sorted(folder.glob(pattern)) if file.suffix.lower() in ENDINGS and not file.is_dir()]
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)]


def _meshes_of(file: Path) -> list[Path]:
    """The mesh files that it refers to. A faulty file is taken to mean its namesake, so that its own fault is told."""
    meshes_of = {".toml": meshes_of_toml, ".urdf": meshes_of_urdf}.get(file.suffix.lower())
    try:
        return [] if meshes_of is None else meshes_of(file)
    except (AffordlabError, OSError):
        return [file.with_suffix(ending) for ending in MESH_ENDINGS]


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

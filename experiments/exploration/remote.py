"""A trial on a worker that cannot see the run's folder: its files go with it, and come back."""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cloudpickle

from ...analysis.exploration.records import RECORD
from ...core.errors import AffordlabError
from ...core.progress import with_progress
from ...datasets.folder import write_atomically
from ..runtime.cluster import Cluster
from .trial import Trial

Files = dict[str, bytes]


def carry_out_on(cluster: Cluster, trials: list[Trial]) -> None:
    for trial in trials:
        # A drive from a file of the user's goes along as code. One from an installed package is found there.
        module = sys.modules[type(trial.drive.original).__module__]
        if trial.drive.version is not None and "site-packages" not in str(getattr(module, "__file__", "")):
            cloudpickle.register_pickle_by_value(module)
    jobs = ((n, trial, _read(trial.run, trial.run / "test", trial.folder)) for n, trial in enumerate(trials))
    for number, files, error in with_progress(cluster.run(_carry_out, jobs), len(trials), "Exploring"):
        # The record says that the trial is finished, so it comes last.
        for name in sorted(files, key=lambda name: name.endswith(RECORD)):
            write_atomically(trials[number].run / name, files[name])
        if error is not None:
            raise error
        shutil.rmtree(trials[number].folder / "checkpoints", ignore_errors=True)


def _carry_out(number: int, trial: Trial, files: Files) -> tuple[int, Files, AffordlabError | None]:
    with tempfile.TemporaryDirectory(prefix="affordlab-") as scratch:
        here = replace(trial, run=Path(scratch))
        failure = None
        for name, content in files.items():
            write_atomically(here.run / name, content)
        try:
            here.carry_out()
        except AffordlabError as error:
            failure = AffordlabError(str(error).replace(scratch, str(trial.run)))
        return number, _read(here.run, here.folder), failure


def _read(run: Path, *folders: Path) -> Files:
    paths = (path for folder in folders for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}

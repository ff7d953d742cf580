"""Tasks on the workers, watched, with each fold's results kept as they arrive."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...analysis.predictions import PREDICTIONS
from ...core.errors import DivergenceError
from ...datasets.folder import write_atomically
from ...learners.config import Device
from ...learners.dynamics.model import Model
from ...learners.dynamics.storage import is_saved, save_model
from ..runtime.cluster import Cluster
from ..runtime.run_folder import RunFolder
from ..runtime.watching import CHECKPOINTS, Watcher
from ..runtime.workers import Pool, run_jobs
from .splitting import Folds
from .tasks import FoldResult, Task, carry_out

SCORES = "scores.safetensors"  # in a fold's folder, and written last


def is_finished(task: Task, folder: Path) -> bool:
    """Whether one of the task's folders holds all that it should."""
    has_model = is_saved(folder) or not task.keeps_models
    has_predictions = (folder / PREDICTIONS).is_file() or not task.keeps_predictions
    return (folder / SCORES).is_file() and has_model and has_predictions


def run_tasks(
    tasks: Sequence[Task],
    folds: Folds,
    start: Model | None,
    device: Device,
    run: RunFolder,
    pool: Pool,
    tensorboard: bool,
    source: dict[str, Any],
) -> Iterator[tuple[Task, DivergenceError]]:
    """Carry out those tasks that lack a fold, and yield each that diverges.

    Args:
        tasks: All of the run's.
        folds: That they share.
        start: The model that each starts from.
        device: Where they compute.
        run: Gets their checkpoints and their history.
        pool: The workers.
        tensorboard: Whether the history is written for that too.
        source: How the data came about, for the models' record.
    """
    waiting = [task for task in tasks if not all(is_finished(task, folder) for folder in task.folders)]
    scratches = [_scratch_of(task, run.path) for task in waiting]
    arguments = [
        (number, task, folds, start, device, None if isinstance(pool, Cluster) else scratch)
        for number, (task, scratch) in enumerate(zip(waiting, scratches, strict=True))
    ]
    with Watcher(run.path, "Training folds", sum(len(task.stack) for task in waiting), tensorboard) as watcher:
        for number, results in run_jobs(carry_out, arguments, pool, has_own_bar=True):
            task = waiting[number]
            if isinstance(results, DivergenceError):
                for fold in task.stack:
                    watcher.finish(task.label(fold), {})
                yield task, results
            else:
                for fold, folder, result in zip(task.stack, task.folders, results, strict=True):
                    if not is_finished(task, folder):
                        _keep(result, folder, run.identity | {"fold": fold, "seed": task.seed}, source)
                    watcher.finish(task.label(fold), result.evaluation.curves)
            shutil.rmtree(scratches[number], ignore_errors=True)
    shutil.rmtree(run.path / CHECKPOINTS, ignore_errors=True)


def _scratch_of(task: Task, run: Path) -> Path:
    folders = [folder.relative_to(run).as_posix() for folder in task.folders]
    return run / CHECKPOINTS / hashlib.sha256(repr(folders).encode()).hexdigest()[:16]


def _keep(result: FoldResult, folder: Path, identity: dict[str, Any], source: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if result.model is not None:
        save_model(result.model, folder, identity, source=source)
    if isinstance(result.predictions, Path):
        result.predictions.replace(folder / PREDICTIONS)
    elif result.predictions is not None:
        write_atomically(folder / PREDICTIONS, result.predictions)
    result.evaluation.save(folder / SCORES)

"""`train`: one model from a whole dataset."""

import copy
import shutil
from pathlib import Path

import numpy as np

from ..core.errors import AffordlabError
from ..core.predictor import Predictor
from ..datasets.folder import MODEL
from ..datasets.folds import thinned
from ..datasets.sources import Source, identity_of, open_source, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.dynamics.catalogue import require_suitable
from ..learners.dynamics.checkpoints import Label
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import is_saved, load_model, model_fingerprint, save_model
from ..learners.dynamics.transfer import warm_start
from .configs.pushing import TrainJob
from .learners import identity_of_learner
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.watching import CHECKPOINTS, Watcher, tensorboard_writer
from .runtime.workers import count_workers, run_jobs


@takes_fields_of(TrainJob)
def train(job: TrainJob) -> Model:
    """Train into the model folder `out`, or resume there. With `init`, start from that model's weights.

    `learner` is the settings of our networks, or a Predictor of your own.
    """
    workers = count_workers(workers_on(job.device, job.workers))
    if job.tensorboard:
        tensorboard_writer()
    given = open_source(job.data)
    source = _thinned(given, job.learner, job.seed)
    if len(source) < 2:
        raise AffordlabError("Training needs at least 2 episodes, one of them to choose the checkpoint.")
    require_suitable(source, [job.learner])
    if job.init is None:
        model = Model.untrained(source, job.learner, job.seed)
    else:
        model = warm_start(load_model(job.init), source, job.learner, job.seed)
    init = None if job.init is None else model_fingerprint(job.init)
    with RunFolder.of(
        job, MODEL, data=identity_of(given), learner=identity_of_learner(job.learner), init=init
    ) as folder:
        checkpoints = folder.path / CHECKPOINTS
        if not is_saved(folder.path):
            folder.describe()
            checkpoints.mkdir(exist_ok=True)
            model = _trained(model, source, job, checkpoints, workers).calibrate(source, job.seed)
            save_model(model, folder.path, folder.identity, arguments=folder.arguments, source=settings_of(job.data))
        shutil.rmtree(checkpoints, ignore_errors=True)
        return load_model(folder.path)


def _thinned(source: Source, learner: LearnerConfig | Predictor, seed: int) -> Source:
    if not isinstance(learner, LearnerConfig) or learner.train_size is None:
        return source
    if learner.train_size > len(source):
        raise AffordlabError(f"--train-size is {learner.train_size:,}, but the data has only {len(source):,} episodes.")
    return source[thinned(source.group, np.ones(len(source), dtype=bool), learner.train_size, [seed])]


def _trained(start: Model, source: Source, job: TrainJob, checkpoints: Path, workers: int) -> Model:
    """Each part trains on its own, so that they share the cores."""
    parts = start.dynamics.parts
    arguments = [(start, part, source, job.seed, job.device, checkpoints) for part in parts]
    by_part = {}
    with Watcher(checkpoints.parent, "Training", len(parts), job.tensorboard) as watcher:
        for part, trained in run_jobs(_train_part, arguments, workers):
            by_part[part] = trained
            watcher.finish(Label(part), trained.curves)
    model = by_part[parts[0]] if parts else start
    for part in parts[1:]:
        model.networks[part].load_state_dict(by_part[part].networks[part].state_dict())
        model.curves |= by_part[part].curves
    return model


def _train_part(start: Model, part: str, source: Source, seed: int, device: Device, folder: Path) -> tuple[str, Model]:
    return part, copy.deepcopy(start).to(device).fit_part(part, source, seed, folder).to("cpu")

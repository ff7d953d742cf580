"""`train`: one model from a whole dataset."""

import copy
import shutil
from pathlib import Path

from ..core.errors import AffordlabError
from ..datasets.folder import MODEL
from ..datasets.sources import Source, identity_of, open_source, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import (
    is_saved,
    load_model,
    model_fingerprint,
    restore_network,
    save_model,
    save_network,
)
from ..learners.dynamics.transfer import warm_start
from .configs.pushing import TrainJob
from .learners import identity_of_learner
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import count_workers, run_jobs


@takes_fields_of(TrainJob)
def train(job: TrainJob) -> Model:
    """Train into the model folder `out`, or resume there. With `init`, start from that model's weights.

    `learner` is the settings of our networks, or a Predictor of your own.
    """
    workers = count_workers(workers_on(job.device, job.workers))
    source = open_source(job.data)
    if len(source) < 2:
        raise AffordlabError("Training needs at least 2 episodes, one of them to choose the checkpoint.")
    if job.init is None:
        model = Model.untrained(source, job.learner, job.seed)
    else:
        model = warm_start(load_model(job.init), source, job.learner, job.seed)
    init = None if job.init is None else model_fingerprint(job.init)
    with RunFolder.of(
        job, MODEL, data=identity_of(source), learner=identity_of_learner(job.learner), init=init
    ) as folder:
        checkpoints = folder.path / "checkpoints"
        if not is_saved(folder.path):
            folder.describe()
            parts = [part for part in model.dynamics.parts if not restore_network(model, part, checkpoints)]
            arguments = [(model, part, source, job.seed, job.device, folder.path) for part in parts]
            for part, trained in run_jobs(_train_part, arguments, workers, "Training"):
                if part in trained.networks:
                    save_network(trained, part, checkpoints)
                else:
                    model = trained
            for part in parts:
                restore_network(model, part, checkpoints)
            model.calibrate(source, job.seed)
            save_model(model, folder.path, folder.identity, arguments=folder.arguments, source=settings_of(job.data))
        shutil.rmtree(checkpoints, ignore_errors=True)
        return load_model(folder.path)


def _train_part(start: Model, part: str, source: Source, seed: int, device: Device, out: Path) -> tuple[str, Model]:
    return part, copy.deepcopy(start).to(device).fit_part(part, source, seed, out).to("cpu")

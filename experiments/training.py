"""`train`: one model from a whole dataset."""

import copy
import shutil
from pathlib import Path

from ..core.errors import AffordlabError
from ..datasets.fingerprints import fingerprint_of_all
from ..datasets.folder import MODEL
from ..datasets.sources import Source, fingerprints_of, open_source, settings_of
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
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import count_workers, run_jobs


@takes_fields_of(TrainJob)
def train(job: TrainJob) -> Model:
    """Train into the model folder `out`, or resume there. With `init`, start from that model's weights."""
    workers = count_workers(workers_on(job.device, job.workers))
    source = open_source(job.data)
    if len(source) < 2:
        raise AffordlabError("Training needs at least 2 episodes, one of them to choose the checkpoint.")
    if job.init is None:
        model = Model.untrained(source, job.learner, job.seed)
    else:
        model = warm_start(load_model(job.init), source, job.learner, job.seed)
    data = fingerprint_of_all(fingerprints_of(source), source.group)
    init = None if job.init is None else model_fingerprint(job.init)
    with RunFolder.of(job, MODEL, data=data, init=init) as folder:
        checkpoints = folder.path / "checkpoints"
        if not is_saved(folder.path):
            folder.describe()
            # The rollout networks take longest, so they go first.
            names = [name for name in reversed(list(model.networks)) if not restore_network(model, name, checkpoints)]
            arguments = [(model, name, source, job.seed, job.device, folder.path) for name in names]
            for name, trained in run_jobs(_train_network, arguments, workers, "Training networks"):
                save_network(trained, name, checkpoints)
            for name in names:
                restore_network(model, name, checkpoints)
            model.calibrate(source, job.seed)
            save_model(model, folder.path, folder.identity, arguments=folder.arguments, source=settings_of(job.data))
        shutil.rmtree(checkpoints, ignore_errors=True)
        return load_model(folder.path)


def _train_network(start: Model, name: str, source: Source, seed: int, device: Device, out: Path) -> tuple[str, Model]:
    return name, copy.deepcopy(start).to(device).fit_network(name, source, seed, out).to("cpu")

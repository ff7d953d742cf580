"""`train`: one model from a whole dataset."""

import copy
import shutil
from pathlib import Path

from ..core.arguments import checked
from ..core.errors import AffordlabError, require_seed
from ..datasets.fingerprints import fingerprint_of_all
from ..datasets.folder import MODEL, claim, describe
from ..datasets.sources import Data, Source, fingerprints_of, open_source, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import (
    is_saved,
    load_model,
    model_fingerprint,
    restore_network,
    save_model,
    save_network,
)
from ..learners.dynamics.transfer import continued
from .workers import count_workers, run_jobs


@checked
def train(
    data: Data,
    out: str | Path,
    learner: LearnerConfig = LearnerConfig(),
    init: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> Model:
    """Train into the model folder `out`, or resume there. With `init`, start from that model's weights."""
    require_seed(seed)
    out, workers = Path(out), count_workers(workers_on(device, workers))
    source = open_source(data)
    if len(source) < 2:
        raise AffordlabError("Training needs at least 2 episodes, one of them to choose the checkpoint.")
    if init is None:
        model = Model.untrained(source, learner, seed)
    else:
        model = continued(load_model(init), source, learner, seed)
    config = {
        "command": "train",
        "data": fingerprint_of_all(fingerprints_of(source), source.group),
        **learner.identity,
        "init": None if init is None else model_fingerprint(init),
        "seed": seed,
    }
    checkpoints = out / "checkpoints"
    with claim(out, MODEL, config):
        if not is_saved(out):
            describe(out, MODEL, config)
            # The rollout networks take longest, so they go first.
            names = [name for name in reversed(list(model.networks)) if not restore_network(model, name, checkpoints)]
            jobs = [(model, name, source, seed, device, out) for name in names]
            for name, trained in run_jobs(_train_network, jobs, workers, "Training networks"):
                save_network(trained, name, checkpoints)
            for name in names:
                restore_network(model, name, checkpoints)
            save_model(model.conclude(source, seed), out, config, source=settings_of(data))
        shutil.rmtree(checkpoints, ignore_errors=True)
        return load_model(out)


def _train_network(start: Model, name: str, source: Source, seed: int, device: Device, out: Path) -> tuple[str, Model]:
    return name, copy.deepcopy(start).to(device).fit_network(name, source, seed, out).to("cpu")

"""`train`: one model from a whole dataset."""

import copy
import shutil
from dataclasses import asdict
from pathlib import Path

from ..core.errors import require_seed
from ..datasets.fingerprints import fingerprint_of_all
from ..datasets.folder import MODEL, claim, describe
from ..datasets.push_dataset import PushDataset
from ..datasets.sources import Stream
from ..learners.config import Device
from ..learners.devices import choose_device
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


def train(
    data: str | Path | PushDataset,
    out: str | Path,
    learner: LearnerConfig = LearnerConfig(),
    init: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> Model:
    """Train into the model folder `out`, or resume there. With `init`, start from that model's weights."""
    require_seed(seed)
    choose_device(device)
    out, workers, dataset = Path(out), count_workers(workers), PushDataset(data)
    source = Stream(dataset)
    start = None if init is None else continued(load_model(init), source, learner, seed)
    config = {
        "command": "train",
        "data": fingerprint_of_all(source.fingerprints, source.group),
        **asdict(learner),
        "init": None if init is None else model_fingerprint(init),
        "seed": seed,
    }
    checkpoints = out / "checkpoints"
    with claim(out, MODEL, config):
        if not is_saved(out):
            describe(out, MODEL, config)
            model = start or Model.untrained(source, learner, seed)
            # The rollout networks take longest, so they go first.
            names = [name for name in reversed(list(model.networks)) if not restore_network(model, name, checkpoints)]
            jobs = [(model, name, source, seed, device, out) for name in names]
            for name, trained in run_jobs(_train_network, jobs, workers, "Training networks"):
                save_network(trained, name, checkpoints)
            for name in names:
                restore_network(model, name, checkpoints)
            save_model(model.conclude(source, seed), out, config, source=dataset.manifest["config"])
        shutil.rmtree(checkpoints, ignore_errors=True)
        return load_model(out)


def _train_network(start: Model, name: str, source: Stream, seed: int, device: Device, out: Path) -> tuple[str, Model]:
    return name, copy.deepcopy(start).to(device).fit_network(name, source, seed, out).to("cpu")

"""`train`: one model from a whole dataset."""

import copy
from dataclasses import asdict
from pathlib import Path

from ..core.errors import AffordlabError, require_seed
from ..datasets.fingerprints import fingerprint_of_all
from ..datasets.folder import MODEL, claim
from ..datasets.push_dataset import PushDataset
from ..datasets.sources import Stream
from ..learners.config import Device
from ..learners.devices import choose_device
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import is_saved, load_model, model_fingerprint, save_model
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
    """Train into the model folder `out`. With `init`, start from that model's weights and normalisation."""
    require_seed(seed)
    choose_device(device)
    out, workers, dataset = Path(out), count_workers(workers), PushDataset(data)
    source = Stream(dataset)
    start = None if init is None else _continued(init, learner)
    if start is not None:
        start.require_fit(next(source.chunks()))
    config = {
        "command": "train",
        "data": fingerprint_of_all(source.fingerprints, source.group),
        **asdict(learner),
        "init": None if init is None else model_fingerprint(init),
        "seed": seed,
    }
    with claim(out, MODEL, config):
        if not is_saved(out):
            start = start or Model.untrained(source, learner, seed)
            # The rollout networks take longest, so they go first.
            model, names = copy.deepcopy(start), reversed(list(start.networks))
            jobs = [(start, name, source, seed, device, out) for name in names]
            for name, trained in run_jobs(_train_network, jobs, workers, "Training networks"):
                model.adopt(trained, name)
            save_model(model.conclude(source, seed), out, config, source=dataset.manifest["config"])
        return load_model(out)


def _continued(init: str | Path, learner: LearnerConfig) -> Model:
    model = load_model(init)
    if (model.learner.network, model.learner.features) != (learner.network, learner.features):
        raise AffordlabError(
            f"{init} is another kind of model. To start from it, pass "
            f"--network {model.learner.network} --features {model.learner.features}."
        )
    model.learner = learner
    return model


def _train_network(start: Model, name: str, source: Stream, seed: int, device: Device, out: Path) -> tuple[str, Model]:
    return name, copy.deepcopy(start).to(device).fit_network(name, source, seed, out).to("cpu")

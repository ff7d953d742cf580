"""`crossval`: a model for each fold, scored on the episodes that it never saw."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import AffordlabError, require_range, require_seed
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, claim, describe
from ..datasets.folds import assign_folds
from ..datasets.push_dataset import PushDataset
from ..learners.config import Device
from ..learners.devices import choose_device
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model
from ..learners.dynamics.storage import is_saved, load_model, save_model
from .scoring import write_scores
from .workers import count_workers, run_jobs

DEFAULT_FOLDS = 10
MOST_FOLDS = 1000


def crossval(
    data: str | Path | PushDataset,
    out: str | Path,
    folds: int | None = None,
    learner: LearnerConfig = LearnerConfig(),
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> dict[str, Any]:
    """Cross-validate into the run folder `out`, or resume there, and return what `metrics.json` holds."""
    require_seed(seed)
    choose_device(device)
    out, workers, dataset = Path(out), count_workers(workers), PushDataset(data)
    episodes = dataset.load()
    groups = len(set(episodes.group))
    if groups < 2:
        raise AffordlabError(f"{dataset.path} has only 1 group, and a group stays in one fold. Bring more groups.")
    fallen = folds is None and groups < DEFAULT_FOLDS
    folds = min(DEFAULT_FOLDS, groups) if folds is None else folds
    require_range("--folds", folds, 2, MOST_FOLDS)
    fold_of = assign_folds(episodes.group, folds, seed)
    if len(episodes) - np.bincount(fold_of).max() < 2:
        raise AffordlabError(f"{dataset.path} has too few episodes: each fold needs 2 others to train on.")

    config = {"command": "crossval", "data": fingerprint(episodes), "folds": folds, **asdict(learner), "seed": seed}
    with claim(out, RUN, config):
        describe(out, RUN, config, source=dataset.manifest["config"])
        unfinished = [fold for fold in range(folds) if not is_saved(fold_folder(out, fold))]
        jobs = [(dataset, fold_of, fold, learner, seed, device) for fold in unfinished]
        for fold, model in run_jobs(_train_fold, jobs, workers, "Training folds"):
            save_model(model, fold_folder(out, fold), config | {"fold": fold}, source=dataset.manifest["config"])
        summary = (
            f"The {learner.network} network with {learner.features} features, on {len(episodes):,} episodes "
            f"in {groups:,} groups and {folds} folds, with seed {seed}."
        )
        if fallen:
            summary += f" With only {groups} groups, --folds fell from {DEFAULT_FOLDS} to {folds}."
        tests = [(load_model(fold_folder(out, fold), device), episodes[fold_of == fold]) for fold in range(folds)]
        title = f"Cross-validation on {dataset.path.resolve().name}"
        return write_scores(out, title, summary, tests, dataset.joint_speed_limits)


def fold_folder(run: Path, fold: int) -> Path:
    return run / "folds" / str(fold)


def _train_fold(
    dataset: PushDataset, fold_of: np.ndarray, fold: int, learner: LearnerConfig, seed: int, device: Device
) -> tuple[int, Model]:
    training = dataset.load()[fold_of != fold]
    own_seed = int(np.random.default_rng([seed, fold]).integers(2**32))
    return fold, Model.untrained(training, learner, own_seed).to(device).fit(training, own_seed).to("cpu")

"""`crossval`: a model for each fold, scored on the episodes that it never saw."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..analysis.fold_summary import summarise_folds
from ..analysis.scoring import FoldEvaluation
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.predictor import Predictor
from ..datasets.folder import RUN, Metrics
from ..datasets.folds import assign_folds, count_parted_repeats
from ..datasets.sources import identity_of, load_episodes, name_of, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model
from ..learners.dynamics.released.model import ReleasedModel
from ..learners.dynamics.storage import is_saved, load_model, model_fingerprint, save_model
from ..learners.dynamics.transfer import warm_start
from .configs.pushing import CrossvalJob
from .learners import facts_of_learner, identity_of_learner, learner_in_words
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import Pool, run_jobs, worker_pool

_SCORES = "scores.safetensors"  # in a fold's folder
DEFAULT_FOLDS = 10
_MOST_BY_CHANCE = 0.25


class _Folds(NamedTuple):
    episodes: Episodes
    fold_of: np.ndarray  # (N,)
    total: int

    def training(self, fold: int) -> Episodes:
        return self.episodes[self.fold_of != fold]

    def test(self, fold: int) -> Episodes:
        return self.episodes[self.fold_of == fold]


@takes_fields_of(CrossvalJob)
def crossval(job: CrossvalJob) -> Metrics:
    """Cross-validate into the run folder `out`, or resume there, and return what `metrics.json` holds.

    `learner` is the settings of our networks, or a Predictor of your own.
    """
    workers = workers_on(job.device, job.workers, job.scheduler)
    given = load_episodes(job.data)
    start = _starting_model(job, given)
    folds = _split(job, given if start is None else _unseen_by(start, given, job.init))
    run = RunFolder.of(
        job,
        RUN,
        data=identity_of(folds.episodes),
        folds=folds.total,
        learner=identity_of_learner(job.learner),
        init=None if job.init is None else model_fingerprint(job.init),
    )
    with worker_pool(workers, job.scheduler) as pool, run:
        evaluations = _evaluate_folds(job, start, folds, run, pool)
        tests = [folds.test(fold) for fold in range(folds.total)]
        metrics, sections = summarise_folds(run.path, _summary(job, evaluations, folds, len(given)), evaluations, tests)
        return run.finish(f"Cross-validation on {name_of(job.data)}", metrics, sections)


def fold_folder(run: Path, fold: int) -> Path:
    return run / "folds" / str(fold)


def _split(job: CrossvalJob, episodes: Episodes) -> _Folds:
    groups = len(set(episodes.group))
    if groups < 2:
        raise AffordlabError(
            f"The data ({name_of(job.data)}) has only 1 group, and a group stays in one fold. The repeats of a push "
            "are one group, unless you name others. Bring more groups."
        )
    count = job.folds or min(DEFAULT_FOLDS, groups)
    fold_of = assign_folds(episodes.group, count, job.seed)
    if len(episodes) - np.bincount(fold_of).max() < 2:
        raise AffordlabError(
            f"The data ({name_of(job.data)}) has too few episodes: each fold needs 2 others to train on."
        )
    return _Folds(episodes, fold_of, count)


def _starting_model(job: CrossvalJob, episodes: Episodes) -> Model | None:
    """What cannot run, or does not fit, is refused here, before anything is written."""
    if job.init is None:
        return None
    model = load_model(job.init)
    warm_start(model, episodes, job.learner, 0)
    return model


def _unseen_by(model: Model, episodes: Episodes, init: str | Path | None) -> Episodes:
    """In two dense logs, a few paths are alike by chance. A command never is."""
    seen = model.has_seen(episodes)
    if seen.mean() > (_MOST_BY_CHANCE if episodes.command is None else 0):
        raise AffordlabError(
            f"{init} was trained on {seen.sum():,} of these pushes, so no fold could test on them fairly. "
            "Start from a model of other pushes."
        )
    return episodes[~seen]


def _evaluate_folds(
    job: CrossvalJob, start: Model | None, folds: _Folds, run: RunFolder, pool: Pool
) -> list[FoldEvaluation]:
    """Each fold keeps its scores and, unless that is a user's own, its model."""
    facts = {"source": settings_of(job.data), **facts_of_learner(job.learner)}
    folders = [fold_folder(run.path, fold) for fold in range(folds.total)]
    keeps_models = isinstance(job.learner, LearnerConfig)
    stored = [load_model(folder) if is_saved(folder) else None for folder in folders]
    if None in stored and any(isinstance(model, ReleasedModel) for model in stored):
        raise AffordlabError(f"Version 0.1 began {run.path}, with other networks than today's. Choose another folder.")
    run.describe(**facts)

    arguments = []
    for fold, (folder, model) in enumerate(zip(folders, stored, strict=True)):
        if not (folder / _SCORES).is_file() or (keeps_models and model is None):
            arguments.append((folds, fold, job.learner, start, model, job.seed, job.device))
    for fold, new_model, evaluation in run_jobs(_evaluate_fold, arguments, pool, "Training folds"):
        if new_model is not None:
            save_model(new_model, folders[fold], run.identity | {"fold": fold}, source=facts["source"])
        evaluation.save(folders[fold] / _SCORES)
    evaluations = [FoldEvaluation.load(folder / _SCORES) for folder in folders]
    run.describe(**facts, architectures=[evaluation.architecture for evaluation in evaluations])
    return evaluations


def _evaluate_fold(
    folds: _Folds,
    fold: int,
    learner: LearnerConfig | Predictor,
    start: Model | None,
    stored: Model | None,
    seed: int,
    device: Device,
) -> tuple[int, Model | None, FoldEvaluation]:
    """Also returns the model, if that is to be saved."""
    if stored is not None:
        return fold, None, FoldEvaluation.of(stored.to(device), folds.test(fold))
    training = folds.training(fold)
    seed = int(np.random.default_rng([seed, fold]).integers(2**32))
    model = Model.untrained(training, learner, seed) if start is None else warm_start(start, training, learner, seed)
    evaluation = FoldEvaluation.of(model.to(device).fit(training, seed), folds.test(fold))
    return fold, model.to("cpu") if isinstance(learner, LearnerConfig) else None, evaluation


def _summary(job: CrossvalJob, evaluations: list[FoldEvaluation], folds: _Folds, given: int) -> str:
    episodes = folds.episodes
    groups = len(set(episodes.group))
    who = learner_in_words(job.learner) + ", fine-tuned" * (job.init is not None)
    sentences = [
        f"{who}, on {len(episodes):,} episodes in {groups:,} groups and {folds.total} folds, with seed {job.seed}."
    ]
    if job.folds is None and groups < DEFAULT_FOLDS:
        sentences.append(f"With only {groups} groups, --folds fell from {DEFAULT_FOLDS} to {folds.total}.")
    if len(episodes) < given:
        sentences.append(f"Left out are {given - len(episodes):,} episodes like those that --init was trained on.")
    if isinstance(job.learner, LearnerConfig):
        sentences += dict.fromkeys(f"It runs {fold.architecture}. {fold.inheritance}".strip() for fold in evaluations)
    if parted := count_parted_repeats(episodes, folds.fold_of):
        sentences.append(
            f"By the groups that you named, {parted:,} test episodes have a repeat of their push in training."
        )
    return " ".join(sentences)

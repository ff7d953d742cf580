"""`crossval`: a model for each fold, scored on the episodes that it never saw."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..analysis.scoring import FoldEvaluation, score_folds
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.predictor import Predictor
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, Identity, Metrics
from ..datasets.folds import assign_folds, count_parted_repeats
from ..datasets.sources import load_episodes, name_of, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.drives.versions import version_of_object
from ..learners.dynamics import own_predictors
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model, rollouts_for
from ..learners.dynamics.storage import is_saved, load_model, model_fingerprint, save_model
from ..learners.dynamics.transfer import warm_start
from .configs.pushing import CrossvalJob
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import Pool, run_jobs, worker_pool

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


class _Trained(NamedTuple):
    evaluations: list[FoldEvaluation]
    who: str  # the predictor, in words
    notes: list[str]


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
        data=fingerprint(folds.episodes),
        folds=folds.total,
        learner=_identity_of(job.learner),
        init=None if job.init is None else model_fingerprint(job.init),
    )
    with worker_pool(workers, job.scheduler) as pool, run:
        if isinstance(job.learner, LearnerConfig):
            trained = _train_networks(job, job.learner, start, folds, run, pool)
        else:
            trained = _fit_predictor(job, job.learner, folds, run, pool)
        metrics, sections = score_folds(run.path, _summary(job, trained, folds, len(given)), trained.evaluations)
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


def _identity_of(learner: LearnerConfig | Predictor) -> Identity:
    if isinstance(learner, LearnerConfig):
        return learner.identity
    return {"predictor": type(learner).__name__, "predictor_version": version_of_object(learner)}


def _starting_model(job: CrossvalJob, episodes: Episodes) -> Model | None:
    """What cannot run, or does not fit, is refused here, before anything is written."""
    if isinstance(job.learner, LearnerConfig):
        rollouts_for(episodes, job.learner)
    if job.init is None:
        return None
    if not isinstance(job.learner, LearnerConfig):
        raise AffordlabError("Only our own networks start from `init`.")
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


def _train_networks(
    job: CrossvalJob, learner: LearnerConfig, start: Model | None, folds: _Folds, run: RunFolder, pool: Pool
) -> _Trained:
    source = settings_of(job.data)
    run.describe(source=source)
    folders = [fold_folder(run.path, fold) for fold in range(folds.total)]
    unfinished = [fold for fold, folder in enumerate(folders) if not is_saved(folder)]
    arguments = [(folds, fold, learner, start, job.seed, job.device) for fold in unfinished]
    for fold, model in run_jobs(_train_fold, arguments, pool, "Training folds"):
        save_model(model, folders[fold], run.identity | {"fold": fold}, source=source)
    device = "cpu" if job.scheduler else job.device  # a cluster's GPUs say nothing of this machine's
    models = [load_model(folder, device) for folder in folders]
    run.describe(source=source, architectures=[model.architecture for model in models])
    return _Trained(
        evaluations=[FoldEvaluation.of(model, folds.test(fold)) for fold, model in enumerate(models)],
        who=f"The {learner.network} network with {learner.features} features{', fine-tuned' * (start is not None)}",
        notes=list(dict.fromkeys(f"It runs {model.architecture}. {model.inheritance}".strip() for model in models)),
    )


def _train_fold(
    folds: _Folds, fold: int, learner: LearnerConfig, start: Model | None, seed: int, device: Device
) -> tuple[int, Model]:
    training = folds.training(fold)
    seed = int(np.random.default_rng([seed, fold]).integers(2**32))
    model = Model.untrained(training, learner, seed) if start is None else warm_start(start, training, learner, seed)
    return fold, model.to(device).fit(training, seed).to("cpu")


def _fit_predictor(job: CrossvalJob, predictor: Predictor, folds: _Folds, run: RunFolder, pool: Pool) -> _Trained:
    settings = own_predictors.settings_of_predictor(predictor)
    run.describe(source=settings_of(job.data), predictor_settings=settings)
    folders = [fold_folder(run.path, fold) for fold in range(folds.total)]
    unfinished = [fold for fold, folder in enumerate(folders) if not own_predictors.has_predictions(folder)]
    arguments = [(folds, fold, predictor) for fold in unfinished]
    for fold, predictions in run_jobs(_predict_fold, arguments, pool, "Training folds"):
        own_predictors.save_predictions(predictions, folders[fold])
    evaluations = [
        FoldEvaluation.of_stored(folder, folds.training(fold), folds.test(fold)) for fold, folder in enumerate(folders)
    ]
    listed = ", ".join(f"{name}={value}" for name, value in settings.items())
    return _Trained(evaluations, who=type(predictor).__name__ + (f"({listed})" if listed else ""), notes=[])


def _predict_fold(folds: _Folds, fold: int, predictor: Predictor) -> tuple[int, dict[str, Episodes]]:
    return fold, own_predictors.predict_fold(predictor, folds.training(fold), folds.test(fold))


def _summary(job: CrossvalJob, trained: _Trained, folds: _Folds, given: int) -> str:
    episodes = folds.episodes
    groups = len(set(episodes.group))
    sentences = [
        f"{trained.who}, on {len(episodes):,} episodes in {groups:,} groups and {folds.total} folds, "
        f"with seed {job.seed}."
    ]
    if job.folds is None and groups < DEFAULT_FOLDS:
        sentences.append(f"With only {groups} groups, --folds fell from {DEFAULT_FOLDS} to {folds.total}.")
    if len(episodes) < given:
        sentences.append(f"Left out are {given - len(episodes):,} episodes like those that --init was trained on.")
    sentences += trained.notes
    if parted := count_parted_repeats(episodes, folds.fold_of):
        sentences.append(
            f"By the groups that you named, {parted:,} test episodes have a repeat of their push in training."
        )
    return " ".join(sentences)

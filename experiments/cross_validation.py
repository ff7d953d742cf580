"""`crossval`: a model for each fold, scored on the episodes that it never saw."""

from pathlib import Path

from ..analysis.fold_summary import summarise_folds
from ..analysis.predictions import PREDICTIONS
from ..analysis.scoring import FoldEvaluation, curves_of
from ..core.errors import AffordlabError
from ..datasets.folder import RUN, Metrics, read_description
from ..datasets.sources import identity_of, name_of, settings_of
from ..learners.devices import workers_on
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.history import write_history
from ..learners.dynamics.storage import is_saved, load_model, model_description, model_fingerprint
from .configs.pushing import CrossvalJob
from .folds.running import SCORES, is_finished, run_tasks
from .folds.splitting import Folds
from .folds.tasks import Setting, Task, require_trainable
from .learners import facts_of_learner, identity_of_learner, learner_in_words
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.watching import tensorboard_writer
from .runtime.workers import worker_pool


@takes_fields_of(CrossvalJob)
def crossval(job: CrossvalJob) -> Metrics:
    """Cross-validate into the run folder `out`, or resume or extend it, and return what `metrics.json` holds.

    `learner` is the settings of our networks, or a Predictor of your own.
    """
    workers = workers_on(job.device, job.workers, job.scheduler)
    if job.tensorboard:
        tensorboard_writer()
    start = None if job.init is None else load_model(job.init)
    folds = Folds.of(job.data, job.folds, job.seed, start, job.init, must_travel=job.scheduler is not None)
    setting = Setting.of(job.learner)
    require_trainable([setting], folds, start)
    run = RunFolder.of(
        job,
        RUN,
        data=identity_of(folds.source),
        folds=folds.total,
        learner=identity_of_learner(job.learner),
        init=None if job.init is None else model_fingerprint(job.init),
    )
    with worker_pool(workers, job.scheduler) as pool, run:
        # Asking for fewer seeds than the folder holds drops none.
        seed_count = max(job.seeds, read_description(run.path, RUN).get("seeds", 1) if run.is_begun else 1)
        folders = {
            job.seed + repeat: [fold_folder(run.path, fold, repeat) for fold in range(folds.total)]
            for repeat in range(seed_count)
        }
        keeps_models = isinstance(job.learner, LearnerConfig)
        tasks = [
            Task(setting, seed, stack, [own[fold] for fold in stack], keeps_models, keeps_predictions=seed == job.seed)
            for seed, own in folders.items()
            for stack in setting.stacks(folds, job.device)
        ]
        _score_released_models(tasks, folds, run.path)
        facts = {"source": settings_of(job.data), "seeds": seed_count, **facts_of_learner(job.learner)}
        run.describe(**facts)
        for _, error in run_tasks(tasks, folds, start, job.device, run, pool, job.tensorboard, facts["source"]):
            raise error

        evaluations = {seed: [FoldEvaluation.load(each / SCORES) for each in own] for seed, own in folders.items()}
        first = evaluations[job.seed]
        run.describe(
            **facts, architectures=[fold.architecture for fold in first], schedules=[fold.schedules for fold in first]
        )
        write_history(run.path, curves_of(evaluations))
        summary = _summary(job, first, folds, seed_count)
        predictions = [folder / PREDICTIONS for folder in folders[job.seed]]
        metrics, sections = summarise_folds(run.path, summary, folds.source, folds.fold_of, evaluations, predictions)
        return run.finish(f"Cross-validation on {name_of(job.data)}", metrics, sections)


def fold_folder(run: Path, fold: int, repeat: int = 0) -> Path:
    """`repeat` counts the seeds, from 0."""
    return (run / "repeats" / str(repeat) if repeat else run) / "folds" / str(fold)


def _score_released_models(tasks: list[Task], folds: Folds, run: Path) -> None:
    """Version 0.1 kept each fold's model, and no scores. Its networks are not to be mixed with today's."""
    places = [(task, *place) for task in tasks for place in zip(task.stack, task.folders, strict=True)]
    is_released = [is_saved(folder) and model_description(folder)["format_version"] == 1 for *_, folder in places]
    if any(is_released) and not all(is_released):
        raise AffordlabError(f"Version 0.1 began {run}, with other networks than today's. Choose another folder.")
    for task, fold, folder in places if any(is_released) else []:
        if not is_finished(task, folder):
            FoldEvaluation.of(load_model(folder), folds.test(fold), fold, folder / PREDICTIONS).save(folder / SCORES)


def _summary(job: CrossvalJob, evaluations: list[FoldEvaluation], folds: Folds, seed_count: int) -> str:
    data, remarks = folds.in_words(were_asked_for=job.folds is not None)
    who = learner_in_words(job.learner) + ", fine-tuned" * (job.init is not None)
    seeds = (
        f"seed {job.seed}" if seed_count == 1 else f"seeds {job.seed} to {job.seed + seed_count - 1} on the same folds"
    )
    sentences = [f"{who}, on {data}, with {seeds}.", *remarks]
    if isinstance(job.learner, LearnerConfig):
        if job.learner.train_size is not None:
            sentences.append(f"Each fold trains on {job.learner.train_size:,} episodes.")
        if job.learner.context:
            sentences.append("A test episode's context is the earlier ones of its object in its own fold.")
        sentences += dict.fromkeys(fold.description for fold in evaluations)
    return " ".join(sentences)

"""`evaluate`: a trained model on another dataset."""

from pathlib import Path

import numpy as np

from ..analysis.fold_summary import summarise_folds
from ..analysis.predictions import PREDICTIONS
from ..analysis.scoring import FoldEvaluation, modes_of, sample_of
from ..core.episodes import Episodes
from ..datasets.folder import RUN, Metrics
from ..datasets.sources import Source, identity_of, name_of, open_source, settings_of
from ..learners.devices import workers_on
from ..learners.dynamics.context import shown_and_scored
from ..learners.dynamics.model import Model
from ..learners.dynamics.signature import in_words
from ..learners.dynamics.storage import load_model, model_fingerprint
from .configs.pushing import EvaluateJob
from .learners import learner_in_words
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import count_workers, run_jobs

_PART = 4000  # episodes, which one worker scores


@takes_fields_of(EvaluateJob)
def evaluate(job: EvaluateJob) -> Metrics:
    """Score the model in the folder `model` into the run folder `out`, and return what `metrics.json` holds.

    Pushes and groups that the model was trained on are left out, unless there are no others.
    """
    workers = count_workers(workers_on(job.device, job.workers))
    model = load_model(job.model, job.device)
    source = open_source(job.data)
    some = sample_of(source)
    model.require_fit(some)
    seen = model.memory.has_seen(source)
    tested = source if seen.all() else source[~seen]
    model.opening_of(some)  # refuses an oracle where the physics is unknown
    if job.context:
        is_shown, is_scored = shown_and_scored(tested, job.context)
        model = model.remembering_all(tested[is_shown]) if model.context else model
        tested = tested[is_scored]
    summary = _summary(model, some, seen, tested, job.context)
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), data=identity_of(source)) as run:
        run.describe(source=settings_of(job.data), architecture=model.architecture)
        part_of = np.arange(len(tested)) // _PART
        files = [run.path / f".{part}-{PREDICTIONS}" for part in range(part_of[-1] + 1)]
        modes = modes_of(model, some)
        parts = [(part, model, tested[part_of == part], file, modes) for part, file in enumerate(files)]
        scored = dict(run_jobs(_score, parts, workers, "Evaluating" if len(parts) > 1 else None))
        evaluations = {0: [FoldEvaluation.concatenate([scored[part] for part in range(len(parts))])]}
        metrics, sections = summarise_folds(run.path, summary, tested, np.zeros(len(tested), int), evaluations, files)
        for file in files:
            file.unlink()
        return run.finish(f"{Path(job.model).resolve().name} on {name_of(job.data)}", metrics, sections)


def _score(part: int, model: Model, test: Source, predictions: Path, modes: list[str]) -> tuple[int, FoldEvaluation]:
    return part, FoldEvaluation.of(model, test, predictions=predictions, modes=modes)


def _summary(model: Model, some: Episodes, seen: np.ndarray, tested: Source, context: int | None) -> str:
    summary = f"{learner_in_words(model.learner)}, "
    if seen.all():
        summary += f"on {len(tested):,} episodes whose pushes or groups it was trained on: these are training errors."
    else:
        summary += f"on {len(tested):,} episodes that it never saw."
        if seen.any():
            summary += f" Left out are {seen.sum():,} whose pushes or groups it was trained on."
    summary += _context_in_words(model, context)
    if model.network is not None:
        summary += f" It runs {model.architecture}."
    if model.dynamics.predicts_next and (misfit := model.misfit(some, "next")):
        summary += f" Its next frames are not scored, since they need data like its own ({in_words(misfit)})."
    if model.origin and some.origin and not model.origin.has_arm_of(some.origin):
        summary += f" It learned with the arm {model.origin.arm}, and is tested with {some.origin.arm}."
    return summary


def _context_in_words(model: Model, context: int | None) -> str:
    if not context:
        return " It was shown no earlier pushes; --context does that." * bool(model.context)
    first = "The first episode of each object is" if context == 1 else f"The first {context} of each object are"
    if not model.context:
        return f" {first} left out. It has no memory to read those with."
    return f" {first} shown to it, and not scored." + f" It reads {model.context}." * (model.context < context)

"""`evaluate`: a trained model on another dataset."""

from pathlib import Path

import numpy as np

from ..analysis.fold_summary import summarise_folds
from ..analysis.predictions import PREDICTIONS
from ..analysis.scoring import FoldEvaluation, sample_of
from ..datasets.folder import RUN, Metrics
from ..datasets.sources import Source, identity_of, name_of, open_source, settings_of
from ..learners.dynamics.model import Model
from ..learners.dynamics.signature import in_words
from ..learners.dynamics.storage import load_model, model_fingerprint
from .configs.pushing import EvaluateJob
from .learners import learner_in_words
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder


@takes_fields_of(EvaluateJob)
def evaluate(job: EvaluateJob) -> Metrics:
    """Score the model in the folder `model` into the run folder `out`, and return what `metrics.json` holds.

    Pushes and groups that the model was trained on are left out, unless there are no others.
    """
    model = load_model(job.model, job.device)
    source = open_source(job.data)
    model.require_fit(sample_of(source))
    seen = model.memory.has_seen(source)
    tested = source if seen.all() else source[~seen]
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), data=identity_of(source)) as run:
        run.describe(source=settings_of(job.data), architecture=model.architecture)
        unsorted = run.path / f".{PREDICTIONS}"
        evaluations = {0: [FoldEvaluation.of(model, tested, predictions=unsorted)]}
        summary = _summary(model, tested, seen)
        metrics, sections = summarise_folds(
            run.path, summary, tested, np.zeros(len(tested), int), evaluations, [unsorted]
        )
        unsorted.unlink()
        return run.finish(f"{Path(job.model).resolve().name} on {name_of(job.data)}", metrics, sections)


def _summary(model: Model, tested: Source, seen: np.ndarray) -> str:
    summary = f"{learner_in_words(model.learner)}, "
    if seen.all():
        summary += f"on {len(tested):,} episodes whose pushes or groups it was trained on: these are training errors."
    else:
        summary += f"on {len(tested):,} episodes that it never saw."
        if seen.any():
            summary += f" Left out are {seen.sum():,} whose pushes or groups it was trained on."
    if model.network is not None:
        summary += f" It runs {model.architecture}."
    if model.dynamics.predicts_next and (misfit := model.misfit(sample_of(tested), "next")):
        summary += f" Its next frames are not scored, since they need data like its own ({in_words(misfit)})."
    if model.origin and tested.origin and not model.origin.has_arm_of(tested.origin):
        summary += f" It learned with the arm {model.origin.arm}, and is tested with {tested.origin.arm}."
    return summary

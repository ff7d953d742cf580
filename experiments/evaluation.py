"""`evaluate`: a trained model on another dataset."""

from pathlib import Path

import numpy as np

from ..analysis.fold_summary import summarise_folds
from ..analysis.scoring import FoldEvaluation
from ..core.episodes import Episodes
from ..datasets.folder import RUN, Metrics
from ..datasets.sources import identity_of, load_episodes, name_of, settings_of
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
    episodes = load_episodes(job.data)
    model.require_fit(episodes)
    seen = model.has_seen(episodes)
    tested = episodes if seen.all() else episodes[~seen]
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), data=identity_of(episodes)) as run:
        run.describe(source=settings_of(job.data), architecture=model.architecture)
        evaluation = FoldEvaluation.of(model, tested)
        metrics, sections = summarise_folds(run.path, _summary(model, tested, seen), [evaluation], [tested])
        return run.finish(f"{Path(job.model).resolve().name} on {name_of(job.data)}", metrics, sections)


def _summary(model: Model, tested: Episodes, seen: np.ndarray) -> str:
    summary = f"{learner_in_words(model.learner)}, "
    if seen.all():
        summary += f"on {len(tested):,} episodes whose pushes or groups it was trained on: these are training errors."
    else:
        summary += f"on {len(tested):,} episodes that it never saw."
        if seen.any():
            summary += f" Left out are {seen.sum():,} whose pushes or groups it was trained on."
    if model.network is not None:
        summary += f" It runs {model.architecture}."
    if model.dynamics.predicts_next and (misfit := model.misfit(tested, "next")):
        summary += f" Its next frames are not scored, since they need data like its own ({in_words(misfit)})."
    if model.origin and tested.origin and not model.origin.has_arm_of(tested.origin):
        summary += f" It learned with the arm {model.origin.arm}, and is tested with {tested.origin.arm}."
    return summary

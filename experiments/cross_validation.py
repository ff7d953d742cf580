"""`crossval`: a model for each fold, scored on the episodes that it never saw."""

from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arguments import checked
from ..core.episodes import Episodes
from ..core.errors import AffordlabError, require_range, require_seed
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, claim, describe
from ..datasets.folds import assign_folds
from ..datasets.repeats import Pushes, first_of_each
from ..datasets.sources import Data, load_episodes, name_of, settings_of
from ..learners.config import Device
from ..learners.devices import workers_on
from ..learners.drives.versions import version_of_object
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.model import Model, rollouts_for
from ..learners.dynamics.storage import is_saved, load_model, model_fingerprint, save_model
from ..learners.dynamics.transfer import continued
from .own_predictors import Predictor, foresee, is_foreseen, save_foreseen, settings_of_predictor, stored_contestant
from .scoring import Contestant, write_scores
from .workers import hiring, run_jobs

DEFAULT_FOLDS = 10
MOST_FOLDS = 1000
_MOST_BY_CHANCE = 0.25


@checked
def crossval(
    data: Data,
    out: str | Path,
    folds: int | None = None,
    learner: LearnerConfig | Predictor = LearnerConfig(),
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
    scheduler: str | None = None,
    init: str | Path | None = None,
) -> dict[str, Any]:
    """Cross-validate into the run folder `out`, or resume there, and return what `metrics.json` holds."""
    require_seed(seed)
    workers = workers_on(device, workers, scheduler)
    out = Path(out)
    episodes = load_episodes(data)
    start = _starting_model(init, learner, episodes)
    given = len(episodes)
    episodes = episodes if start is None else _unseen_by(start, episodes, init)
    groups = len(set(episodes.group))
    if groups < 2:
        raise AffordlabError(
            f"The data ({name_of(data)}) has only 1 group, and a group stays in one fold. The repeats of a push are "
            "one group, unless you name others. Bring more groups."
        )
    fallen = folds is None and groups < DEFAULT_FOLDS
    folds = min(DEFAULT_FOLDS, groups) if folds is None else folds
    require_range("--folds", folds, 2, MOST_FOLDS)
    fold_of = assign_folds(episodes.group, folds, seed)
    if len(episodes) - np.bincount(fold_of).max() < 2:
        raise AffordlabError(f"The data ({name_of(data)}) has too few episodes: each fold needs 2 others to train on.")

    config = {"command": "crossval", "data": fingerprint(episodes), "folds": folds, **_settings(learner)}
    config |= {"init": None if init is None else model_fingerprint(init), "seed": seed}
    with hiring(workers, scheduler) as hired, claim(out, RUN, config):
        facts = {"source": settings_of(data)}
        if not isinstance(learner, LearnerConfig):
            facts["predictor_settings"] = settings_of_predictor(learner)
        describe(out, RUN, config, **facts)
        is_done = is_saved if isinstance(learner, LearnerConfig) else is_foreseen
        unfinished = [fold for fold in range(folds) if not is_done(fold_folder(out, fold))]
        if isinstance(learner, LearnerConfig):
            jobs = [(episodes, fold_of, fold, learner, start, seed, device) for fold in unfinished]
            for fold, model in run_jobs(_train_fold, jobs, hired, "Training folds"):
                save_model(model, fold_folder(out, fold), config | {"fold": fold}, **facts)
            # A cluster's GPUs say nothing of this machine's.
            models = [load_model(fold_folder(out, n), "cpu" if scheduler else device) for n in range(folds)]
            tests = [Contestant.of(model, episodes[fold_of == n]) for n, model in enumerate(models)]
            describe(out, RUN, config, **facts, architectures=[model.architecture for model in models])
            notes = dict.fromkeys(f"It runs {model.architecture}. {model.inheritance}".strip() for model in models)
            who = f"The {learner.network} network with {learner.features} features{', fine-tuned' * (init is not None)}"
        else:
            jobs = [(episodes, fold_of, fold, learner) for fold in unfinished]
            for fold, foreseen in run_jobs(_try_fold, jobs, hired, "Training folds"):
                save_foreseen(foreseen, fold_folder(out, fold))
            splits = ((fold_folder(out, n), episodes[fold_of != n], episodes[fold_of == n]) for n in range(folds))
            tests, notes = list(starmap(stored_contestant, splits)), {}
            listed = ", ".join(f"{name}={value}" for name, value in facts["predictor_settings"].items())
            who = type(learner).__name__ + (f"({listed})" if listed else "")
        summary = f"{who}, on {len(episodes):,} episodes in {groups:,} groups and {folds} folds, with seed {seed}."
        if fallen:
            summary += f" With only {groups} groups, --folds fell from {DEFAULT_FOLDS} to {folds}."
        if len(episodes) < given:
            summary += f" Left out are {given - len(episodes):,} episodes like those that --init was trained on."
        summary = " ".join([summary, *notes, *_notes_on_repeats(episodes, fold_of)])
        return write_scores(out, f"Cross-validation on {name_of(data)}", summary, tests)


def fold_folder(run: Path, fold: int) -> Path:
    return run / "folds" / str(fold)


def _notes_on_repeats(episodes: Episodes, fold_of: np.ndarray) -> list[str]:
    """Only groups that a user has named can part the repeats of a push."""
    push_of = first_of_each(Pushes.of(episodes))
    parted = np.isin(push_of, push_of[fold_of != fold_of[push_of]]).sum()
    if not parted:
        return []
    return [f"By the groups that you named, {parted:,} test episodes have a repeat of their push in training."]


def _settings(learner: LearnerConfig | Predictor) -> dict[str, Any]:
    if isinstance(learner, LearnerConfig):
        return learner.identity
    return {"predictor": type(learner).__name__, "predictor_version": version_of_object(learner)}


def _starting_model(init: str | Path | None, learner: LearnerConfig | Predictor, episodes: Episodes) -> Model | None:
    if isinstance(learner, LearnerConfig):
        rollouts_for(episodes, learner)  # refuses a kind that cannot run, before anything is written
    if init is None:
        return None
    if not isinstance(learner, LearnerConfig):
        raise AffordlabError("Only our own networks start from `init`.")
    model = load_model(init)
    continued(model, episodes, learner, 0)  # refuses what does not fit, before anything is written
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


def _train_fold(
    episodes: Episodes,
    fold_of: np.ndarray,
    fold: int,
    learner: LearnerConfig,
    init: Model | None,
    seed: int,
    device: Device,
) -> tuple[int, Model]:
    training, seed = episodes[fold_of != fold], int(np.random.default_rng([seed, fold]).integers(2**32))
    model = Model.untrained(training, learner, seed) if init is None else continued(init, training, learner, seed)
    return fold, model.to(device).fit(training, seed).to("cpu")


def _try_fold(episodes: Episodes, fold_of: np.ndarray, fold: int, own: Predictor) -> tuple[int, dict[str, Episodes]]:
    return fold, foresee(own, episodes[fold_of != fold], episodes[fold_of == fold])

"""A job's learner, which is the settings of one of our models or a user's own predictor."""

from typing import Any

from ..core.predictor import Predictor
from ..datasets.folder import Identity
from ..learners.drives.versions import version_of_object
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.own_predictor import predictor_in_words, settings_of_predictor


def identity_of_learner(learner: LearnerConfig | Predictor) -> Identity:
    """What keeps its results apart from any other's."""
    if isinstance(learner, LearnerConfig):
        return learner.identity
    return {"predictor": type(learner).__name__, "predictor_version": version_of_object(learner)}


def facts_of_learner(learner: LearnerConfig | Predictor) -> dict[str, Any]:
    """For a run's config.json."""
    return {} if isinstance(learner, LearnerConfig) else {"predictor_settings": settings_of_predictor(learner)}


def learner_in_words(learner: LearnerConfig | Predictor) -> str:
    """To begin a sentence with."""
    if not isinstance(learner, LearnerConfig):
        return predictor_in_words(learner)
    if learner.network in ("default", "paper"):
        return f"The {learner.network} network with {learner.features} features"
    return f"The trivial predictor {learner.network}"

"""From a learner, as flags or a user give it, to its normalisation and its Dynamics."""

from collections.abc import Sequence

from ...core.episodes import Episodes
from ...core.predictor import Predictor
from ...datasets.features import FeatureSet, Normaliser, control_features, frame_features
from ...datasets.sources import Source
from .config import LearnerConfig
from .context import objects_of
from .dynamics import Dynamics
from .familiarity import measure_range
from .geometric.belief import true_evidence
from .geometric.dynamics import GeometricDynamics
from .geometric.scales import measure_scales
from .next_frame import NextFramePredictor
from .normalisation import Normalisation
from .own_predictor import OwnDynamics
from .paper import PaperDynamics
from .sizes import ensemble_for, near_for, rollout_steps_for
from .trivial import TrivialDynamics


def features_of(learner: LearnerConfig | Predictor) -> FeatureSet:
    """Those of a frame that it predicts. A user's predictor gives the pose alone."""
    return learner.features if isinstance(learner, LearnerConfig) else "object"


def require_suitable(source: Source, learners: Sequence[LearnerConfig | Predictor]) -> None:
    """Refuse data that has no context for a memory, or no physics for an oracle."""
    ours = [learner for learner in learners if isinstance(learner, LearnerConfig)]
    if any(learner.context for learner in ours):
        objects_of(source)
    if any(learner.oracle for learner in ours):
        for chunk in source.chunks():
            true_evidence(chunk)


def measure_normalisation(episodes: Episodes, count: int, learner: LearnerConfig | Predictor) -> Normalisation:
    """For `count` training episodes, of which `episodes` are a sample."""
    frames = Normaliser.fit(frame_features(episodes, features_of(learner)))
    normalisation = Normalisation(frames=frames.to_json(), familiar=measure_range(episodes))
    match learner:
        case LearnerConfig(network="paper"):
            normalisation["controls"] = Normaliser.fit(control_features(episodes)).to_json()
        case LearnerConfig(network="default"):
            size = ensemble_for(learner, count)
            has_next = not episodes.are_endpoints
            normalisation["next"] = NextFramePredictor.measure(episodes, learner.features, size) if has_next else None
            normalisation["scales"] = measure_scales(
                episodes, rollout_steps_for(learner, count), near_for(size["hidden"]), has_memory=bool(learner.context)
            )
            normalisation["ensemble"] = size
    return normalisation


def new_dynamics(learner: LearnerConfig | Predictor, normalisation: Normalisation) -> Dynamics:
    """Untrained."""
    match learner:
        case LearnerConfig(network="default"):
            return GeometricDynamics(learner, normalisation)
        case LearnerConfig(network="paper"):
            return PaperDynamics(learner, normalisation)
        case LearnerConfig():
            return TrivialDynamics(learner.network, learner.features)
    return OwnDynamics(learner)

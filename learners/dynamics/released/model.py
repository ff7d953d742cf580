"""A stored model of version 0.1, with its own networks, uncertainty and sense of what is familiar."""

from typing import Any, NoReturn, cast

import numpy as np

from ....core.episodes import Episodes
from ....core.errors import AffordlabError
from ....core.pose import unrotate
from ..dynamics import Dynamics, NextFrames, Rollouts
from ..familiarity import has_shape, is_in_range, resting_traits
from ..model import Model
from ..motion import Body, push_axes
from ..next_frame import NextFramePredictor
from .certainty import probability_of, radius_of
from .direct import DirectPredictor
from .feedback import FeedbackPredictor
from .rollout import EnsembleRollouts, MemberPrediction
from .uncertainty_features import UncertaintyFeatures

_LOG_FLOOR = 0.01  # metres or seconds, added before a logarithm is taken


class ReleasedModel(Model):
    """It predicts as it always did. To learn more, it is the `init` of a new one."""

    def _new_dynamics(self) -> Dynamics:
        return super()._new_dynamics() if self.network == "paper" else _ReleasedDynamics(self)

    def _refuse_to_learn(self, *_: Any, **__: Any) -> NoReturn:
        raise AffordlabError("A model of version 0.1 learns no more. Give its folder as the init of train.")

    prepare = calibrate = partial_fit = _refuse_to_learn

    def _calibrated(self, rollouts: Rollouts, predicted: Episodes) -> tuple[np.ndarray, np.ndarray | None]:
        members = rollouts.members if isinstance(rollouts, EnsembleRollouts) else [_as_only_member(predicted)]
        features = UncertaintyFeatures.of(predicted, members)
        calibration: Any = self.calibration
        return radius_of(features, calibration), probability_of(features, calibration)

    def is_familiar_by_frame(self, opening: Episodes) -> np.ndarray:
        known = self.normalisation["familiar"]
        traits = np.column_stack([_push_traits(opening), resting_traits(opening)])
        is_within = is_in_range(traits, known["lowest"], known["highest"]) & has_shape(opening, self.only_shape)
        return np.repeat(is_within[:, None], opening.frames, axis=1)


class _ReleasedDynamics(Dynamics):
    def __init__(self, model: Model) -> None:
        normalisation = cast(dict[str, Any], model.normalisation)
        direct = normalisation["rollout"]
        self._rollouts = FeedbackPredictor() if direct is None else DirectPredictor(direct)
        self._next_frames = NextFramePredictor(normalisation["next"], model.features)
        self.architecture = self._rollouts.architecture
        self.networks = {"next": self._next_frames.network, **self._rollouts.networks}

    @property
    def predicts_next(self) -> bool:
        return True

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> NoReturn:
        raise TypeError("ReleasedModel refuses to learn")

    def roll_out(self, opening: Episodes) -> Rollouts:
        return EnsembleRollouts(self._rollouts, opening)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        return self._next_frames.predict_next(episodes)


def _as_only_member(predicted: Episodes) -> MemberPrediction:
    """The paper's network is an ensemble of one."""
    return MemberPrediction(
        motion=Body.of(predicted.shapes).motion(predicted.pose[:, :1], predicted.pose, push_axes(predicted)),
        predicted_error=np.zeros(predicted.time.shape),
        hidden=np.empty(0),
        step_of_frame=np.tile(np.arange(predicted.frames) - 1, (len(predicted), 1)),
        clearance=np.zeros(len(predicted)),
    )


def _push_traits(episodes: Episodes) -> np.ndarray:
    """(N, 5): where the pusher starts, in the object's radius, and the logarithms of its way and its time."""
    body = Body.of(episodes.shapes)
    to_pusher = episodes.pusher_path()[:, :1] - body.centre_at(episodes.pose[:, :1])
    x, y, z = (unrotate(push_axes(episodes)[:, :1], to_pusher)[:, 0] / body.radius[:, 0]).T
    travel = episodes.pusher_travel()[:, -1]
    duration = episodes.time[:, -1] if episodes.command is None else episodes.command[:, 5]
    return np.column_stack([x, np.abs(y), z, np.log(travel + _LOG_FLOOR), np.log(duration + _LOG_FLOOR)])

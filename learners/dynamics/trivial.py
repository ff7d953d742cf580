"""The trivial predictors as world models."""

import numpy as np

from ...core.episodes import Episodes
from ...datasets.features import FeatureSet, joint_features
from .baselines import BASELINES
from .dynamics import Dynamics, NextFrames, Rollouts

_NEXT_FRAME_OF = {"no_motion": "copy_last_frame", "rigid_with_pusher": "constant_velocity"}


class TrivialDynamics(Dynamics):
    """It learns nothing, but its radius is calibrated like any other."""

    takes_any_path = True

    def __init__(self, name: str, features: FeatureSet) -> None:
        self.architecture = f"the trivial predictors {name} and {_NEXT_FRAME_OF[name]}".replace("_", " ")
        self.networks = {}
        self._name = name
        self._features: FeatureSet = features

    @property
    def predicts_next(self) -> bool:
        return True

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        pass

    def roll_out(self, opening: Episodes) -> Rollouts:
        return Rollouts(opening, BASELINES["rollout"][self._name](opening).pose)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        predicted = BASELINES["next"][_NEXT_FRAME_OF[self._name]](episodes)
        return NextFrames(predicted.pose, joint_features(predicted, self._features))

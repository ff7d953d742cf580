"""The seam between a Model and whatever predicts for it: our network, the paper's, a trivial predictor or a user's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from .motion import Body, push_axes
from .schedule import Schedule
from .training import Trainee, TrainingData


class NextFrames(NamedTuple):
    """Each frame as predicted from the true ones before it. Frame 0 is given."""

    pose: np.ndarray  # (N, F, 7)
    joints: np.ndarray  # (N, F, J), positions and then velocities


class Rollouts:
    """What is predicted of N pushes of F frames. This base is for a predictor that gives only the poses."""

    def __init__(self, opening: Episodes, pose: np.ndarray) -> None:
        self.opening = opening
        self.pose = pose  # (N, F, 7)
        self.may_move = np.ones(len(opening), dtype=bool)  # false where every future is that nothing happens

    def futures(self, count: int, frames: np.ndarray, rng: np.random.Generator | None) -> np.ndarray | None:
        """Poses (pushes that may move, count, K, 7) at some `frames` (K,). None if it has no distribution.

        With an `rng` they are independent draws. Without, they are a fixed set that stands for the distribution.
        """
        return None

    def member_poses(self, frames: np.ndarray) -> np.ndarray:
        """(members, N, K, 7), as each member of an ensemble predicts them at some `frames` (K,)."""
        return self.pose[None, :, frames]

    def states(self, frames: np.ndarray) -> np.ndarray:
        """(views, N, K, D), by which it tells pushes apart at some `frames` (K,). Zero is that nothing has happened."""
        motion = Body.of(self.opening.shapes).motion(self.pose[:, :1], self.pose, push_axes(self.opening))
        return motion[None, :, frames]


class Dynamics(ABC):
    """It is shown the openings of the pushes that it predicts, and never more."""

    architecture: str  # in words
    networks: dict[str, nn.Module]  # whose weights are stored
    is_calibrated = True  # whether a tenth of the training data is held out, for its radius
    takes_any_path = False  # or else only the kind of pusher, the frames and the rate that it was trained on

    @property
    def parts(self) -> list[str]:
        """The names of what trains independently, so that workers can each take one. The slowest come first."""
        return list(self.networks)

    @property
    @abstractmethod
    def predicts_next(self) -> bool: ...

    def schedules(self, episodes: int) -> dict[str, Schedule]:
        """For so many training episodes, that of each kind of network."""
        return {}

    def prepare(self, parts: Sequence[str], data: TrainingData) -> dict[str, Trainee]:
        """Some of its `parts`, ready to train. What does not learn by gradients learns here."""
        return {}

    @abstractmethod
    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        """Add the episodes to those of earlier calls, and train its rollouts on them all for so many steps."""

    @abstractmethod
    def roll_out(self, opening: Episodes) -> Rollouts: ...

    @abstractmethod
    def predict_next(self, episodes: Episodes) -> NextFrames: ...

"""What a drive is, and all that it may know."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ...core.command import FRAMES


class Forecast(NamedTuple):
    """What the learner expects of N commands.

    A motion is six lengths in metres: the object's shift, and its rotation vector times its radius, with x
    along the push. The distance between two motions is about the mean distance between the corners.
    """

    opinions: np.ndarray  # (opinions, N, 6): the final motion, by each member of the ensemble
    embedding: np.ndarray  # (images, N, D): the last hidden layers, for the push and its mirror image

    @property
    def motion(self) -> np.ndarray:
        """The prediction: (N, 6)."""
        return np.median(self.opinions, axis=0)

    @property
    def disagreement(self) -> np.ndarray:
        """The mean distance of the opinions from the prediction: (N,)."""
        return np.linalg.norm(self.opinions - self.motion, axis=-1).mean(axis=0)


Forecaster = Callable[[np.ndarray], Forecast]


@dataclass(frozen=True, eq=False)
class History:
    """The N pushes so far, oldest first. Errors are those of the learner before it trained on the push."""

    commands: np.ndarray  # (N, 6), the fields of Command
    motion: np.ndarray  # (N, frames, 6), from the first frame
    error: np.ndarray  # (N,), of the predicted final motion
    unexplained: np.ndarray  # (N,), the mean error over the frames of whichever opinion came nearest
    disagreement: np.ndarray  # (N,)
    reward: np.ndarray  # (N,), from −1 to 1; 0 unless the drive asks for rewards

    def __post_init__(self) -> None:
        for field in fields(self):
            getattr(self, field.name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.commands)

    def __add__(self, later: "History") -> "History":
        return History(*(np.concatenate([getattr(self, f.name), getattr(later, f.name)]) for f in fields(self)))

    @staticmethod
    def empty() -> "History":
        return History(np.empty((0, 6)), np.empty((0, FRAMES, 6)), *np.empty((4, 0)))


class Drive(ABC):
    asks_for_rewards = False

    @abstractmethod
    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray | Sequence[int]:
        """The indices of up to `count` of the candidates (C, 6). With fewer, it is asked again after those."""

    def describe(self, history: History) -> dict[str, Any]:
        """Called once at the end: anything worth keeping of its state, as JSON."""
        return {}

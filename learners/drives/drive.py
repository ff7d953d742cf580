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

    opinions: np.ndarray  # (members, N, 6): the final motion, by each member of the ensemble
    embedding: np.ndarray  # (images, N, D): the last hidden layers, for the push and its mirror image

    @property
    def motion(self) -> np.ndarray:
        """The predicted final motion (N, 6): the median of the members'."""
        return np.median(self.opinions, axis=0)

    @property
    def disagreement(self) -> np.ndarray:
        """The ensemble's uncertainty (N,): the mean distance of its members from the prediction, in metres."""
        return np.linalg.norm(self.opinions - self.motion, axis=-1).mean(axis=0)


Forecaster = Callable[[np.ndarray], Forecast]  # from rows like the candidates


@dataclass(frozen=True, eq=False)
class History:
    """The N pushes so far, oldest first and read-only.

    Errors are in metres, and are those of the learner before it trained on the push.
    """

    commands: np.ndarray  # (N, 6 or 12), as the candidates
    motion: np.ndarray  # (N, frames, 6), from the first frame
    error: np.ndarray  # (N,), of the predicted final motion
    unexplained: np.ndarray  # (N,), the mean error over the frames of whichever member came nearest
    disagreement: np.ndarray  # (N,), as in Forecast
    reward: np.ndarray  # (N,), from −1 to 1; 0 unless the drive asks for rewards

    def __post_init__(self) -> None:
        for field in fields(self):
            getattr(self, field.name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.commands)

    def __add__(self, later: "History") -> "History":
        names = [field.name for field in fields(self)]
        return History(**{name: np.concatenate([getattr(self, name), getattr(later, name)]) for name in names})

    @staticmethod
    def empty(frames: int = FRAMES, columns: int = 6) -> "History":
        return History(
            commands=np.empty((0, columns)),
            motion=np.empty((0, frames, 6)),
            error=np.empty(0),
            unexplained=np.empty(0),
            disagreement=np.empty(0),
            reward=np.empty(0),
        )


class Drive(ABC):
    """Chooses the robot's next pushes. Each trial gets a fresh copy, which may keep any state."""

    asks_for_rewards = False  # if true, a teacher rates every push

    @abstractmethod
    def choose(
        self, candidates: np.ndarray, count: int, history: History, forecast: Forecaster, rng: np.random.Generator
    ) -> np.ndarray | Sequence[int]:
        """The indices of the candidates to push next.

        Args:
            candidates: commands (C, 6), with the fields of Command. Where objects or starts vary, six more columns
                describe each one's setup, as `core/pushing/candidates.py` says.
            count: the most that it may choose. If it chooses fewer, it is asked again after those.
            history: the pushes so far.
            forecast: gives the learner's Forecast of any such rows.
            rng: the only source of randomness with which a trial can be repeated and resumed.
        """

    def describe(self, history: History) -> dict[str, Any]:
        """Called once at the end: anything worth keeping of its state, as JSON."""
        return {}

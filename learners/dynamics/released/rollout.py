"""An ensemble, each member of which also predicts the push's mirror image."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from ....core.episodes import Episodes
from ..dynamics import Rollouts
from ..motion import Body, push_axes

# The signs by which each number changes in the mirror y = 0.
_MIRRORED_MOTION = np.array([1, -1, 1, -1, 1, -1])
_MIRRORED_POSE = np.array([1, -1, 1, -1, 1, -1, 1])
_MIRRORED_COMMAND = np.array([1, -1, 1, -1, 1, 1])


class MemberPrediction(NamedTuple):
    """What one network of an ensemble predicts for N pushes of F frames. Lengths are in metres."""

    motion: np.ndarray  # (N, F, 6), away from the anchor
    predicted_error: np.ndarray  # (N, F), the error that it expects to make; zero where it has no such output
    hidden: np.ndarray  # (N, steps, D), its last hidden layer
    step_of_frame: np.ndarray  # (N, F), the step that writes each frame; -1 until the finger has come near
    clearance: np.ndarray  # (N,), between the commanded line and the object as it lies at first


class Ensemble(Protocol):
    networks: dict[str, Any]

    def anchor(self, episodes: Episodes) -> np.ndarray:
        """The poses (N, F or 1, 7) from which motions count."""
        ...

    def predict_view(self, view: Episodes) -> list[MemberPrediction]:
        """One prediction from each member, of some episodes or of their mirror images."""
        ...


class EnsembleRollouts(Rollouts):
    """The median of the members' motions."""

    @torch.no_grad()
    def __init__(self, ensemble: Ensemble, opening: Episodes) -> None:
        self.members = ensemble.predict_view(opening)
        self._member_count = len(self.members)
        if opening.command is not None and opening.shapes is not None:
            image = replace(
                opening,
                pose=opening.pose * _MIRRORED_POSE,
                command=opening.command * _MIRRORED_COMMAND,
                shapes=opening.shapes.mirrored(),
                tip_yaw=None,
            )
            for prediction in ensemble.predict_view(image):
                self.members.append(prediction._replace(motion=_MIRRORED_MOTION * prediction.motion))
        motion = np.median([member.motion for member in self.members], axis=0)
        super().__init__(opening, Body.of(opening.shapes).moved(ensemble.anchor(opening), motion, push_axes(opening)))

    def states(self, frames: np.ndarray) -> np.ndarray:
        """The members' hidden layers side by side; zero until the finger has come near."""
        states = []
        for member in self.members[: self._member_count]:
            steps = member.step_of_frame[:, frames, None]
            states.append(np.take_along_axis(member.hidden, steps, axis=1) * (steps >= 0))
        return np.dstack(states)[None]

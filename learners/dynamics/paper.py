"""Roa and Kruijff's network: an LSTM of 10 cells that reads a frame and the command, and writes the next."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...datasets.features import (
    POSE_FEATURES,
    FeatureSet,
    Normaliser,
    control_features,
    frame_features,
    pose_from_features,
    sse_units,
)
from .layers import tensors_for
from .motion import Body, push_axes
from .rollout import MemberPrediction, Rollout
from .training import LossRecord, Schedule, TrainingData, learn

CELLS = 10
SCHEDULE = Schedule(epochs=1000, batch=32, learning_rate=1e-2, weight_decay=0.0)

State = tuple[Tensor, Tensor]


class PaperNetwork(nn.Module):
    def __init__(self, features: int, controls: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features + controls, CELLS, batch_first=True)
        self.output = nn.Linear(CELLS, features)

    def forward(self, frames: Tensor, controls: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        hidden, last_state = self.lstm(torch.cat([frames, controls], dim=-1), state)
        return self.output(hidden), last_state


class PaperPredictor:
    def __init__(self, normalisation: dict[str, Any], features: FeatureSet) -> None:
        self.features: FeatureSet = features
        self.frames, self.controls = (Normaliser.from_json(normalisation[name]) for name in ("frames", "controls"))
        self.networks = {"paper": PaperNetwork(len(self.frames.mean), len(self.controls.mean))}
        self.architecture = f"the paper's LSTM of {CELLS} cells"

    def fit(self, name: str, lesson: TrainingData) -> list[LossRecord]:
        """It minimises the SSE that the paper reports, so features that hardly vary cost it no cells."""
        units = sse_units(next(lesson.source.chunks()), self.features)
        (weights,) = tensors_for(self.networks[name], self.frames.deviation / units)
        return learn(self.networks[name], partial(_sse, weights), self._examples, lesson, SCHEDULE)

    @torch.no_grad()
    def predict_next(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        frames, controls = tensors_for(self.networks["paper"], *self._examples(episodes))
        return self._decoded(episodes, self.networks["paper"](frames[:, :-1], controls[:, 1:])[0])

    @torch.no_grad()
    def roll_out(self, episodes: Episodes) -> Rollout:
        """Each prediction is read back as the next input."""
        frames, controls = tensors_for(self.networks["paper"], *self._examples(episodes))
        frame, state, predicted, hidden = frames[:, :1], None, [], []
        for control in controls[:, 1:].split(1, dim=1):
            frame, state = self.networks["paper"](frame, control, state)
            predicted.append(frame)
            hidden.append(state[0][0])
        pose, zeros = self._decoded(episodes, torch.cat(predicted, dim=1))[0], np.zeros(episodes.time.shape)
        motion = Body.of(episodes.shapes).motion(pose[:, :1], pose, push_axes(episodes))
        step_of = np.tile(np.arange(episodes.frames) - 1, (len(episodes), 1))
        return Rollout(
            pose, [MemberPrediction(motion, zeros, torch.stack(hidden, dim=1).cpu().numpy(), step_of, zeros[:, 0])]
        )

    def _examples(self, episodes: Episodes) -> list[np.ndarray]:
        frames, controls = frame_features(episodes, self.features), control_features(episodes)
        return [self.frames.apply(frames), self.controls.apply(controls)]

    def _decoded(self, episodes: Episodes, later_frames: Tensor) -> tuple[np.ndarray, np.ndarray]:
        first = frame_features(episodes, self.features)[:, :1]
        frames = np.concatenate([first, self.frames.undo(later_frames.double().cpu().numpy())], axis=1)
        return pose_from_features(frames), frames[..., POSE_FEATURES:]


def _sse(weights: Tensor, network: nn.Module, frames: Tensor, controls: Tensor) -> Tensor:
    """Half the sum of squares over an episode. `weights` (features,) take normalised errors to the SSE's units."""
    error = weights * (network(frames[:, :-1], controls[:, 1:])[0] - frames[:, 1:])
    return error.square().sum(dim=(1, 2)).mean() / 2

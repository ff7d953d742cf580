"""Roa and Kruijff's network: an LSTM of 10 cells that reads a frame and the command, and writes the next."""

from functools import partial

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
from .dynamics import Dynamics, NextFrames, Rollouts
from .examples import ExampleList
from .layers import tensors_for
from .normalisation import Normalisation
from .training import Loss, LossRecord, Schedule, TrainingData, practise, train_on_episodes

CELLS = 10
SCHEDULE = Schedule(epochs=1000, batch=32, learning_rate=1e-2, weight_decay=0.0)

State = tuple[Tensor, Tensor]  # an LSTM's hidden state and cell state, each (1, B, CELLS)


class PaperNetwork(nn.Module):
    """One LSTM layer and a linear output."""

    def __init__(self, features: int, controls: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features + controls, CELLS, batch_first=True)
        self.output = nn.Linear(CELLS, features)

    def forward(self, frames: Tensor, controls: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """The frame (B, T, features) after each of `frames`, and the state to go on from.

        Args:
            frames: (B, T, features), normalised.
            controls: (B, T, controls), normalised, for the frames that are to be predicted.
            state: From an earlier call. By default, zero.
        """
        hidden, last_state = self.lstm(torch.cat([frames, controls], dim=-1), state)
        return self.output(hidden), last_state


class _PaperRollouts(Rollouts):
    def __init__(self, opening: Episodes, pose: np.ndarray, hidden: np.ndarray) -> None:
        super().__init__(opening, pose)
        self._hidden = hidden  # (N, F, CELLS)

    def states(self, frames: np.ndarray) -> np.ndarray:
        return self._hidden[None, :, frames]


class PaperDynamics(Dynamics):
    """Predicts both next frames and rollouts with the one network."""

    def __init__(self, normalisation: Normalisation, features: FeatureSet) -> None:
        assert "controls" in normalisation
        self.features: FeatureSet = features
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.control_normaliser = Normaliser.from_json(normalisation["controls"])
        self._network = PaperNetwork(len(self.frame_normaliser.mean), len(self.control_normaliser.mean))
        self.networks = {"paper": self._network}
        self._experience = ExampleList()
        self.architecture = f"the paper's LSTM of {CELLS} cells"

    @property
    def predicts_next(self) -> bool:
        return True

    def fit(self, part: str, data: TrainingData) -> list[LossRecord]:
        return train_on_episodes(self._network, self._loss(next(data.source.chunks())), self._examples, data, SCHEDULE)

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        self._experience.add(self._examples(episodes))
        practise(self._network, self._loss(episodes), self._experience, steps, SCHEDULE, rng)

    def _loss(self, episodes: Episodes) -> Loss:
        """The SSE that the paper reports, so that features that hardly vary cost it no cells."""
        (weights,) = tensors_for(self._network, self.frame_normaliser.deviation / sse_units(episodes, self.features))
        return partial(_sse, weights)

    @torch.no_grad()
    def predict_next(self, episodes: Episodes) -> NextFrames:
        network = self._network
        frames, controls = tensors_for(network, *self._examples(episodes))
        return self._decoded(episodes, _next_frames(network, frames, controls))

    @torch.no_grad()
    def roll_out(self, opening: Episodes) -> Rollouts:
        """From the first frame on, each prediction is read back as the next input."""
        network = self._network
        frames, controls = tensors_for(network, *self._examples(opening))
        frame = frames[:, :1]
        state = None
        later_frames = []
        hidden_states = [frames.new_zeros(len(frames), CELLS)]
        for control in controls[:, 1:].split(1, dim=1):
            frame, state = network(frame, control, state)
            hidden, _ = state
            later_frames.append(frame)
            hidden_states.append(hidden[0])

        pose = self._decoded(opening, torch.cat(later_frames, dim=1)).pose
        return _PaperRollouts(opening, pose, torch.stack(hidden_states, dim=1).cpu().numpy())

    def _examples(self, episodes: Episodes) -> list[np.ndarray]:
        frames = self.frame_normaliser.apply(frame_features(episodes, self.features))
        controls = self.control_normaliser.apply(control_features(episodes))
        return [frames, controls]

    def _decoded(self, episodes: Episodes, later_frames: Tensor) -> NextFrames:
        """The true first frame, followed by the network's normalised `later_frames` (N, F − 1, features)."""
        first = frame_features(episodes, self.features)[:, :1]
        later = self.frame_normaliser.undo(later_frames.double().cpu().numpy())
        frames = np.concatenate([first, later], axis=1)
        return NextFrames(pose_from_features(frames), frames[..., POSE_FEATURES:])


def _next_frames(network: nn.Module, frames: Tensor, controls: Tensor) -> Tensor:
    """Teacher forcing: frames 1 to F − 1, each from the true ones before it."""
    predicted, _ = network(frames[:, :-1], controls[:, 1:])
    return predicted


def _sse(weights: Tensor, network: nn.Module, frames: Tensor, controls: Tensor) -> Tensor:
    """Half the sum of squares over an episode. `weights` (features,) take normalised errors to the SSE's units."""
    error = weights * (_next_frames(network, frames, controls) - frames[:, 1:])
    return error.square().sum(dim=(1, 2)).mean() / 2

"""Roa and Kruijff's network: an LSTM of 10 cells that reads a frame and the command, and writes the next."""

from collections.abc import Sequence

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
from .config import LearnerConfig
from .dynamics import Dynamics, NextFrames, Rollouts
from .examples import Examples
from .layers import tensors_for
from .normalisation import Ensemble, Normalisation, cells_in_words
from .optimiser import Circumstances
from .schedule import Schedule
from .stack import State
from .training import Trainee, TrainingData, one_for_each_episode, practise

_CELLS = 10
_SCHEDULE = Schedule(epochs=400, batch_size=64, learning_rate=2e-2, weight_decay=0.0)
_EPOCH_DECAY = 0.4


class PaperNetwork(nn.Module):
    """An LSTM and a linear output."""

    def __init__(self, features: int, controls: int, cells: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features + controls, cells, layers, batch_first=True)
        self.output = nn.Linear(cells, features)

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
        self._hidden = hidden  # (N, F, members × cells)

    def states(self, frames: np.ndarray) -> np.ndarray:
        return self._hidden[None, :, frames]


class PaperDynamics(Dynamics):
    """Predicts both next frames and rollouts with the one network, or with the mean of several."""

    def __init__(self, learner: LearnerConfig, normalisation: Normalisation) -> None:
        assert "controls" in normalisation
        self.features: FeatureSet = learner.features
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.control_normaliser = Normaliser.from_json(normalisation["controls"])
        columns = len(self.frame_normaliser.mean), len(self.control_normaliser.mean)
        size = paper_size(learner)
        self._members = [PaperNetwork(*columns, size["hidden"], size["layers"]) for _ in range(size["members"])]
        self.networks = {f"paper_{i}" if i else "paper": member for i, member in enumerate(self._members)}
        self.architecture = f"the paper's LSTM of {cells_in_words(size)}"
        if size["members"] > 1:
            self.architecture = f"an ensemble of {size['members']}, each {self.architecture}"
        self._learner = learner
        self._experience = Examples()

    @property
    def predicts_next(self) -> bool:
        return True

    def schedules(self, episodes: int) -> dict[str, Schedule]:
        return {"paper": _SCHEDULE.for_data(self._learner, episodes, _EPOCH_DECAY)}

    def prepare(self, parts: Sequence[str], data: TrainingData) -> dict[str, Trainee]:
        schedule = self.schedules(len(data.source))["paper"]
        examples = one_for_each_episode(self._examples, data)
        return {
            name: Trainee(network, _sse, schedule, [data.seed, number], examples, data.held_out)
            for number, (name, network) in enumerate(self.networks.items())
            if name in parts
        }

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        self._experience.add(self._examples(episodes))
        practise(self._members, _sse, self._experience, steps, self.schedules(0)["paper"], rng)

    @torch.no_grad()
    def predict_next(self, episodes: Episodes) -> NextFrames:
        frames, controls, _ = tensors_for(self._members[0], *self._examples(episodes))
        by_member = [_next_frames(member, frames, controls) for member in self._members]
        return self._decoded(episodes, torch.stack(by_member).mean(dim=0))

    @torch.no_grad()
    def roll_out(self, opening: Episodes) -> Rollouts:
        """From the first frame on, each prediction is read back as the next input."""
        frames, controls, _ = tensors_for(self._members[0], *self._examples(opening))
        frame = frames[:, :1]
        states = [None] * len(self._members)
        later_frames = []
        hidden_states = []
        for control in controls[:, 1:].split(1, dim=1):
            answers = [member(frame, control, state) for member, state in zip(self._members, states, strict=True)]
            by_member, states = zip(*answers, strict=True)
            frame = torch.stack(by_member).mean(dim=0)
            later_frames.append(frame)
            hidden_states.append(torch.cat([hidden[-1] for hidden, _ in states], dim=1))

        pose = self._decoded(opening, torch.cat(later_frames, dim=1)).pose
        hidden = torch.stack([torch.zeros_like(hidden_states[0]), *hidden_states], dim=1)
        return _PaperRollouts(opening, pose, hidden.cpu().numpy())

    def _examples(self, episodes: Episodes) -> list[np.ndarray]:
        """The frames, the controls, and the weights (N, 1, features) that take normalised errors to the SSE's units."""
        frames = self.frame_normaliser.apply(frame_features(episodes, self.features))
        controls = self.control_normaliser.apply(control_features(episodes))
        weights = self.frame_normaliser.deviation / sse_units(episodes, self.features)
        return [frames, controls, np.tile(weights, (len(episodes), 1, 1))]

    def _decoded(self, episodes: Episodes, later_frames: Tensor) -> NextFrames:
        """The true first frame, followed by the network's normalised `later_frames` (N, F − 1, features)."""
        first = frame_features(episodes, self.features)[:, :1]
        later = self.frame_normaliser.undo(later_frames.double().cpu().numpy())
        frames = np.concatenate([first, later], axis=1)
        return NextFrames(pose_from_features(frames), frames[..., POSE_FEATURES:])


def paper_size(learner: LearnerConfig) -> Ensemble:
    return Ensemble(hidden=learner.hidden or _CELLS, layers=learner.layers or 1, members=learner.members or 1)


def _next_frames(network: nn.Module, frames: Tensor, controls: Tensor) -> Tensor:
    """Teacher forcing: frames 1 to F − 1, each from the true ones before it."""
    predicted, _ = network(frames[:, :-1], controls[:, 1:])
    return predicted


def _sse(network: nn.Module, batch: list[Tensor], _: Circumstances) -> Tensor:
    """Half the sum of squares over an episode, as the paper reports it. So features that hardly vary cost no cells."""
    frames, controls, weights = batch
    error = weights * (_next_frames(network, frames, controls) - frames[:, 1:])
    return error.square().sum(dim=(1, 2)) / 2

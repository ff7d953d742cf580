"""The default world model: an ensemble of geometric LSTMs for whole pushes, and one more LSTM for the next frame."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from ....core.episodes import Episodes
from ....datasets.sources import chunks_with_rows
from ..config import LearnerConfig
from ..dynamics import Dynamics, NextFrames, Rollouts
from ..examples import Examples
from ..next_frame import NextFramePredictor
from ..normalisation import Normalisation, cells_in_words
from ..schedule import Schedule
from ..sizes import next_frame_schedule, rollout_schedule
from ..training import Trainee, TrainingData, practise
from .learning import examples_of, loss
from .network import GeometricNetwork
from .rollouts import GeometricRollouts, differentiable_poses


class GeometricDynamics(Dynamics):
    """Its networks are "rollout_0" and so on, and "next" unless it learns from endpoints."""

    takes_any_path = True

    def __init__(self, learner: LearnerConfig, normalisation: Normalisation) -> None:
        assert "scales" in normalisation and "ensemble" in normalisation and "next" in normalisation
        self.scales = normalisation["scales"]
        size = normalisation["ensemble"]
        self.members = [
            GeometricNetwork(
                size["hidden"], size["layers"], len(self.scales["objects"]), self.scales["motion"], self.scales["bends"]
            )
            for _ in range(size["members"])
        ]
        self.networks: dict[str, nn.Module] = {f"rollout_{i}": member for i, member in enumerate(self.members)}
        self._next_frames = None
        if normalisation["next"] is not None:
            self._next_frames = NextFramePredictor(normalisation["next"], learner.features)
            self.networks["next"] = self._next_frames.network
        self.architecture = f"{size['members']} geometric LSTM{'s' * (size['members'] > 1)} of {cells_in_words(size)}"
        self.architecture += f" and {self.scales['rollout_steps']} rollout steps"
        if normalisation["next"] is not None:
            self.architecture += f", and one of {cells_in_words(normalisation['next'])} for the next frame"
        self._learner = learner
        self._experience = Examples()

    @property
    def predicts_next(self) -> bool:
        return self._next_frames is not None

    def schedules(self, episodes: int) -> dict[str, Schedule]:
        cells = self.members[0].lstm.hidden_size
        schedules = {"rollout": rollout_schedule(self._learner, episodes, cells)}
        if self._next_frames is not None:
            schedules["next"] = next_frame_schedule(self._learner, episodes, cells)
        return schedules

    def prepare(self, parts: Sequence[str], data: TrainingData) -> dict[str, Trainee]:
        """The members share their examples."""
        schedules = self.schedules(len(data.source))
        trainees = {}
        if members := [part for part in parts if part != "next"]:
            examples = self._examples(data)
            for name in members:
                seed = [data.seed, list(self.networks).index(name)]
                trainees[name] = Trainee(self.networks[name], loss, schedules["rollout"], seed, *examples)
        if self._next_frames is not None and "next" in parts:
            trainees["next"] = self._next_frames.trainee(schedules["next"], data)
        return trainees

    def _examples(self, data: TrainingData) -> tuple[Examples, np.ndarray, np.ndarray]:
        """With whether each is held out, and its count of steps."""
        examples = Examples(may_spill=True, folder=data.scratch)
        held_out = []
        step_counts = []
        for chunk, chunk_held_out in chunks_with_rows(data.source, data.held_out):
            pushes = examples_of(chunk, self.scales)
            examples.add(pushes.arrays)
            held_out.append(chunk_held_out[pushes.comes_near])
            step_counts.append(pushes.step_counts)
        return examples, np.concatenate(held_out), np.concatenate(step_counts)

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        for chunk in episodes.chunks():
            self._experience.add(examples_of(chunk, self.scales).arrays)
        practise(self.members, loss, self._experience, steps, self.schedules(0)["rollout"], rng)

    def roll_out(self, opening: Episodes) -> Rollouts:
        return GeometricRollouts(self.members, self.scales, opening)

    def differentiable_poses(self, planned: Episodes, commands: Tensor) -> Tensor:
        """The rollouts (N, F, 7) of `planned` pushes, with gradients to their `commands` (N, 6)."""
        return differentiable_poses(self.members, self.scales, planned, commands)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        assert self._next_frames is not None
        return self._next_frames.predict_next(episodes)

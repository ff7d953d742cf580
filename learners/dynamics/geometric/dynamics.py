"""The default world model: an ensemble of geometric LSTMs for whole pushes, and one more LSTM for the next frame."""

import math

import numpy as np
from torch import Tensor, nn

from ....core.episodes import Episodes
from ....datasets.sources import chunks_with_rows
from ..config import LearnerConfig
from ..dynamics import Dynamics, NextFrames, Rollouts
from ..examples import ExampleFile, ExampleList
from ..next_frame import NextFramePredictor
from ..normalisation import Ensemble, Normalisation
from ..training import LossRecord, Rows, Schedule, TrainingData, practise, train_epochs
from .learning import Loss, examples_of
from .network import GeometricNetwork
from .rollouts import GeometricRollouts, differentiable_poses

_SCHEDULE = Schedule(epochs=80, batch=32, learning_rate=6e-3, weight_decay=0.05, epoch_decay=0.3, uses_muon=True)
_MOST_EPISODES_FOR_SMALL = 2000  # past it, a wider network and larger batches pay
_LARGEST_BATCH = 256


def ensemble_for(learner: LearnerConfig, episodes: int) -> Ensemble:
    """The size that the flags ask for or, where they do not, that suits so many training episodes."""
    return Ensemble(
        hidden=learner.hidden or (96 if episodes > _MOST_EPISODES_FOR_SMALL else 64),
        layers=learner.layers or 1,
        members=learner.members or 2,
    )


class GeometricDynamics(Dynamics):
    """Its networks are "rollout_0" and so on, and "next" unless it learns from endpoints."""

    takes_any_path = True

    def __init__(self, learner: LearnerConfig, normalisation: Normalisation) -> None:
        assert "scales" in normalisation and "ensemble" in normalisation and "next" in normalisation
        self.scales = normalisation["scales"]
        size = normalisation["ensemble"]
        self.members = [
            GeometricNetwork(size["hidden"], size["layers"], len(self.scales["objects"]), self.scales["motion"])
            for _ in range(size["members"])
        ]
        self.networks: dict[str, nn.Module] = {f"rollout_{i}": member for i, member in enumerate(self.members)}
        self._next_frames = None
        if normalisation["next"] is not None:
            self._next_frames = NextFramePredictor(normalisation["next"], learner.features)
            self.networks["next"] = self._next_frames.network
        layers = f"{size['layers']} layers of " if size["layers"] > 1 else ""
        self.architecture = f"{size['members']} geometric LSTM{'s' * (size['members'] > 1)} of "
        self.architecture += f"{layers}{size['hidden']} cells"
        self._learner = learner
        self._experience = ExampleList()

    @property
    def predicts_next(self) -> bool:
        return self._next_frames is not None

    def fit(self, part: str, data: TrainingData) -> list[LossRecord]:
        if part == "next":
            assert self._next_frames is not None
            return self._next_frames.fit(data)
        with ExampleFile(data.scratch) as file:
            held_out_parts = []
            count_parts = []
            for chunk, chunk_held_out in chunks_with_rows(data.source, data.held_out):
                examples = examples_of(chunk, self.scales)
                file.add(examples.arrays)
                held_out_parts.append(chunk_held_out[examples.comes_near])
                count_parts.append(examples.step_counts)
            held_out = np.concatenate(held_out_parts)
            rows = Rows(np.flatnonzero(~held_out), np.flatnonzero(held_out), lengths=np.concatenate(count_parts))
            rng = np.random.default_rng([data.seed, list(self.networks).index(part)])
            schedule = self._schedule(len(data.source)).for_data(data)
            return train_epochs(self.networks[part], Loss(rng), file.read, rows, schedule, rng)

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        for chunk in episodes.chunks():
            self._experience.add(examples_of(chunk, self.scales).arrays)
        for member in self.members:
            practise(member, Loss(rng), self._experience, steps, self._schedule(episodes=0), rng)

    def roll_out(self, opening: Episodes) -> Rollouts:
        return GeometricRollouts(self.members, self.scales, opening)

    def differentiable_poses(self, planned: Episodes, commands: Tensor) -> Tensor:
        """The rollouts (N, F, 7) of `planned` pushes, with gradients to their `commands` (N, 6)."""
        return differentiable_poses(self.members, self.scales, planned, commands)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        assert self._next_frames is not None
        return self._next_frames.predict_next(episodes)

    def _schedule(self, episodes: int) -> Schedule:
        doublings = round(0.6 * math.log2(max(episodes / _MOST_EPISODES_FOR_SMALL, 1)))
        return _SCHEDULE._replace(
            batch=self._learner.batch_size or min(_SCHEDULE.batch * 2**doublings, _LARGEST_BATCH),
            learning_rate=self._learner.learning_rate or _SCHEDULE.learning_rate,
        )

"""The default world model: an ensemble of geometric LSTMs for whole pushes, and one more LSTM for the next frame."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ....core.episodes import Episodes
from ....datasets.repeats import first_of_each
from ....datasets.sources import pushes_of
from ..config import LearnerConfig
from ..context import TrainingContext, objects_of
from ..dynamics import Dynamics, NextFrames, Rollouts
from ..examples import Examples
from ..layers import tensors_for
from ..next_frame import NextFramePredictor
from ..normalisation import Normalisation, cells_in_words
from ..schedule import Schedule
from ..sizes import next_frame_schedule, online_schedule, rollout_schedule
from ..training import Trainee, TrainingData, practise
from .glimpses import glimpses_of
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
                cells=size["hidden"],
                layers=size["layers"],
                objects=len(self.scales["objects"]),
                motion_scale=self.scales["motion"],
                knows_bends=self.scales["bends"],
                reads_context=bool(learner.context),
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
        if learner.context:
            self.architecture += f", with a context of {learner.context} push{'es' * (learner.context > 1)}"
        if learner.oracle:
            self.architecture += ", told the true physics"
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

    def _examples(self, data: TrainingData) -> tuple[Examples, np.ndarray, np.ndarray, TrainingContext | None]:
        """With whether each is held out, its count of steps, and any context."""
        examples = Examples(may_spill=True, folder=data.scratch)
        glimpses = Examples(may_spill=True, folder=data.scratch)
        comes_near = []
        step_counts = []
        for chunk in data.source.chunks():
            pushes = examples_of(chunk, self.scales, self._learner.oracle)
            examples.add(pushes.arrays)
            comes_near.append(pushes.comes_near)
            step_counts.append(pushes.step_counts)
            if self._learner.context and pushes.comes_near.any():
                glimpses.add([glimpses_of(chunk[pushes.comes_near], self.scales)[0]])
        near = np.concatenate(comes_near)
        context = None
        if self._learner.context:
            objects = 2 * objects_of(data.source) + data.held_out  # what validates is no context for what trains
            repeats = first_of_each(pushes_of(data.source))
            context = TrainingContext(glimpses, objects[near], repeats[near], self._learner.context)
        return examples, data.held_out[near], np.concatenate(step_counts), context

    def partial_fit(self, episodes: Episodes, steps: int, rng: np.random.Generator) -> None:
        for chunk in episodes.chunks():
            self._experience.add(examples_of(chunk, self.scales, self._learner.oracle).arrays)
        schedule = online_schedule(self._learner, self.members[0].lstm.hidden_size)
        practise(self.members, loss, self._experience, steps, schedule, rng)

    def roll_out(self, opening: Episodes) -> Rollouts:
        return GeometricRollouts(self.members, self.scales, opening)

    @torch.no_grad()
    def evidence_of(self, episodes: Episodes) -> np.ndarray:
        """(N, members, LATENT, LATENT + 1): what each push says of its object, as a mean over both hands."""
        glimpses, comes_near = glimpses_of(episodes, self.scales)
        (rows,) = tensors_for(self.members[0], glimpses.reshape(-1, *glimpses.shape[2:]))
        by_member = [member.reader(rows) for member in self.members if member.reader is not None]
        evidence = torch.stack(by_member, dim=1).unflatten(0, glimpses.shape[:2]).mean(dim=1)
        return evidence.cpu().numpy() * comes_near[:, None, None, None]

    def differentiable_poses(self, planned: Episodes, commands: Tensor) -> Tensor:
        """The rollouts (N, F, 7) of `planned` pushes, with gradients to their `commands` (N, 6)."""
        return differentiable_poses(self.members, self.scales, planned, commands)

    def predict_next(self, episodes: Episodes) -> NextFrames:
        assert self._next_frames is not None
        return self._next_frames.predict_next(episodes)

"""The learner of an exploration: the default rollout ensemble, trained a little after each batch of pushes."""

import copy
import math
from dataclasses import replace
from typing import cast

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from ..config import Device
from ..drives.drive import Forecast, History
from .baselines import rigid_with_pusher
from .certainty import CalibrationSet, calibrate
from .model import Model
from .motion import Body, push_axes, views_of
from .normalisation import DefaultNormalisation
from .rollout import RolloutPredictor, comes_near
from .training import practise

_MOST_REHEARSED = 5000  # pushes
_CALIBRATING_SHARE = 0.25  # of the batches, the latest
_LAST_FRAME = np.array([-1])


class OnlineLearner:
    """Learns how one object moves from one start. M counts its members' predictions, mirror images included."""

    def __init__(self, offered: Episodes, init: Model | None, seed: int, device: Device = "cpu") -> None:
        """Start from nothing, or from a copy of a trained model.

        Args:
            offered: Planned pushes. They set the normalisation, so that it is the same for every drive.
            init: A model with the default network, or None.
            seed: Of the first weights, and of the training in `finished`.
            device: Where the networks compute.
        """
        assert offered.shapes is not None
        self._shape = offered.shapes.each[0]
        self._start_pose = offered.pose[0, 0]
        self._times = offered.time[0]
        self._finger_radius = float(np.mean(offered.ball_radius))
        self._body = Body.of(offered.shapes[:1])
        self._is_new = init is None
        self._seed = seed
        self._device: Device = device

        model = Model.untrained(rigid_with_pusher(offered), seed=seed) if init is None else copy.deepcopy(init)
        self._model = model.to(device)
        rollouts = self._model.rollouts
        assert isinstance(rollouts, RolloutPredictor)
        self._rollouts: RolloutPredictor = rollouts
        self.networks = nn.ModuleDict(self._rollouts.networks)

        # Both get an entry for each batch of pushes.
        self._calibration_sets: list[CalibrationSet] = []
        self._examples: list[list[np.ndarray]] = []
        # It rehearses what it learned offline, as it now predicts it, lest a few new pushes overwrite that.
        for planned in self._planned(self._model.memory.commands[:_MOST_REHEARSED]).chunks():
            imagined = replace(planned, pose=self._rollouts.roll_out(planned).pose)
            self._examples.append(self._examples_of(imagined))

    def forecast(self, commands: np.ndarray) -> Forecast:
        """The members' final motions and hidden layers, for `commands` (N, 6) that have not been carried out."""
        commands = np.asarray(commands, dtype=float).reshape(-1, 6)
        if len(commands) == 0:
            # The networks need a row, so any command stands in to give the other axes their sizes.
            final_motions, embedding = self.forecast(np.ones(6))
            return Forecast(final_motions[:, :0], embedding[:, :0])

        final_motions = []
        embeddings = []
        for planned in self._planned(commands).chunks():
            motions, embedding = self._member_predictions(planned)
            final_motions.append(motions[:, :, -1].copy())  # a view would keep all frames in memory
            embeddings.append(embedding)
        return Forecast(np.concatenate(final_motions, axis=1), np.concatenate(embeddings, axis=1))

    def final_poses(self, episodes: Episodes) -> np.ndarray:
        """(N, 7), as a rollout predicts them."""
        motion = self.forecast(np.asarray(episodes.command)).motion[:, None]
        return self._body.moved(episodes.pose[:, :1], motion, push_axes(episodes)[:, :1])[:, 0]

    def experience(self, episodes: Episodes, reward: np.ndarray) -> History:
        """Remember N new pushes, and say how well they were foreseen. Their `reward` (N,) is only passed on."""
        true_motion = self._body.motion(episodes.opening().pose, episodes.pose, push_axes(episodes))
        motions, embedding = self._member_predictions(episodes)
        forecast = Forecast(motions[:, :, -1], embedding)
        member_errors = np.linalg.norm(motions - true_motion, axis=-1).mean(axis=-1)  # (M, N)

        self._examples.append(self._examples_of(episodes))
        self._calibration_sets.append(self._model.calibration_set(episodes))
        return History(
            commands=np.array(episodes.command),
            motion=true_motion,
            error=np.linalg.norm(forecast.motion - true_motion[:, -1], axis=-1),
            unexplained=member_errors.min(axis=0),
            disagreement=forecast.disagreement,
            reward=reward,
        )

    def practise(self, steps: int, rng: np.random.Generator) -> None:
        """Train each member for so many steps on all that is remembered, in a time that does not grow with it."""
        examples = _concatenate_examples(self._examples)
        schedule = self._rollouts.schedule(episodes=0)  # that for little data
        for member in self.networks.values():
            practise(member, self._rollouts.loss, examples, steps, schedule, rng)

    def finished(self, episodes: Episodes) -> Model:
        """A whole model: these rollout networks, and a next-frame network trained now on all the episodes.

        It is calibrated on the last pushes, as it foresaw them before it learned from them.
        """
        model = self._normalised_by(episodes) if self._is_new else self._model
        model.curves = {}
        last_batches = math.ceil(_CALIBRATING_SHARE * len(self._calibration_sets))
        model.calibration = calibrate(self._calibration_sets[-last_batches:])
        model.remember(episodes, never_learned=np.zeros(len(episodes), dtype=bool), seed=self._seed)
        return model.to(self._device).fit_network("next", episodes, self._seed)

    def _normalised_by(self, episodes: Episodes) -> Model:
        """A model with these rollout networks, whose other networks are made for real episodes and not planned ones."""
        fresh = Model.untrained(episodes)
        present = cast(DefaultNormalisation, self._model.normalisation)
        normalisation = cast(DefaultNormalisation, fresh.normalisation).copy()
        normalisation["rollout"] = present["rollout"]
        normalisation["familiar"] = present["familiar"]
        model = Model(fresh.learner, fresh.signature, normalisation, self._seed)
        model.networks.load_state_dict(self.networks.state_dict(), strict=False)
        return model

    def _member_predictions(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """The motions (M, N, F, 6), and the members' last hidden layers side by side (views, N, D)."""
        predictions = self._rollouts.member_predictions(episodes)
        motions = np.array([prediction.motion for prediction in predictions])
        final_states = np.array([prediction.states(_LAST_FRAME)[:, 0] for prediction in predictions])
        by_view = final_states.reshape(-1, len(self.networks), *final_states.shape[1:])  # (views, members, N, cells)
        return motions, np.array([np.hstack(member_states) for member_states in by_view])

    def _examples_of(self, episodes: Episodes) -> list[np.ndarray]:
        """Without the plain misses, which teach nothing, unless hardly anything else is left."""
        views = views_of(episodes, self._rollouts.is_mirrored)
        examples = _concatenate_examples([self._rollouts.examples_of(view) for view in views])
        near = comes_near(examples)
        if near.sum() > len(views):
            examples = [array[near] for array in examples]
        return [array.astype(np.float32) for array in examples]

    def _planned(self, commands: np.ndarray) -> Episodes:
        return Episodes.planned(commands, self._start_pose, self._shape, self._times, self._finger_radius)


def _concatenate_examples(parts: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Each part lists the same arguments of a loss. Each argument's rows are joined."""
    arguments = range(len(parts[0]))
    return [np.concatenate([part[argument] for part in parts]) for argument in arguments]

"""The learner of an exploration: the default rollout ensemble, trained a little after each batch of pushes."""

import copy
import math
from dataclasses import replace

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from ..config import Device
from ..drives.drive import Forecast, History
from .baselines import rigid_with_pusher
from .certainty import CalibrationSet, calibrate
from .model import Model
from .motion import Body, push_axes, views_of
from .rollout import RolloutPredictor
from .training import practise

_MOST_REHEARSED = 5000
_CALIBRATING_SHARE = 0.25


class OnlineLearner:
    def __init__(self, offered: Episodes, init: Model | None, seed: int, device: Device = "cpu") -> None:
        """`offered` are planned pushes. They set the normalisation, so that it is the same for every drive."""
        assert offered.shapes is not None
        self._polyflap, self._start_pose = offered.shapes.each[0], offered.pose[0, 0]
        self._body, self._evidence = Body.of(offered.shapes[:1]), list[CalibrationSet]()
        self._is_new, self._seed = init is None, seed
        self._device: Device = device
        self._model = Model.untrained(rigid_with_pusher(offered), seed=seed) if init is None else copy.deepcopy(init)
        rollouts = self._model.to(device).rollouts
        assert isinstance(rollouts, RolloutPredictor)
        self._rollouts = rollouts
        self.networks = nn.ModuleDict(self._rollouts.networks)
        # It rehearses what it learned offline, as it now predicts it, lest a few new pushes overwrite that.
        self._examples = [
            self._examples_of(replace(planned, pose=self._rollouts.roll_out(planned).pose))
            for planned in self._planned(self._model.memory.commands[:_MOST_REHEARSED]).chunks()
        ]

    def forecast(self, commands: np.ndarray) -> Forecast:
        commands = np.asarray(commands, dtype=float).reshape(-1, 6)
        if not len(commands):
            return Forecast(*(part[:, :0] for part in self.forecast(np.ones(6))))
        opinions = map(self._opinions, self._planned(commands).chunks())
        parts = [(motions[:, :, -1].copy(), layers) for motions, layers in opinions]
        return Forecast(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))

    def final_poses(self, episodes: Episodes) -> np.ndarray:
        """(N, 7), as a rollout predicts them."""
        motion = self.forecast(np.asarray(episodes.command)).motion[:, None]
        return self._body.moved(episodes.pose[:, :1], motion, push_axes(episodes)[:, :1])[:, 0]

    def experience(self, episodes: Episodes, reward: np.ndarray) -> History:
        """Remember new pushes, and say how well they were foreseen."""
        motion = self._body.motion(episodes.opening().pose, episodes.pose, push_axes(episodes))
        opinions, embedding = self._opinions(episodes)
        expected = Forecast(opinions[:, :, -1], embedding)
        self._examples.append(self._examples_of(episodes))
        self._evidence.append(self._model.evidence(episodes))
        return History(
            commands=np.array(episodes.command),
            motion=motion,
            error=np.linalg.norm(expected.motion - motion[:, -1], axis=-1),
            unexplained=np.linalg.norm(opinions - motion, axis=-1).mean(axis=-1).min(axis=0),
            disagreement=expected.disagreement,
            reward=reward,
        )

    def practise(self, steps: int, rng: np.random.Generator) -> None:
        """Train on all that is remembered, for a time that does not grow with it."""
        examples = list(map(np.concatenate, zip(*self._examples, strict=True)))
        for member in self.networks.values():
            practise(member, self._rollouts.loss, examples, steps, self._rollouts.schedule(0), rng)

    def finished(self, episodes: Episodes) -> Model:
        """A whole model: these rollout networks, and a next-frame network trained now on all the episodes.

        Its certainty comes from the last pushes, as it foresaw them before it learned from them.
        """
        model = self._model
        if self._is_new:
            fresh = Model.untrained(episodes)
            normalisation = fresh.normalisation | {name: model.normalisation[name] for name in ("rollout", "familiar")}
            model = Model(fresh.learner, fresh.signature, normalisation, self._seed)
            model.networks.load_state_dict(self.networks.state_dict(), strict=False)
        model.curves, last = {}, math.ceil(_CALIBRATING_SHARE * len(self._evidence))
        model.calibration = calibrate(self._evidence[-last:])
        model.remember(episodes, np.zeros(len(episodes), dtype=bool), self._seed)
        return model.to(self._device).fit_network("next", episodes, self._seed)

    def _opinions(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """The motions (opinions, N, F, 6), and the members' last hidden layers side by side (images, N, D)."""
        opinions = self._rollouts.opinions(episodes)
        ends = np.array([opinion.states(np.array([-1]))[:, 0] for opinion in opinions])
        layers = [np.hstack(members) for members in ends.reshape(-1, len(self.networks), *ends.shape[1:])]
        return np.array([opinion.motion for opinion in opinions]), np.array(layers)

    def _examples_of(self, episodes: Episodes) -> list[np.ndarray]:
        """Without the plain misses, which teach nothing, unless hardly anything else is left."""
        views = views_of(episodes)
        arrays = [np.concatenate(each) for each in zip(*map(self._rollouts.examples_of, views), strict=True)]
        near = arrays[0].any(axis=1)
        return [array[near if near.sum() > len(views) else slice(None)].astype(np.float32) for array in arrays]

    def _planned(self, commands: np.ndarray) -> Episodes:
        return Episodes.planned(commands, self._start_pose, self._polyflap)

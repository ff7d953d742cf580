"""The learner of an exploration: the default rollout ensemble, trained a little after each batch of pushes."""

import copy
from dataclasses import replace

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from ..config import Device
from ..drives.drive import Forecast, History
from .baselines import rigid_with_pusher
from .layers import tensors_for
from .model import Model
from .motion import Body, push_axes
from .rollout import SCHEDULE, RolloutPredictor, rollout_loss
from .training import practise

_MOST_REHEARSED = 5000


class OnlineLearner:
    def __init__(self, offered: Episodes, init: Model | None, seed: int, device: Device = "cpu") -> None:
        """`offered` are planned pushes. They set the normalisation, so that it is the same for every drive."""
        assert offered.polyflap is not None
        self._polyflap, self._start_pose, self._body = offered.polyflap, offered.pose[0, 0], Body.of(offered.polyflap)
        self._is_new, self._seed = init is None, seed
        self._device: Device = device
        self._model = Model.untrained(rigid_with_pusher(offered), seed=seed) if init is None else copy.deepcopy(init)
        rollouts = self._model.to(device).rollouts
        assert isinstance(rollouts, RolloutPredictor)
        self._rollouts = rollouts
        self.networks = nn.ModuleDict(self._rollouts.networks)
        # It rehearses what it learned offline, as it now predicts it, lest a few new pushes overwrite that.
        self._examples = [
            self._rollouts.examples(replace(planned, pose=self._rollouts.roll_out(planned)))[0]
            for planned in self._planned(self._model.commands[:_MOST_REHEARSED]).chunks()
        ]

    def forecast(self, commands: np.ndarray) -> Forecast:
        commands = np.asarray(commands, dtype=float).reshape(-1, 6)
        if not len(commands):
            return Forecast(*(part[:, :0] for part in self.forecast(np.ones(6))))
        opinions = map(self._rollouts.opinions, self._planned(commands).chunks())
        parts = [(motions[:, :, -1].copy(), layers) for motions, layers in opinions]
        return Forecast(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))

    def final_poses(self, episodes: Episodes) -> np.ndarray:
        """(N, 7), as a rollout predicts them."""
        motion = self.forecast(np.asarray(episodes.command)).motion[:, None]
        return self._body.moved(episodes.pose[:, :1], motion, push_axes(episodes)[:, :1])[:, 0]

    def experience(self, episodes: Episodes, reward: np.ndarray) -> History:
        """Remember new pushes, and say how well they were foreseen."""
        motion = self._body.motion(episodes.opening().pose, episodes.pose, push_axes(episodes))
        opinions, embedding = self._rollouts.opinions(episodes)
        expected = Forecast(opinions[:, :, -1], embedding)
        self._examples.append(self._rollouts.examples(episodes)[0])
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
        examples = tensors_for(self.networks, *map(np.concatenate, zip(*self._examples, strict=True)))
        for member in self.networks.values():
            practise(member, rollout_loss, examples, steps, SCHEDULE, rng)

    def finished(self, episodes: Episodes) -> Model:
        """A whole model: these rollout networks, and a next-frame network trained now on all the episodes."""
        model = self._model
        if self._is_new:
            fresh = Model.untrained(episodes)
            normalisation = fresh.normalisation | {"rollout": model.normalisation["rollout"]}
            model = Model(fresh.learner, fresh.signature, normalisation, self._seed)
            model.networks.load_state_dict(self.networks.state_dict(), strict=False)
        model.curves = {}
        return model.to(self._device).fit(episodes, self._seed, only="next")

    def _planned(self, commands: np.ndarray) -> Episodes:
        return Episodes.planned(commands, self._start_pose, self._polyflap)

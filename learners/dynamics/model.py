"""A learned model of pushing: its networks, their normalisation, and what they were trained on."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from ...core.outcome import predicted_outcomes
from ...core.pose import without_sign_flips
from ...datasets.features import Normaliser, control_features, frame_features
from ...datasets.fingerprints import episode_fingerprints
from ..config import Device
from ..devices import choose_device, one_thread, seeded_weights
from .config import LearnerConfig
from .next_frame import NextFramePredictor
from .paper import PaperPredictor
from .rollout import RolloutPredictor
from .signature import require_fit, signature_of
from .training import Checkpoint


class Model:
    def __init__(
        self, learner: LearnerConfig, signature: dict[str, Any], normalisation: dict[str, Any], seed: int = 0
    ) -> None:
        self.learner, self.signature, self.normalisation = learner, signature, normalisation
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.curves: dict[str, list[Checkpoint]] = {}
        self.trained_on = np.empty(0, dtype=np.int64)
        self.commands = np.empty((0, 6))  # of its training episodes, in random order
        with seeded_weights(seed):
            if learner.network == "paper":
                self.next_frames = self.rollouts = PaperPredictor(normalisation, learner.features)
            else:
                self.next_frames = NextFramePredictor(normalisation["next"], learner.features)
                self.rollouts = RolloutPredictor(normalisation["rollout"])
        self.networks = nn.ModuleDict({**self.next_frames.networks, **self.rollouts.networks})

    @staticmethod
    def untrained(episodes: Episodes, learner: LearnerConfig = LearnerConfig(), seed: int = 0) -> "Model":
        """A model whose normalisation is that of these training episodes."""
        normalisation: dict[str, Any] = {"frames": Normaliser.fit(frame_features(episodes, learner.features)).to_json()}
        if learner.network == "paper":
            normalisation["controls"] = Normaliser.fit(control_features(episodes)).to_json()
        else:
            normalisation["next"] = NextFramePredictor.measure(episodes, learner.features)
            normalisation["rollout"] = RolloutPredictor.measure(episodes)
        return Model(learner, signature_of(episodes, learner.features), normalisation, seed)

    def to(self, device: Device) -> Self:
        self.networks.to(choose_device(device))
        return self

    def fit(self, episodes: Episodes, seed: int = 0, only: str | None = None) -> Self:
        """Train every network, or `only` one. They are independent, so workers can each take one."""
        self.require_fit(episodes)
        with one_thread():
            for name in [only] if only else self.networks:
                predictor = self.next_frames if name in self.next_frames.networks else self.rollouts
                self.curves[name] = predictor.fit(name, episodes, self.learner.epochs, seed)
        self.trained_on = np.union1d(self.trained_on, episode_fingerprints(episodes))
        if episodes.command is not None:
            commands = np.unique(np.concatenate([self.commands, episodes.command]), axis=0)
            self.commands = np.random.default_rng(seed).permutation(commands)
        return self

    def adopt(self, trained: "Model", name: str) -> None:
        """Take over one network from a copy that a worker has trained."""
        self.networks[name].load_state_dict(trained.networks[name].state_dict())
        self.curves[name], self.trained_on, self.commands = trained.curves[name], trained.trained_on, trained.commands

    def require_fit(self, episodes: Episodes) -> None:
        require_fit(self.signature, episodes, self.learner.features)

    def has_seen(self, episodes: Episodes) -> np.ndarray:
        """A training command with other noise counts too: one seed gives the same commands at any --noise."""
        known = {command.tobytes() for command in self.commands}
        repeats = False if episodes.command is None else [command.tobytes() in known for command in episodes.command]
        return np.isin(episode_fingerprints(episodes), self.trained_on) | repeats

    def predict_next(self, episodes: Episodes) -> Episodes:
        """The episodes, with every frame but the first predicted from the true frames before it."""
        self.require_fit(episodes)
        with one_thread():
            parts = [self.next_frames.predict_next(chunk) for chunk in episodes.chunks()]
        pose, joints = map(np.concatenate, zip(*parts, strict=True))
        joint_pos, joint_vel = (
            values if values.size else None for values in np.split(joints, [self.signature["joint_positions"]], -1)
        )
        return replace(episodes.opening(), pose=without_sign_flips(pose), joint_pos=joint_pos, joint_vel=joint_vel)

    def roll_out(self, episodes: Episodes) -> Episodes:
        """The episodes, with poses and outcomes predicted from the first frame and the pusher's path."""
        self.require_fit(episodes)
        opening = episodes.opening()
        with one_thread():
            pose = without_sign_flips(np.concatenate([self.rollouts.roll_out(c) for c in opening.chunks()]))
        outcome = None if opening.polyflap is None else predicted_outcomes(opening.polyflap, pose)
        return replace(opening, pose=pose, outcome=outcome, joint_pos=None, joint_vel=None)

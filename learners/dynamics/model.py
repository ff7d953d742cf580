"""A learned model of pushing: its networks, their normalisation, and what they were trained on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from ...core.episodes import Episodes
from ...core.outcome import OUTCOMES, predicted_outcomes
from ...core.polyflap import Polyflap
from ...core.pose import without_sign_flips
from ...core.shapes import pose_error
from ...datasets.features import Normaliser, control_features, frame_features
from ...datasets.fingerprints import episode_fingerprints
from ...datasets.folds import hold_out
from ...datasets.sources import Source, fingerprints_of, sample, with_flags
from ..config import Device
from ..devices import choose_device, one_thread, seeded_weights
from .certainty import Evidence, Signs, calibrate, probability_of, radius_of
from .config import LearnerConfig
from .direct import DirectPredictor
from .familiarity import is_familiar, measure_familiar
from .feedback import FeedbackPredictor
from .motion import Body
from .next_frame import NextFramePredictor
from .paper import PaperPredictor
from .signature import require_fit, signature_of
from .training import Checkpoint, Lesson

_MOST_MEASURED = 2000  # episodes that set the normalisation, and as many for the certainty
_FEWEST_FOR_RISK, _MOST_FOR_RISK = 1000, 20_000  # episodes that are held out, and episodes in all


class Model:
    def __init__(
        self, learner: LearnerConfig, signature: dict[str, Any], normalisation: dict[str, Any], seed: int = 0
    ) -> None:
        self.learner, self.signature, self.normalisation = learner, signature, normalisation
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.curves: dict[str, list[Checkpoint]] = {}
        self.calibration: dict[str, Any] | None = None
        self.trained_on = np.empty(0, dtype=np.int64)
        self.held_out = np.empty(0, dtype=np.int64)  # those of them that no gradient has seen
        self.commands = np.empty((0, 6))  # of its training episodes, in random order
        with seeded_weights(seed):
            if learner.network == "paper":
                self.next_frames = self.rollouts = PaperPredictor(normalisation, learner.features)
            else:
                self.next_frames = NextFramePredictor(normalisation["next"], learner.features)
                direct = normalisation["rollout"]
                self.rollouts = FeedbackPredictor() if direct is None else DirectPredictor(direct)
        self.networks = nn.ModuleDict({**self.next_frames.networks, **self.rollouts.networks})

    @staticmethod
    def untrained(source: Source, learner: LearnerConfig = LearnerConfig(), seed: int = 0) -> "Model":
        """A model whose normalisation is that of these training episodes."""
        episodes = sample(source, _MOST_MEASURED)
        normalisation: dict[str, Any] = {
            "frames": Normaliser.fit(frame_features(episodes, learner.features)).to_json(),
            "familiar": measure_familiar(episodes),
        }
        if learner.network == "paper":
            normalisation["controls"] = Normaliser.fit(control_features(episodes)).to_json()
        else:
            normalisation["next"] = NextFramePredictor.measure(episodes, learner.features)
            normalisation["rollout"] = (
                None if _wants_feedback(episodes) else DirectPredictor.measure(episodes, len(source))
            )
        return Model(learner, signature_of(episodes, learner.features), normalisation, seed)

    def to(self, device: Device) -> Self:
        self.networks.to(choose_device(device))
        return self

    def fit(self, source: Source, seed: int = 0) -> Self:
        for name in self.networks:
            self.fit_network(name, source, seed)
        return self.conclude(source, seed)

    def fit_network(self, name: str, source: Source, seed: int, scratch: Path | None = None) -> Self:
        """The networks are independent, so workers can each take one. Their examples wait in the folder `scratch`."""
        self.require_fit(next(source.chunks()))
        predictor = self.next_frames if name in self.next_frames.networks else self.rollouts
        with one_thread():
            lesson = Lesson(source, hold_out(source.group, seed), self.learner.epochs, seed, scratch)
            self.curves[name] = predictor.fit(name, lesson)
        return self

    def conclude(self, source: Source, seed: int) -> Self:
        """Once every network is trained: calibrate the certainty on the episodes that they held out."""
        prints, held = fingerprints_of(source), hold_out(source.group, seed)
        learned = np.union1d(np.setdiff1d(self.trained_on, self.held_out), prints[~held])
        if (fresh := held & ~np.isin(prints, learned)).any():
            unseen = [self.evidence(chunk) for chunk in sample(source, _MOST_MEASURED, fresh).chunks()]
            is_ample = fresh.sum() >= _FEWEST_FOR_RISK and unseen[0].outcome.size and unseen[0].of_risk.size
            self.calibration = calibrate(unseen, self._learned_touches(source, ~held) if is_ample else ())
        self.remember(source, seed)
        self.held_out = np.setdiff1d(self.trained_on, learned)
        return self

    def _learned_touches(self, source: Source, among: np.ndarray) -> Iterator[Evidence]:
        """From so many pushes the networks memorise little, so that their errors on these are like those on others."""
        drawn = np.random.default_rng(0).permutation(len(among)) < _MOST_FOR_RISK
        for chunk, own in with_flags(source, among & drawn):
            if (own := own & (chunk.outcome != "miss")).any():
                yield self.evidence(chunk[own])

    def remember(self, source: Source, seed: int) -> None:
        """Note these episodes as trained on, and their shapes and pushes as familiar."""
        self.trained_on = np.union1d(self.trained_on, fingerprints_of(source))
        if source.command is not None:
            commands = np.unique(np.concatenate([self.commands, source.command]), axis=0)
            self.commands = np.random.default_rng(seed).permutation(commands)
        episodes, known = sample(source, _MOST_MEASURED), self.normalisation["familiar"]
        new = measure_familiar(episodes)
        known["lowest"] = np.minimum(known["lowest"], new["lowest"]).tolist()
        known["highest"] = np.maximum(known["highest"], new["highest"]).tolist()
        if self.signature["polyflap"] != signature_of(episodes, self.learner.features)["polyflap"]:
            self.signature["polyflap"] = "various"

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
        """The episodes, with poses, outcomes and certainty from the first frame and the pusher's path."""
        self.require_fit(episodes)
        return Episodes.concatenate([self._with_certainty(*self._foresee(chunk)) for chunk in episodes.chunks()])

    def predict_pushes(self, commands: np.ndarray, pose: np.ndarray, polyflap: Polyflap) -> Episodes:
        """Rollouts of commands (N, 6) that have not been carried out, on a polyflap that lies at `pose`."""
        planned = Episodes.planned(commands, pose, polyflap)
        return Episodes.concatenate([self._with_certainty(*self._foresee(chunk)) for chunk in planned.chunks(512)])

    def _foresee(self, episodes: Episodes) -> tuple[Episodes, Signs]:
        opening = episodes.opening()
        with one_thread():
            pose, opinions = self.rollouts.roll_out(opening)
        outcome = None if opening.shapes is None else predicted_outcomes(opening.shapes, pose)
        predicted = replace(opening, pose=without_sign_flips(pose), outcome=outcome, joint_pos=None, joint_vel=None)
        return predicted, Signs.of(predicted, opinions)

    def evidence(self, episodes: Episodes) -> Evidence:
        predicted, signs = self._foresee(episodes)
        outcome = np.empty(0, dtype=str) if episodes.outcome is None else episodes.outcome
        return Evidence(*signs, pose_error(episodes.shapes, predicted.pose, episodes.pose), outcome)

    def _with_certainty(self, predicted: Episodes, signs: Signs) -> Episodes:
        """Far outside its training it knows only that the object stays about as near as the pusher travels."""
        if self.calibration is None:
            return predicted
        shape, travel = self.signature["polyflap"], predicted.pusher_travel()
        familiar = is_familiar(predicted, self.normalisation["familiar"], None if shape == "various" else shape)
        moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])
        anywhere = np.maximum(moved, travel) + 2 * Body.of(predicted.shapes).radius[..., 0]
        radius, probability = radius_of(signs, self.calibration), probability_of(signs, self.calibration)
        return replace(
            predicted,
            radius=np.where(familiar[:, None], np.minimum(radius, anywhere), anywhere),
            probability=None if probability is None else np.where(familiar[:, None], probability, 1 / len(OUTCOMES)),
            familiar=familiar,
        )


def _wants_feedback(episodes: Episodes) -> bool:
    if episodes.shapes is None or episodes.command is None:
        return False
    return bool(episodes.shapes.common is None or np.ptp(episodes.pose[:, 0], axis=0).max() > 0.01)

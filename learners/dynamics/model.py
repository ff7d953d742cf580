"""A learned model of pushing: its networks, their normalisation, and what they were trained on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from ...core.arguments import checked
from ...core.episodes import Episodes, Prediction
from ...core.errors import AffordlabError
from ...core.origin import Origin
from ...core.outcome import OUTCOMES, predicted_outcomes
from ...core.polyflap import Polyflap
from ...core.pose import without_sign_flips
from ...core.shapes import pose_error
from ...core.validation import checked_commands, checked_episodes, checked_poses
from ...datasets.features import Normaliser, control_features, frame_features
from ...datasets.folds import hold_out
from ...datasets.neighbours import joined
from ...datasets.repeats import Pushes, first_of_each
from ...datasets.sources import Source, pushes_of, sample, with_flags
from ..config import Device
from ..devices import choose_device, one_thread, seeded_weights
from .certainty import CalibrationSet, UncertaintyFeatures, calibrate, probability_of, radius_of
from .config import LearnerConfig, Rollouts
from .direct import DirectPredictor
from .familiarity import is_familiar, measure_familiar
from .feedback import FeedbackPredictor
from .memory import Memory
from .motion import Body
from .next_frame import NextFramePredictor
from .paper import PaperPredictor
from .signature import differences, frame_times, has_known_rate, rate_differences, refuse_any, signature_of
from .training import LossRecord, TrainingData

MOST_MEASURED = 2000  # episodes that set the normalisation, and as many for the certainty
_FEWEST_UNITS = 5  # to hold one out of
_FEWEST_FOR_RISK, _MOST_FOR_RISK = 1000, 20_000  # episodes that are held out, and episodes in all


class Model:
    def __init__(
        self, learner: LearnerConfig, signature: dict[str, Any], normalisation: dict[str, Any], seed: int = 0
    ) -> None:
        self.learner, self.signature, self.normalisation = learner, signature, normalisation
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.curves: dict[str, list[LossRecord]] = {}
        self.calibration: dict[str, Any] | None = None
        self.memory = Memory()
        self.origin: Origin | None = None  # of the data that it last trained on
        self.inheritance = ""  # in words, what it took from the model that it started from
        with seeded_weights(seed):
            if learner.network == "paper":
                self.next_frames = self.rollouts = PaperPredictor(normalisation, learner.features)
            else:
                following = normalisation["next"]
                self.next_frames = None if following is None else NextFramePredictor(following, learner.features)
                direct = normalisation["rollout"]
                self.rollouts = FeedbackPredictor(normalisation["paced"]) if direct is None else DirectPredictor(direct)
        self.networks = nn.ModuleDict(
            {**(self.next_frames.networks if self.next_frames else {}), **self.rollouts.networks}
        )

    @staticmethod
    def untrained(source: Source, learner: LearnerConfig = LearnerConfig(), seed: int = 0) -> "Model":
        """A model whose normalisation is that of these training episodes."""
        episodes = sample(source, MOST_MEASURED)
        normalisation: dict[str, Any] = {
            "frames": Normaliser.fit(frame_features(episodes, learner.features)).to_json(),
            "familiar": measure_familiar(episodes),
        }
        if learner.network == "paper":
            normalisation["controls"] = Normaliser.fit(control_features(episodes)).to_json()
        else:
            has_next = not episodes.are_endpoints
            normalisation["next"] = NextFramePredictor.measure(episodes, learner.features) if has_next else None
            is_direct = rollouts_for(episodes, learner) == "direct"
            normalisation["rollout"] = DirectPredictor.measure(episodes, len(source)) if is_direct else None
            normalisation["paced"] = True
        return Model(learner, signature_of(episodes, learner.features), normalisation, seed)

    @property
    def architecture(self) -> str:
        """In words, which networks run."""
        return self.rollouts.architecture

    def to(self, device: Device) -> Self:
        """These networks are too small to gain from a GPU, so auto is the CPU."""
        self.networks.to(choose_device("cpu" if device == "auto" else device))
        return self

    def fit(self, source: Source, seed: int = 0) -> Self:
        for name in self.networks:
            self.fit_network(name, source, seed)
        return self.calibrate(source, seed)

    def fit_network(self, name: str, source: Source, seed: int, scratch: Path | None = None) -> Self:
        """The networks are independent, so workers can each take one. Their examples wait in the folder `scratch`."""
        refuse_any(differences(self.signature, next(source.chunks()), self.learner.features))
        predictor = self.next_frames if self.next_frames and name in self.next_frames.networks else self.rollouts
        with one_thread():
            lesson = TrainingData(source, _held_out(source, seed), self.learner.epochs, seed, scratch)
            self.curves[name] = predictor.fit(name, lesson)
        return self

    def calibrate(self, source: Source, seed: int) -> Self:
        """Once every network is trained: calibrate the certainty on the episodes that they held out."""
        held = _held_out(source, seed)
        fresh = self.memory.never_learned(source, held)
        if fresh.any():
            episodes = sample(source, MOST_MEASURED, fresh)
            unseen = [self.evidence(chunk) for chunk in episodes.chunks()]
            is_ample = fresh.sum() >= _FEWEST_FOR_RISK and unseen[0].outcome.size and unseen[0].of_risk.size
            learned = self._learned_touches(source, ~held) if is_ample else ()
            self.calibration = calibrate(unseen, learned, first_of_each(Pushes.of(episodes)))
        else:  # an earlier training has learned them all, and its radius is not that of these weights
            self.calibration = (self.calibration or {}) | {"episodes": 0, "pushes": 0, "offsets": None}
        self.remember(source, fresh, seed)
        return self

    def _learned_touches(self, source: Source, among: np.ndarray) -> Iterator[CalibrationSet]:
        """From so many pushes the networks memorise little, so that their errors on these are like those on others."""
        drawn = np.random.default_rng(0).permutation(len(among)) < _MOST_FOR_RISK
        for chunk, own in with_flags(source, among & drawn):
            if (own := own & (chunk.outcome != "miss")).any():
                yield self.evidence(chunk[own])

    def remember(self, source: Source, never_learned: np.ndarray, seed: int) -> None:
        """Note these episodes as trained on, and their shapes and pushes as familiar."""
        self.memory = self.memory.with_training(source, never_learned, seed)
        self.origin = source.origin
        episodes, known = sample(source, MOST_MEASURED), self.normalisation["familiar"]
        new = measure_familiar(episodes)
        known["lowest"] = np.minimum(known["lowest"], new["lowest"]).tolist()
        known["highest"] = np.maximum(known["highest"], new["highest"]).tolist()
        if episodes.command is None:
            known["farthest"] = pose_error(episodes.shapes, episodes.pose, episodes.pose[:, :1]).max(axis=0).tolist()
        signature = signature_of(episodes, self.learner.features)
        if self.signature["polyflap"] != signature["polyflap"]:
            self.signature["polyflap"] = "various"
        self.signature["frame_rate"] = signature["frame_rate"]

    def misfit(self, episodes: Episodes, with_joints: bool = True) -> dict[str, str]:
        """What keeps it from predicting these episodes, by name. The default rollouts are the same for every arm."""
        differing = differences(self.signature, episodes, self.learner.features)
        differing |= rate_differences(self.signature, episodes)
        knows_its_arm = self.learner.network == "paper" or (with_joints and self.signature["joint_positions"])
        if knows_its_arm and self.origin and episodes.origin and not self.origin.has_arm_of(episodes.origin):
            differing["arm"] = f"{self.origin.arm} for the model, {episodes.origin.arm} in the data"
        return differing

    def require_fit(self, episodes: Episodes, with_joints: bool = True) -> None:
        refuse_any(self.misfit(episodes, with_joints))

    def has_seen(self, episodes: Episodes) -> np.ndarray:
        """For each episode (N,), whether the model was trained on that push, a repeat of it, or its group."""
        return self.memory.has_seen(checked_episodes(episodes))

    def predict_next(self, episodes: Episodes) -> Prediction:
        """The episodes, with every frame but the first predicted from the true frames before it."""
        episodes = checked_episodes(episodes)
        self.require_fit(episodes)
        return self.next_frames_of(episodes)

    def next_frames_of(self, episodes: Episodes) -> Prediction:
        """`predict_next`, for part of a dataset that is known to fit."""
        if self.next_frames is None:
            raise AffordlabError("This model learned from endpoints, which have no next frame. Use roll_out.")
        with one_thread():
            parts = [self.next_frames.predict_next(chunk) for chunk in episodes.chunks()]
        pose, joints = map(np.concatenate, zip(*parts, strict=True))
        joint_pos, joint_vel = (
            values if values.size else None for values in np.split(joints, [self.signature["joint_positions"]], -1)
        )
        predicted = replace(episodes.opening(), pose=without_sign_flips(pose), joint_pos=joint_pos, joint_vel=joint_vel)
        return Prediction.of(predicted)

    def roll_out(self, episodes: Episodes) -> Prediction:
        """The episodes, with poses, outcomes and certainty from the first frame and the pusher's path."""
        episodes = checked_episodes(episodes)
        self.require_fit(episodes, with_joints=False)
        return self.rollouts_of(episodes)

    def rollouts_of(self, episodes: Episodes) -> Prediction:
        """`roll_out`, for part of a dataset that is known to fit."""
        return Episodes.concatenate([self._with_certainty(*self._predict(chunk)) for chunk in episodes.chunks()])

    @property
    def predicts_commands(self) -> bool:
        needs_joints = self.learner.network == "paper" and self.signature["joint_positions"]
        return (
            self.signature["pusher"].startswith("a command") and bool(self.signature["polyflap"]) and not needs_joints
        )

    @checked
    def predict_pushes(self, commands: np.ndarray, pose: np.ndarray, polyflap: Polyflap) -> Prediction:
        """Rollouts of commands (N, 6) that have not been carried out, in the frames that the model was trained on.

        The polyflap lies at one `pose` (7,), or at one for each command (N, 7).
        """
        commands = checked_commands(commands)
        pose = checked_poses("The pose", pose)
        if pose.shape not in ((7,), (1, 7), (len(commands), 7)):
            raise AffordlabError(f"The pose has shape {pose.shape}, but must be one pose, or one for each command.")
        if not self.predicts_commands:
            raise AffordlabError(
                "This model was trained without commands or a polyflap, or is a paper network that needs the joints, "
                "so it cannot judge a push beforehand. Use roll_out on recorded episodes."
            )
        planned = Episodes.planned(commands, pose, polyflap, frame_times(self.signature))
        return Episodes.concatenate([self._with_certainty(*self._predict(chunk)) for chunk in planned.chunks(512)])

    def _predict(self, episodes: Episodes) -> tuple[Episodes, UncertaintyFeatures]:
        opening = episodes.opening()
        with one_thread():
            pose, opinions = self.rollouts.roll_out(opening)
        outcome = None if opening.shapes is None else predicted_outcomes(opening.shapes, pose)
        predicted = replace(opening, pose=without_sign_flips(pose), outcome=outcome, joint_pos=None, joint_vel=None)
        return predicted, UncertaintyFeatures.of(predicted, opinions)

    def evidence(self, episodes: Episodes) -> CalibrationSet:
        predicted, signs = self._predict(episodes)
        outcome = np.empty(0, dtype=str) if episodes.outcome is None else episodes.outcome
        return CalibrationSet(*signs, pose_error(episodes.shapes, predicted.pose, episodes.pose), outcome)

    def _with_certainty(self, predicted: Episodes, signs: UncertaintyFeatures) -> Prediction:
        """Far outside its training, or with too few pushes held out, it knows only how far the object can get."""
        if self.calibration is None:
            return Prediction.of(predicted)
        shape, travel = self.signature["polyflap"], predicted.pusher_travel()
        known = self.normalisation["familiar"]
        familiar = is_familiar(predicted, known, None if shape == "various" else shape)
        familiar &= has_known_rate(self.signature, predicted)
        moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])
        # In a log, the object may have been thrown or dropped.
        farthest = np.maximum(travel, known.get("farthest", 0))
        anywhere = np.maximum(moved, farthest) + 2 * Body.of(predicted.shapes).radius[..., 0]
        radius, probability = radius_of(signs, self.calibration), probability_of(signs, self.calibration)
        return Prediction.of(
            predicted,
            radius=np.where(familiar[:, None], np.minimum(radius, anywhere), anywhere),
            probability=None if probability is None else np.where(familiar[:, None], probability, 1 / len(OUTCOMES)),
            familiar=familiar,
        )


def rollouts_for(episodes: Episodes, learner: LearnerConfig) -> Rollouts:
    """The kind that the default network takes for these training episodes."""
    if episodes.shapes is None or episodes.command is None or episodes.are_endpoints:
        if learner.rollouts == "feedback":
            raise AffordlabError(
                "--rollouts feedback needs each push's polyflap, command and frames. These data lack some."
            )
        return "direct"
    is_one_setup = episodes.shapes.common is not None and np.ptp(episodes.pose[:, 0], axis=0).max() <= 0.01
    return learner.rollouts or ("direct" if is_one_setup else "feedback")


def _held_out(source: Source, seed: int) -> np.ndarray:
    """Whole groups that share no push with the rest. Where nearly all groups do share some, whole pushes."""
    push_of = first_of_each(pushes_of(source))
    names, group_of = np.unique(source.group, return_inverse=True)
    unit_of = joined(group_of, np.column_stack([np.arange(len(source)), push_of]))
    has_groups = len(set(unit_of)) >= np.clip(len(names), 2, _FEWEST_UNITS)
    return hold_out(names[unit_of] if has_groups else push_of, seed)

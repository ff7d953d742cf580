"""A learned model of pushing: its networks, their normalisation, and what they were trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import numpy as np
from torch import nn

from ...core.arguments import checked
from ...core.episodes import Episodes, Prediction
from ...core.errors import AffordlabError, require_range
from ...core.objects.batches import pose_error
from ...core.objects.finger import BALL_RADIUS
from ...core.objects.shape import Shape
from ...core.origin import Origin
from ...core.outcome import OUTCOMES, predicted_outcomes
from ...core.pose import without_sign_flips
from ...core.pushing.config import FINGER_RADII
from ...core.validation import checked_commands, checked_episodes, checked_poses
from ...datasets.features import Normaliser, control_features, frame_features
from ...datasets.folds import hold_out
from ...datasets.neighbours import joined
from ...datasets.repeats import Pushes, first_of_each
from ...datasets.sources import Source, chunks_with_rows, pushes_of, sample
from ..config import Device
from ..devices import choose_device, one_thread, seeded_weights
from .certainty import Calibration, CalibrationSet, calibrate, probability_of, radius_of
from .config import LearnerConfig, Rollouts
from .direct import DirectPredictor
from .familiarity import is_familiar, measure_range, widen_range
from .feedback import FeedbackPredictor, can_sense, require_sensing
from .memory import Memory
from .motion import Body, may_be_lopsided
from .next_frame import NextFramePredictor
from .normalisation import DefaultNormalisation, Normalisation, PaperNormalisation
from .paper import PaperPredictor
from .signature import (
    VARIOUS,
    Signature,
    differences,
    frame_times,
    has_known_rate,
    rate_differences,
    refuse_any,
    signature_of,
)
from .training import LossRecord, TrainingData
from .uncertainty_features import UncertaintyFeatures

if TYPE_CHECKING:  # a scene needs shapely, which training does without
    from ...core.pushing.state import SceneState

MOST_MEASURED = 2000  # episodes that set the normalisation, and as many that calibrate
_FEWEST_GROUPS = 5  # to hold one out of
_FEWEST_HELD_OUT_FOR_RISK = 1000  # episodes
_MOST_DRAWN_FOR_RISK = 20_000  # episodes
_COMMANDS_PER_CHUNK = 512
_SAME_START_TOLERANCE = 0.01  # in each of a pose's seven numbers


class Model:
    """Predicts how a pushed object moves, and how uncertain that is. Get one from `train` or `load_model`.

    In the shapes below, N counts episodes and F their frames. Lengths are in metres.
    """

    def __init__(
        self, learner: LearnerConfig, signature: Signature, normalisation: Normalisation, seed: int = 0
    ) -> None:
        """With untrained networks, whose first weights follow from `seed`."""
        self.learner = learner
        self.signature = signature
        self.normalisation = normalisation
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.curves: dict[str, list[LossRecord]] = {}  # by network
        self.calibration: Calibration | None = None
        self.memory = Memory()
        self.origin: Origin | None = None  # of the data that it last trained on
        self.inheritance = ""  # in words, what it took from the model that it started from

        with seeded_weights(seed):
            self.next_frames, self.rollouts = _new_predictors(learner, normalisation)
        self.networks = nn.ModuleDict()
        if self.next_frames is not None:
            self.networks.update(self.next_frames.networks)
        self.networks.update(self.rollouts.networks)

    @staticmethod
    def untrained(source: Source, learner: LearnerConfig = LearnerConfig(), seed: int = 0) -> "Model":
        """A model whose normalisation is that of these training episodes."""
        episodes = sample(source, MOST_MEASURED)
        normalisation = _measure_normalisation(episodes, len(source), learner)
        return Model(learner, signature_of(episodes, learner.features), normalisation, seed)

    @property
    def architecture(self) -> str:
        """In words, which networks run."""
        return self.rollouts.architecture

    def to(self, device: Device) -> Self:
        """Move the networks to a device. They are too small to gain from a GPU, so auto is the CPU."""
        self.networks.to(choose_device("cpu" if device == "auto" else device))
        return self

    # Training

    def fit(self, source: Source, seed: int = 0) -> Self:
        """Train every network in turn, and then calibrate."""
        for name in self.networks:
            self.fit_network(name, source, seed)
        return self.calibrate(source, seed)

    def fit_network(self, name: str, source: Source, seed: int, scratch: Path | None = None) -> Self:
        """Train one network. The networks are independent, so workers can each take one.

        Args:
            name: A key of `networks`.
            source: The training episodes, of which about a tenth are held out to validate.
            seed: Chooses those, and the order of the batches. Give every network and `calibrate` the same.
            scratch: The folder in which the examples wait. By default, the system's temporary one.
        """
        refuse_any(differences(self.signature, next(source.chunks()), self.learner.features))
        predictor = self.rollouts
        if self.next_frames is not None and name in self.next_frames.networks:
            predictor = self.next_frames
        with one_thread():
            data = TrainingData(source, _held_out(source, seed), self.learner.epochs, seed, scratch)
            self.curves[name] = predictor.fit(name, data)
        return self

    def calibrate(self, source: Source, seed: int) -> Self:
        """Once every network is trained with this `seed`, calibrate the uncertainty on what they held out."""
        held_out = _held_out(source, seed)
        never_learned = self.memory.never_learned(source, held_out)
        if never_learned.any():
            episodes = sample(source, MOST_MEASURED, never_learned)
            unseen = [self.calibration_set(chunk) for chunk in episodes.chunks()]
            trained_on: Iterable[CalibrationSet] = ()
            if never_learned.sum() >= _FEWEST_HELD_OUT_FOR_RISK and unseen[0].has_outcomes:
                trained_on = self._touches_among(source, ~held_out)
            self.calibration = calibrate(unseen, trained_on, push_of=first_of_each(Pushes.of(episodes)))
        else:
            # An earlier training has learned them all, and its radius is not that of these weights.
            no_radius = Calibration(episodes=0, pushes=0, offsets=None)
            self.calibration = no_radius if self.calibration is None else self.calibration | no_radius
        self.remember(source, never_learned, seed)
        return self

    def calibration_set(self, episodes: Episodes) -> CalibrationSet:
        """Roll recorded episodes out, and set the uncertainty features beside the true errors and outcomes."""
        predicted, features = self._roll_out_with_features(episodes)
        error = pose_error(episodes.shapes, predicted.pose, episodes.pose)
        outcome = np.empty(0, dtype=str) if episodes.outcome is None else episodes.outcome
        return CalibrationSet(features, error, outcome)

    def _touches_among(self, source: Source, among: np.ndarray) -> Iterator[CalibrationSet]:
        """In chunks, a sample of the episodes that `among` (N,) marks, without the misses.

        From so many pushes the networks memorise little, so their errors on these are like those on new ones.
        """
        drawn = np.random.default_rng(0).permutation(len(among)) < _MOST_DRAWN_FOR_RISK
        for chunk, chosen in chunks_with_rows(source, among & drawn):
            touches = chosen & (chunk.outcome != "miss")
            if touches.any():
                yield self.calibration_set(chunk[touches])

    def remember(self, source: Source, never_learned: np.ndarray, seed: int) -> None:
        """Note these episodes as trained on, and their shapes and pushes as familiar.

        Args:
            source: The N training episodes.
            never_learned: (N,), those of them that no gradient has seen.
            seed: Shuffles the commands that are kept to rehearse.
        """
        self.memory = self.memory.with_training(source, never_learned, seed)
        self.origin = source.origin
        episodes = sample(source, MOST_MEASURED)
        widen_range(self.normalisation["familiar"], episodes)
        signature = signature_of(episodes, self.learner.features)
        if self.signature["polyflap"] != signature["polyflap"]:
            self.signature["polyflap"] = VARIOUS
        self.signature["frame_rate"] = signature["frame_rate"]

    # Which data it suits

    def misfit(self, episodes: Episodes, with_joints: bool = True) -> dict[str, str]:
        """What keeps it from predicting these episodes: a sentence for each property that differs, by name.

        The default rollouts are the same for every arm, so the arm matters to that network only `with_joints`.
        """
        differing = differences(self.signature, episodes, self.learner.features)
        differing |= rate_differences(self.signature, episodes)
        arm_matters = self.learner.network == "paper" or (with_joints and self.signature["joint_positions"] > 0)
        if arm_matters and self.origin and episodes.origin and not self.origin.has_arm_of(episodes.origin):
            differing["arm"] = f"{self.origin.arm} for the model, {episodes.origin.arm} in the data"
        return differing

    def require_fit(self, episodes: Episodes, with_joints: bool = True) -> None:
        """Raise an AffordlabError that lists any `misfit`, or says that its rollouts cannot sense these objects."""
        refuse_any(self.misfit(episodes, with_joints))
        if isinstance(self.rollouts, FeedbackPredictor):
            require_sensing(episodes)

    def has_seen(self, episodes: Episodes) -> np.ndarray:
        """For each episode (N,), whether the model was trained on that push, a repeat of it, or its group."""
        return self.memory.has_seen(checked_episodes(episodes))

    @property
    def predicts_commands(self) -> bool:
        """Whether `predict_pushes` can be used: a command and a shape are all that it needs."""
        knows_commands = self.signature["pusher"].startswith("a command")
        knows_shapes = bool(self.signature["polyflap"])
        needs_joints = self.learner.network == "paper" and self.signature["joint_positions"] > 0
        return knows_commands and knows_shapes and not needs_joints

    # Predicting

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
        pose = np.concatenate([part.pose for part in parts])
        joints = np.concatenate([part.joints for part in parts])
        joint_pos, joint_vel = np.split(joints, [self.signature["joint_positions"]], axis=-1)
        predicted = replace(
            episodes.opening(),
            pose=without_sign_flips(pose),
            joint_pos=joint_pos if joint_pos.size else None,
            joint_vel=joint_vel if joint_vel.size else None,
        )
        return Prediction.of(predicted)

    def roll_out(self, episodes: Episodes) -> Prediction:
        """The episodes, with poses (N, F, 7), outcomes and uncertainty from the first frame and the pusher's path."""
        episodes = checked_episodes(episodes)
        self.require_fit(episodes, with_joints=False)
        return self.rollouts_of(episodes)

    def rollouts_of(self, episodes: Episodes) -> Prediction:
        """`roll_out`, for part of a dataset that is known to fit."""
        return Episodes.concatenate([self._predict(chunk) for chunk in episodes.chunks()])

    @checked
    def predict_pushes(
        self, commands: np.ndarray, pose: np.ndarray, shape: Shape, finger_radius: float | None = None
    ) -> Prediction:
        """Rollouts of commands that have not been carried out, in the frames that the model was trained on.

        Args:
            commands: (N, 6): the tip's start x, y, z in metres, the heading in radians, the length in metres, and
                the duration in seconds.
            pose: (7,), where the object lies: x, y, z in metres and a quaternion. Or (N, 7), one for each command.
            shape: The object's.
            finger_radius: Of the finger's ball, in metres. By default, the middle of those that it was trained with.
        """
        commands = checked_commands(commands)
        pose = checked_poses("The pose", pose)
        if pose.shape not in ((7,), (1, 7), (len(commands), 7)):
            raise AffordlabError(f"The pose has shape {pose.shape}, but must be one pose, or one for each command.")
        if not self.predicts_commands:
            raise AffordlabError(
                "This model was trained without commands or a shape, or is a paper network that needs the joints, "
                "so it cannot judge a push beforehand. Use roll_out on recorded episodes."
            )
        if finger_radius is None:
            trained_with = {} if self.origin is None else self.origin.scene
            finger_radius = float(np.mean(trained_with.get("finger_radius", BALL_RADIUS)))
        require_range("The finger's radius", finger_radius, *FINGER_RADII)
        planned = Episodes.planned(commands, pose, shape, frame_times(self.signature), finger_radius)
        return Episodes.concatenate([self._predict(chunk) for chunk in planned.chunks(_COMMANDS_PER_CHUNK)])

    def predict_from(self, state: "SceneState", commands: np.ndarray) -> Prediction:
        """`predict_pushes` of commands (N, 6) in a scene. Of the object, only the shape and the pose are read."""
        return self.predict_pushes(commands, state.pose, state.shape, state.finger_radius)

    def _predict(self, episodes: Episodes) -> Prediction:
        """Out of distribution, or with too few pushes held out, it knows only how far the object can get."""
        predicted, features = self._roll_out_with_features(episodes)
        if self.calibration is None:
            return Prediction.of(predicted)

        familiar = self._is_familiar(predicted)
        largest_error = self._largest_error(predicted)
        calibrated_radius = np.minimum(radius_of(features, self.calibration), largest_error)
        radius = np.where(familiar[:, None], calibrated_radius, largest_error)

        probability = probability_of(features, self.calibration)
        if probability is not None:
            probability = np.where(familiar[:, None], probability, 1 / len(OUTCOMES))
        return Prediction.of(predicted, radius=radius, probability=probability, familiar=familiar)

    def _roll_out_with_features(self, episodes: Episodes) -> tuple[Episodes, UncertaintyFeatures]:
        opening = episodes.opening()
        with one_thread():
            pose, members = self.rollouts.roll_out(opening)
        outcome = None if opening.shapes is None else predicted_outcomes(opening.shapes, pose)
        predicted = replace(opening, pose=without_sign_flips(pose), outcome=outcome, joint_pos=None, joint_vel=None)
        return predicted, UncertaintyFeatures.of(predicted, members)

    def _is_familiar(self, episodes: Episodes) -> np.ndarray:
        shape = self.signature["polyflap"]
        only_shape = None if shape == VARIOUS else shape
        is_in_range = is_familiar(episodes, self.normalisation["familiar"], only_shape)
        return is_in_range & has_known_rate(self.signature, episodes)

    def _largest_error(self, predicted: Episodes) -> np.ndarray:
        """(N, F), in metres: how far the object is predicted or able to get, plus twice its radius."""
        distance_moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])
        # In a log, the object may have been thrown or dropped, and so get further than the pusher.
        reach = np.maximum(predicted.pusher_travel(), self.normalisation["familiar"].get("farthest", 0))
        return np.maximum(distance_moved, reach) + 2 * Body.of(predicted.shapes).radius[..., 0]


def rollouts_for(episodes: Episodes, learner: LearnerConfig) -> Rollouts:
    """The kind of rollout that the default network takes for these training episodes."""
    if episodes.shapes is None or episodes.command is None or episodes.are_endpoints or not can_sense(episodes):
        if learner.rollouts == "feedback":
            raise AffordlabError(
                "--rollouts feedback needs each push's polyflap, command and frames, and a finger of the usual radius. "
                "These data lack some."
            )
        return "direct"
    if learner.rollouts is not None:
        return learner.rollouts
    has_one_shape = episodes.shapes.common is not None
    has_one_start = np.ptp(episodes.pose[:, 0], axis=0).max() <= _SAME_START_TOLERANCE
    return "direct" if (has_one_shape and has_one_start) or may_be_lopsided(episodes) else "feedback"


def _measure_normalisation(episodes: Episodes, count: int, learner: LearnerConfig) -> Normalisation:
    """For `count` training episodes, of which `episodes` are a sample."""
    frames = Normaliser.fit(frame_features(episodes, learner.features)).to_json()
    familiar = measure_range(episodes)
    if learner.network == "paper":
        controls = Normaliser.fit(control_features(episodes)).to_json()
        return PaperNormalisation(frames=frames, familiar=familiar, controls=controls)
    is_direct = rollouts_for(episodes, learner) == "direct"
    return DefaultNormalisation(
        frames=frames,
        familiar=familiar,
        next=None if episodes.are_endpoints else NextFramePredictor.measure(episodes, learner.features),
        rollout=DirectPredictor.measure(episodes, count) if is_direct else None,
        paced=True,
    )


def _new_predictors(
    learner: LearnerConfig, normalisation: Normalisation
) -> tuple[PaperPredictor | NextFramePredictor | None, PaperPredictor | DirectPredictor | FeedbackPredictor]:
    """That of the next frame, and that of rollouts. The paper's one network is both."""
    if learner.network == "paper":
        paper = PaperPredictor(cast(PaperNormalisation, normalisation), learner.features)
        return paper, paper

    normalisation = cast(DefaultNormalisation, normalisation)
    next_frames = None
    if normalisation["next"] is not None:
        next_frames = NextFramePredictor(normalisation["next"], learner.features)
    if normalisation["rollout"] is not None:
        return next_frames, DirectPredictor(normalisation["rollout"])
    return next_frames, FeedbackPredictor(normalisation["paced"])


def _held_out(source: Source, seed: int) -> np.ndarray:
    """(N,): whole groups that share no push with the rest. Where nearly all groups do share some, whole pushes."""
    push_of = first_of_each(pushes_of(source))
    group_names, group_of = np.unique(source.group, return_inverse=True)
    episode_and_first_repeat = np.column_stack([np.arange(len(source)), push_of])
    joined_group_of = joined(group_of, episode_and_first_repeat)
    has_enough_groups = len(set(joined_group_of)) >= np.clip(len(group_names), 2, _FEWEST_GROUPS)
    return hold_out(group_names[joined_group_of] if has_enough_groups else push_of, seed)

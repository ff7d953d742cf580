"""A world model of pushing: whatever predicts, with what it was trained on and how sure it can be."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arguments import checked
from ...core.episodes import Episodes, Prediction
from ...core.errors import AffordlabError, require_range
from ...core.objects.batches import pose_error
from ...core.objects.finger import BALL_RADIUS
from ...core.objects.shape import Shape
from ...core.origin import Origin
from ...core.outcome import OUTCOMES, predicted_outcomes
from ...core.pose import without_sign_flips
from ...core.predictor import Predictor
from ...core.pushing.config import FINGER_RADII
from ...core.validation import checked_commands, checked_episodes, checked_poses
from ...datasets.features import FeatureSet, Normaliser
from ...datasets.folds import held_out_of
from ...datasets.repeats import Pushes, first_of_each
from ...datasets.sources import Source, fingerprints_of, sample
from ..config import Device
from ..devices import choose_device, one_thread, seeded_weights
from .calibration import Calibration, CalibrationSet, Spread, calibrate, probability_of, radius_of
from .catalogue import features_of, measure_normalisation, new_dynamics
from .checkpoints import Label
from .config import LearnerConfig
from .context import Context, with_earlier_evidence
from .dynamics import Dynamics, Rollouts
from .familiarity import is_familiar, widened
from .geometric.belief import LATENT, true_evidence
from .geometric.dynamics import GeometricDynamics
from .geometric.steps import at_known_height
from .memory import Memory
from .motion import Body
from .normalisation import Normalisation
from .schedule import Schedule
from .signature import VARIOUS, Signature, differences, frame_times, rate_differences, refuse_any, signature_of
from .training import LossRecord, Trainee, TrainingData, has_blown_up, train_together

if TYPE_CHECKING:  # a scene needs shapely, which training does without
    from ...core.pushing.state import SceneState

MOST_MEASURED = 2000  # episodes that set the normalisation
_MOST_CALIBRATING = 10_000  # episodes
_CALIBRATING_SHARE = 0.25  # of the calls of `partial_fit`, the latest
_PUSHES_PER_CHUNK = 512
_MOST_SAMPLED_POSES = 100_000_000  # in one call, which take 5.6 GB
_SAMPLED_POSES_PER_CHUNK = 1_000_000


class Model:
    """Predicts how a pushed object moves, and how uncertain that is. Get one from `train` or `load_model`.

    In the shapes below, N counts episodes and F their frames. Lengths are in metres.
    """

    def __init__(
        self, learner: LearnerConfig | Predictor, signature: Signature, normalisation: Normalisation, seed: int = 0
    ) -> None:
        """Untrained, with first weights that follow from `seed`."""
        self.learner = learner
        self.signature = signature
        self.normalisation = normalisation
        self.frame_normaliser = Normaliser.from_json(normalisation["frames"])
        self.curves: dict[str, list[LossRecord]] = {}  # by network
        self.schedules: dict[str, Schedule] = {}  # of its last whole training, by kind of network
        self.calibration: Calibration | None = None
        self.memory = Memory()
        self.origin: Origin | None = None  # of the data that it last trained on
        self.inheritance = ""  # in words, what it took from the model that it started from
        with seeded_weights(seed):
            self.dynamics = self._new_dynamics()
        self.networks = nn.ModuleDict(self.dynamics.networks)
        self._context: Context | None = None  # see `remembering`
        self._foreseen: list[CalibrationSet] = []  # of each call of `partial_fit`, before it learned

    @staticmethod
    def untrained(source: Source, learner: LearnerConfig | Predictor = LearnerConfig(), seed: int = 0) -> "Model":
        """A model whose normalisation is that of these training episodes."""
        episodes = sample(source, MOST_MEASURED)
        normalisation = measure_normalisation(episodes, len(source), learner)
        return Model(learner, signature_of(episodes, features_of(learner)), normalisation, seed)

    def _new_dynamics(self) -> Dynamics:
        return new_dynamics(self.learner, self.normalisation)

    @property
    def architecture(self) -> str:
        """In words, what predicts."""
        return self.dynamics.architecture

    @property
    def description(self) -> str:
        """Sentences on what it runs, with the flags that would pin how it was trained."""
        schedules = [f"{kind} with {schedule.in_words()}" for kind, schedule in self.schedules.items()]
        trained = f" It trained {', and '.join(schedules)}." if schedules else ""
        if any(map(has_blown_up, self.curves.values())):
            trained += " The training DIVERGED, and early weights were kept. Give a lower --learning-rate."
        return f"It runs {self.architecture}.{trained} {self.inheritance}".strip()

    @property
    def features(self) -> FeatureSet:
        return features_of(self.learner)

    @property
    def network(self) -> str | None:
        """As --network names it; None for a user's own predictor."""
        return self.learner.network if isinstance(self.learner, LearnerConfig) else None

    def to(self, device: Device) -> Self:
        """Move the networks to a device. They are too small to gain from a GPU, so auto is the CPU."""
        self.networks.to(choose_device("cpu" if device == "auto" else device))
        return self

    # Training

    def fit(self, source: Source, seed: int = 0) -> Self:
        """Train every part, and then calibrate."""
        fit_together([Fitting(self, source, seed)])
        return self.calibrate(source, seed)

    def fit_part(self, part: str, source: Source, seed: int, checkpoints: Path | None = None) -> Self:
        """Train one of `dynamics.parts`. They are independent, so workers can each take one. See `Fitting`."""
        fit_together([Fitting(self, source, seed, parts=[part])], checkpoints)
        return self

    def prepare(self, parts: Sequence[str], source: Source, seed: int, scratch: Path | None) -> dict[str, Trainee]:
        """Those parts, ready to train. Their examples wait in `scratch`, or else in the system's temporary folder."""
        refuse_any(differences(self.signature, next(source.chunks()), self.features))
        return self.dynamics.prepare(parts, TrainingData(source, self._held_out(source, seed), seed, scratch))

    def calibrate(self, source: Source, seed: int) -> Self:
        """Once every part is trained with this `seed`, calibrate the uncertainty on what they held out."""
        never_learned = self.memory.never_learned(source, self._held_out(source, seed))
        if never_learned.any():
            episodes = sample(source, _MOST_CALIBRATING, never_learned)
            episodes = Episodes.concatenate(list(self.in_turn(episodes)))
            self.calibration = calibrate(self._calibration_set(episodes), first_of_each(Pushes.of(episodes)))
        elif self.dynamics.is_calibrated:  # an earlier training has learned them all, so nothing can judge a radius
            self.calibration = calibrate(CalibrationSet(*np.empty((4, 0))))
        self._remember(source, never_learned, seed)
        self.schedules = self.dynamics.schedules(len(source))
        return self

    @checked
    def partial_fit(self, episodes: Episodes, steps: int = 200, seed: int = 0) -> "Model":
        """Learn from further episodes, together with those of earlier calls, in a time that does not grow with them.

        It is then calibrated afresh on the latest new ones, as it foresaw them before it learned from them.

        Args:
            episodes: Of the kind that it was made for.
            steps: Of the optimiser, for each network of its rollouts.
            seed: Of their batches.
        """
        episodes = checked_episodes(episodes)
        require_range("The number of steps", steps, 0)
        self.require_fit(episodes)
        new = episodes[~np.isin(fingerprints_of(episodes), self.memory.trained_on)]
        if len(new) and self.dynamics.is_calibrated and (self.dynamics.networks or len(self.memory.trained_on)):
            self._foreseen.append(self._calibration_set(new))
            latest = self._foreseen[-math.ceil(_CALIBRATING_SHARE * len(self._foreseen)) :]
            self.calibration = calibrate(CalibrationSet.concatenate(latest))
        with one_thread():
            self.dynamics.partial_fit(episodes, steps, np.random.default_rng(seed))
        self._remember(episodes, np.zeros(len(episodes), dtype=bool), seed)
        return self

    def _held_out(self, source: Source, seed: int) -> np.ndarray:
        return held_out_of(source, seed) if self.dynamics.is_calibrated else np.zeros(len(source), dtype=bool)

    def _calibration_set(self, episodes: Episodes) -> CalibrationSet:
        parts = []
        for chunk in episodes.chunks(_PUSHES_PER_CHUNK):
            with one_thread():
                rollouts = self.dynamics.roll_out(self.opening_of(chunk))
                spread = Spread.of(rollouts)
            parts.append(
                CalibrationSet(
                    spread=spread.metres[:, -1],
                    error=pose_error(chunk.shapes, rollouts.pose[:, -1:], chunk.pose[:, -1:])[:, 0],
                    outcome_shares=np.empty(0) if spread.outcome_shares is None else spread.outcome_shares,
                    outcome=np.empty(0, dtype=str) if chunk.outcome is None else chunk.outcome,
                )
            )
        return CalibrationSet.concatenate(parts)

    def _remember(self, source: Source, never_learned: np.ndarray, seed: int) -> None:
        """Note these N episodes as trained on and as familiar. No gradient has seen those that are marked (N,)."""
        self.memory = self.memory.with_training(source, never_learned, seed)
        self.origin = source.origin
        episodes = sample(source, MOST_MEASURED)
        self.normalisation["familiar"] = widened(self.normalisation["familiar"], self._as_it_sees(episodes))
        if self.signature["polyflap"] != signature_of(episodes, self.features)["polyflap"]:
            self.signature["polyflap"] = VARIOUS

    # Which data it suits

    def misfit(self, episodes: Episodes, mode: str = "rollout") -> dict[str, str]:
        """What keeps it from predicting these episodes in a mode: a phrase for each property that differs, by name."""
        differing = differences(self.signature, episodes, self.features) | rate_differences(self.signature, episodes)
        reads_joints = self.signature["joint_positions"] > 0 and (mode == "next" or self.network == "paper")
        arm_matters = reads_joints or self.network == "paper"
        if arm_matters and self.origin and episodes.origin and not self.origin.has_arm_of(episodes.origin):
            differing["arm"] = f"{self.origin.arm} for the model, {episodes.origin.arm} in the data"
        if not reads_joints:
            differing = {name: how for name, how in differing.items() if not name.startswith("joint")}
        if mode == "rollout" and self.dynamics.takes_any_path:
            has_pusher = episodes.command is not None or episodes.tip is not None
            lacks_yaw = episodes.command is None and episodes.tip_yaw is None and self._reads_yaw
            needs_other_pusher = lacks_yaw or has_pusher == (self.signature["pusher"] == "absent")
            matters = {"shape", "pusher"} if needs_other_pusher else {"shape"}
            differing = {name: how for name, how in differing.items() if name in matters}
        return differing

    def require_fit(self, episodes: Episodes, mode: str = "rollout") -> None:
        """Raise an AffordlabError that lists any `misfit`."""
        refuse_any(self.misfit(episodes, mode))

    def has_seen(self, episodes: Episodes) -> np.ndarray:
        """For each episode (N,), whether the model was trained on that push, a repeat of it, or its group."""
        return self.memory.has_seen(checked_episodes(episodes))

    @property
    def predicts_commands(self) -> bool:
        """Whether `predict_pushes` can be used: a command and a shape are all that it needs."""
        pusher = self.signature["pusher"]
        knows_commands = pusher.startswith("a command") or (self.dynamics.takes_any_path and pusher != "absent")
        needs_joints = self.network == "paper" and self.signature["joint_positions"] > 0
        return knows_commands and bool(self.signature["polyflap"]) and not needs_joints

    @property
    def finger_radius(self) -> float:
        """The mean of those that it was trained with."""
        return self.signature.get("finger_radius", BALL_RADIUS)

    @property
    def _reads_yaw(self) -> bool:
        return isinstance(self.dynamics, GeometricDynamics) and self.dynamics.scales["turning"]

    def _as_it_sees(self, episodes: Episodes) -> Episodes:
        if isinstance(self.dynamics, GeometricDynamics):
            return at_known_height(episodes, self.dynamics.scales)
        return episodes

    # Earlier pushes of the same object

    @property
    def context(self) -> int:
        """How many earlier pushes of an object it can read; 0 if it has no memory."""
        return (self.learner.context or 0) if isinstance(self.learner, LearnerConfig) else 0

    @property
    def is_oracle(self) -> bool:
        return isinstance(self.learner, LearnerConfig) and self.learner.oracle

    def require_memory(self) -> GeometricDynamics:
        """Raise an AffordlabError unless it can read earlier pushes."""
        if not self.context or not isinstance(self.dynamics, GeometricDynamics):
            raise AffordlabError(
                "This model has no memory of earlier pushes. Use adaptive, or train one with --context."
            )
        return self.dynamics

    @checked
    def remembering(self, earlier: Episodes) -> "Model":
        """The same model, which now reads these pushes too whenever it predicts another push of their objects.

        An object is known by its name and its shape. Of each, the latest `context` pushes that came near are read.
        Nothing is trained. The two models share their weights, and this one remembers no more than it did.
        """
        earlier = checked_episodes(earlier)
        self.require_fit(earlier)
        return self.remembering_all(earlier)

    def remembering_all(self, earlier: Source) -> "Model":
        """`remembering`, for episodes that are known to fit."""
        self.require_memory()
        informed = copy.copy(self)
        informed._context = copy.deepcopy(self._context) or Context(self.context)
        for chunk in earlier.chunks():
            informed._context.remember(chunk, self.evidence_of(chunk))
        return informed

    def evidence_of(self, episodes: Episodes) -> np.ndarray:
        """(N, members, ...), what each of these pushes says of its object. `geometric/belief.py` explains it."""
        with one_thread():
            return self.require_memory().evidence_of(episodes)

    def in_turn(self, source: Source) -> Iterator[Episodes]:
        """Its chunks, in which each episode has the evidence of those before it, if the model has a memory."""
        return with_earlier_evidence(source, self.context, self.evidence_of) if self.context else source.chunks()

    def evidence_for(self, episodes: Episodes) -> np.ndarray:
        """(N, members, ...), all that it remembers of each one's object, but for that push itself."""
        evidence = np.zeros((len(episodes), len(self.require_memory().members), LATENT, LATENT + 1))
        if self._context is not None:
            for row, recalled in enumerate(self._context.recall(episodes)):
                evidence[row] = recalled
        return evidence

    def opening_of(self, episodes: Episodes) -> Episodes:
        """All that its rollouts are given: the openings, with what it remembers or, for an oracle, the physics."""
        opening = episodes.opening()
        if self.is_oracle:
            return replace(opening, evidence=true_evidence(episodes)[:, None])
        return opening if self._context is None else replace(opening, evidence=self.evidence_for(opening))

    # Predicting

    @checked
    def predict(
        self, episodes: Episodes, samples: int = 0, seed: int = 0, sample_frames: Sequence[int] | None = None
    ) -> Prediction:
        """The episodes, with poses (N, F, 7), outcomes and uncertainty from the first frame and the pusher's path.

        Args:
            episodes: Recorded, or from `planned`. Only their openings are read.
            samples: How many whole futures of each to draw, into the Prediction's `samples`.
            seed: Of those draws.
            sample_frames: The frames that the samples keep, such as [-1] for the last. By default, all.
        """
        episodes = checked_episodes(episodes)
        self.require_fit(episodes)
        return self.rollouts_of(episodes, samples, seed, sample_frames)

    def roll_out(self, episodes: Episodes) -> Prediction:
        """`predict`, without samples."""
        return self.predict(episodes)

    def rollouts_of(
        self, episodes: Episodes, samples: int = 0, seed: int = 0, sample_frames: Sequence[int] | None = None
    ) -> Prediction:
        """`predict`, for episodes that are known to fit."""
        frames = np.arange(episodes.frames)
        if sample_frames is not None:
            require_range("The number of sample_frames", len(sample_frames), 1)
            for frame in sample_frames:
                require_range("Each of the sample_frames", frame, -episodes.frames, episodes.frames - 1)
            frames = frames[list(sample_frames)]
        require_range("The number of samples", samples, 0, _MOST_SAMPLED_POSES // max(len(episodes) * len(frames), 1))
        require_range("The seed", seed, 0)
        rng = np.random.default_rng(seed)
        chunk_size = int(np.clip(_SAMPLED_POSES_PER_CHUNK // max(samples * len(frames), 1), 1, _PUSHES_PER_CHUNK))
        parts = []
        for chunk in episodes.chunks(chunk_size):
            with one_thread():
                rollouts = self.dynamics.roll_out(self.opening_of(chunk))
                predicted = self._with_certainty(rollouts)
                parts.append(replace(predicted, samples=_samples(rollouts, samples, frames, rng) if samples else None))
        return parts[0] if len(parts) == 1 else Episodes.concatenate(parts)

    def draw_future(self, opening: Episodes, rng: np.random.Generator) -> np.ndarray:
        """One future (N, F, 7) of each push, for episodes that are known to fit. It spares the work of a radius."""
        with one_thread():
            return _samples(self.dynamics.roll_out(self.opening_of(opening)), 1, np.arange(opening.frames), rng)[:, 0]

    def predict_next(self, episodes: Episodes) -> Prediction:
        """The episodes, with every frame but the first predicted from the true frames before it."""
        episodes = checked_episodes(episodes)
        if not self.dynamics.predicts_next:
            raise AffordlabError("This model predicts no next frame, as none does that learned from endpoints.")
        self.require_fit(episodes, "next")
        return self.next_frames_of(episodes)

    def next_frames_of(self, episodes: Episodes) -> Prediction:
        """`predict_next`, for episodes that are known to fit."""
        with one_thread():
            parts = [self.dynamics.predict_next(chunk) for chunk in episodes.chunks()]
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

    @checked
    def planned(
        self,
        commands: np.ndarray,
        pose: np.ndarray,
        shape: Shape,
        finger_radius: float | None = None,
        name: str = "",
    ) -> Episodes:
        """The openings of commands that have not been carried out.

        Args:
            commands: (N, 6): the tip's start x, y, z in metres, the heading in radians, the length in metres, and
                the duration in seconds.
            pose: (7,), where the object lies: x, y, z in metres and a quaternion. Or (N, 7), one for each command.
            shape: The object's.
            finger_radius: Of the finger's ball, in metres. By default, the one that the model was trained with.
            name: The object's, which tells apart those of one shape that the model has met.
        """
        commands = checked_commands(commands)
        pose = checked_poses("The pose", pose)
        if pose.shape not in ((7,), (1, 7), (len(commands), 7)):
            raise AffordlabError(f"The pose has shape {pose.shape}, but must be one pose, or one for each command.")
        if not self.predicts_commands:
            raise AffordlabError(
                "This model was trained without a shape or a pusher, or needs the arm's joints or a logged path, so "
                "it cannot judge a push beforehand. Use roll_out on recorded episodes, or import those with --objects."
            )
        finger_radius = self.finger_radius if finger_radius is None else finger_radius
        require_range("The finger's radius", finger_radius, *FINGER_RADII)
        times = frame_times(self.signature, commands[:, 5] if self.dynamics.takes_any_path else None)
        return Episodes.planned(commands, pose, shape, times, finger_radius, name)

    @checked
    def predict_pushes(
        self,
        commands: np.ndarray,
        pose: np.ndarray,
        shape: Shape,
        finger_radius: float | None = None,
        name: str = "",
        samples: int = 0,
        seed: int = 0,
    ) -> Prediction:
        """`predict` of what `planned` gives."""
        return self.rollouts_of(self.planned(commands, pose, shape, finger_radius, name), samples, seed)

    def predict_from(self, state: "SceneState", commands: np.ndarray) -> Prediction:
        """`predict_pushes` of commands (N, 6) in a scene. The object's true physics is not read."""
        return self.predict_pushes(commands, state.pose, state.shape, state.finger_radius, state.object.name)

    def differentiable_rollout(
        self, commands: Tensor, pose: np.ndarray, shape: Shape, finger_radius: float | None = None, name: str = ""
    ) -> Tensor:
        """The poses (N, F, 7) of `predict_pushes` as a tensor, with gradients to the `commands` (N, 6)."""
        if not isinstance(self.dynamics, GeometricDynamics):
            raise AffordlabError(f"Only the default network gives gradients, and this model runs {self.architecture}.")
        if not isinstance(commands, Tensor) or commands.dtype not in (torch.float32, torch.float64):
            raise AffordlabError(
                "The commands must be a tensor of float32 or float64, to which the gradients can flow."
            )
        commands = torch.atleast_2d(commands)
        planned = self.planned(commands.detach().cpu().numpy(), pose, shape, finger_radius, name)
        return self.dynamics.differentiable_poses(self.opening_of(planned), commands)

    def _with_certainty(self, rollouts: Rollouts) -> Prediction:
        """Out of distribution, or with too few pushes held out, it knows only how far the object can get."""
        opening = rollouts.opening
        outcome = None if opening.shapes is None else predicted_outcomes(opening.shapes, rollouts.pose)
        pose = without_sign_flips(rollouts.pose)
        predicted = replace(opening, pose=pose, outcome=outcome, joint_pos=None, joint_vel=None)
        familiar = self.is_familiar_by_frame(opening)
        if self.calibration is None:
            return Prediction.of(predicted, familiar=familiar[:, -1])

        radius, probability = self._calibrated(rollouts, predicted)
        largest_error = self._largest_error(predicted)
        radius = np.where(familiar, np.minimum(radius, largest_error), largest_error)
        if probability is not None:
            probability = np.where(familiar[:, -1:], probability, 1 / len(OUTCOMES))
        return Prediction.of(predicted, radius=radius, probability=probability, familiar=familiar[:, -1])

    def _calibrated(self, rollouts: Rollouts, predicted: Episodes) -> tuple[np.ndarray, np.ndarray | None]:
        """The radius (N, F), and the outcomes' probabilities (N, 4) if there are shapes."""
        assert self.calibration is not None
        spread = Spread.of(rollouts)
        shares = spread.outcome_shares
        probability = None if shares is None else probability_of(shares, self.calibration)
        return radius_of(spread.metres, self.calibration), probability

    def is_familiar_by_frame(self, opening: Episodes) -> np.ndarray:
        """(N, F), whether each push is so far like those that it was trained on."""
        return is_familiar(self._as_it_sees(opening), self.normalisation["familiar"], self.only_shape)

    @property
    def only_shape(self) -> str | None:
        """The JSON of its shape, if it has met one and no other."""
        return None if self.signature["polyflap"] == VARIOUS else self.signature["polyflap"]

    def _largest_error(self, predicted: Episodes) -> np.ndarray:
        """(N, F), in metres: how far the object is predicted or able to get, plus twice its radius."""
        distance_moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])
        reach = np.maximum(predicted.pusher_travel(), self.normalisation["familiar"].get("farthest", 0))
        return np.maximum(distance_moved, reach) + 2 * Body.of(predicted.shapes).radius[..., 0]


class Fitting(NamedTuple):
    """A model that is to be trained."""

    model: Model
    source: Source  # of which about a tenth is held out to validate
    seed: int  # chooses that, and the order of the batches; every part and `calibrate` need the same
    label: Label = Label("")  # which tells its networks from the other models'
    parts: Sequence[str] | None = None  # by default, all


def fit_together(fittings: Sequence[Fitting], checkpoints: Path | None = None) -> None:
    """Train several models in place, as stacks, without calibrating them. They resume from the folder `checkpoints`."""
    scratch = checkpoints if checkpoints is not None and checkpoints.is_dir() else None
    trainees = {}
    owners = {}
    with one_thread():
        for model, source, seed, label, parts in fittings:
            for name, trainee in model.prepare(parts or model.dynamics.parts, source, seed, scratch).items():
                trainees[label._replace(network=name)] = trainee
                owners[label._replace(network=name)] = model
        for label, curve in train_together(trainees, checkpoints).items():
            owners[label].curves[label.network] = curve


def _samples(rollouts: Rollouts, count: int, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N, count, K, 7). Where nothing moves, or the predictor has no distribution, each is the rollout."""
    samples = np.repeat(rollouts.pose[:, None, frames], count, axis=1)
    futures = rollouts.futures(count, frames, rng)
    if futures is not None:
        samples[rollouts.may_move] = futures
    return samples

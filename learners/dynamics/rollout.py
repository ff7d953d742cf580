"""The default predictor of whole pushes: an ensemble, each member of which also predicts the push's mirror image."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...datasets.sources import chunks_with_rows
from .examples import ExampleFile
from .motion import MIRRORED_MOTION, Body, push_axes, views_of
from .training import LossRecord, Schedule, TrainingData, train_epochs

Member = TypeVar("Member", bound=nn.Module)


class MemberPrediction(NamedTuple):
    """What one network of an ensemble predicts for N pushes of F frames. Lengths are in metres."""

    motion: np.ndarray  # (N, F, 6), away from the anchor
    predicted_error: np.ndarray  # (N, F), the error that it expects to make; zero where it has no such output
    hidden: np.ndarray  # (N, steps, D), its last hidden layer
    step_of_frame: np.ndarray  # (N, F), the step that writes each frame; -1 until the finger has come near
    clearance: np.ndarray  # (N,), between the commanded line and the object as it lies at first

    def states(self, frames: np.ndarray) -> np.ndarray:
        """The hidden layer (N, T, D) at some `frames` (T,); zero until the finger has come near."""
        steps = self.step_of_frame[:, frames, None]
        return np.take_along_axis(self.hidden, steps, axis=1) * (steps >= 0)


class Rollout(NamedTuple):
    """An ensemble's prediction, and those of its members."""

    pose: np.ndarray  # (N, F, 7)
    members: list[MemberPrediction]


class RolloutPredictor(ABC, Generic[Member]):
    """Trains and combines the members. A view is some episodes, or their mirror images."""

    networks: dict[str, Member]
    architecture: str  # in words
    is_mirrored = True

    @abstractmethod
    def schedule(self, episodes: int) -> Schedule:
        """How to train on so many episodes."""

    @abstractmethod
    def examples_of(self, view: Episodes) -> list[np.ndarray]:
        """The arguments of `loss`, with a row for each episode. The first says at which frames it may move."""

    @abstractmethod
    def loss(self, member: Member, *example: Tensor) -> Tensor:
        """A scalar, for a batch of rows from `examples_of`."""

    @abstractmethod
    def predict_view(self, view: Episodes) -> list[MemberPrediction]:
        """One prediction from each member."""

    def anchor(self, episodes: Episodes) -> np.ndarray:
        """The poses (N, F or 1, 7) from which motions count."""
        return episodes.pose[:, :1]

    def fit(self, name: str, data: TrainingData) -> list[LossRecord]:
        """Train the member of that name, and return its learning curve."""
        with ExampleFile(data.scratch) as examples:
            near_parts = []
            held_out_parts = []
            for chunk, chunk_held_out in chunks_with_rows(data.source, data.held_out):
                for view in views_of(chunk, self.is_mirrored):
                    arrays = self.examples_of(view)
                    examples.add(arrays)
                    near_parts.append(comes_near(arrays))
                    held_out_parts.append(chunk_held_out)
            near = np.concatenate(near_parts)
            held_out = np.concatenate(held_out_parts)

            # Plain misses teach nothing. They stay only if training or validation would otherwise have no rows.
            both_sides_come_near = (near & held_out).any() and (near & ~held_out).any()
            kept = near if both_sides_come_near else np.ones_like(near)
            return train_epochs(
                self.networks[name],
                self.loss,
                examples.read,
                training_rows=np.flatnonzero(kept & ~held_out),
                validation_rows=np.flatnonzero(kept & held_out),
                schedule=self.schedule(len(data.source)).for_data(data),
                rng=np.random.default_rng([data.seed, list(self.networks).index(name)]),
            )

    @torch.no_grad()
    def member_predictions(self, episodes: Episodes) -> list[MemberPrediction]:
        """Each member's of the push, and then each one's of its mirror image, mirrored back."""
        plain, *mirror_images = views_of(episodes, self.is_mirrored)
        predictions = self.predict_view(plain)
        for image in mirror_images:
            for prediction in self.predict_view(image):
                predictions.append(prediction._replace(motion=MIRRORED_MOTION * prediction.motion))
        return predictions

    def roll_out(self, episodes: Episodes) -> Rollout:
        """The median of the members' motions, from each episode's first frame and the pusher's path."""
        members = self.member_predictions(episodes)
        motion = np.median([member.motion for member in members], axis=0)
        pose = Body.of(episodes.shapes).moved(self.anchor(episodes), motion, push_axes(episodes))
        return Rollout(pose, members)


def comes_near(examples: list[np.ndarray]) -> np.ndarray:
    """For each row (N,) from `examples_of`, whether the finger comes near enough to move the object."""
    may_move = examples[0]
    return np.asarray(may_move.any(axis=1))

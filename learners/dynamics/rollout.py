"""The default predictor of whole pushes: an ensemble, each member of which also judges the push's mirror image."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.episodes import Episodes
from ...datasets.sources import with_flags
from .examples import ExampleFile
from .motion import MIRRORED_MOTION, Body, push_axes, views_of
from .training import LossRecord, Schedule, TrainingData, train_epochs


class MemberPrediction(NamedTuple):
    """What one network expects of N pushes. Lengths are in metres."""

    motion: np.ndarray  # (N, F, 6), away from the anchor
    doubt: np.ndarray  # (N, F), the error that it expects to make; zero where it has no such output
    hidden: np.ndarray  # (N, steps, D), its last hidden layer
    step_of: np.ndarray  # (N, F), the step that writes each frame; -1 until the finger has come near
    clearance: np.ndarray  # (N,), between the line and the polyflap as it lies at first

    def states(self, frames: np.ndarray) -> np.ndarray:
        """The hidden layer (N, frames, D) at some frames; zero until the finger has come near."""
        steps = self.step_of[:, frames, None]
        return np.take_along_axis(self.hidden, steps, axis=1) * (steps >= 0)


class Rollout(NamedTuple):
    pose: np.ndarray  # (N, F, 7)
    opinions: list[MemberPrediction]


class RolloutPredictor(ABC):
    networks: dict[str, Any]
    architecture: str  # in words

    @abstractmethod
    def schedule(self, episodes: int) -> Schedule: ...

    @abstractmethod
    def examples_of(self, view: Episodes) -> list[np.ndarray]:
        """The arguments of `loss`, with a row for each episode. The first says at which frames it may move."""

    @abstractmethod
    def loss(self, member: Any, *example: Tensor) -> Tensor: ...

    @abstractmethod
    def opinions_of(self, view: Episodes) -> list[MemberPrediction]:
        """One from each member."""

    def anchor(self, episodes: Episodes) -> np.ndarray:
        """The poses from which motions count."""
        return episodes.pose[:, :1]

    def fit(self, name: str, lesson: TrainingData) -> list[LossRecord]:
        """Train one member."""
        (source, held_out, epochs, seed, scratch), flags = lesson, []
        with ExampleFile(scratch) as examples:
            for chunk, held in with_flags(source, held_out):
                for arrays in map(self.examples_of, views_of(chunk)):
                    examples.add(arrays)
                    flags.append([arrays[0].any(axis=1), held])
            near, held = np.hstack(flags)
            # Plain misses teach nothing.
            kept = near | (len(set(held[near])) < 2)
            rows = np.flatnonzero(kept & ~held), np.flatnonzero(kept & held)
            schedule = self.schedule(len(source)).sized(len(source), epochs)
            rng = np.random.default_rng([seed, list(self.networks).index(name)])
            return train_epochs(self.networks[name], self.loss, examples.read, *rows, schedule, rng)

    @torch.no_grad()
    def opinions(self, episodes: Episodes) -> list[MemberPrediction]:
        """Each member's of the push, and then each one's of its mirror image, mirrored back."""
        return [
            opinion._replace(motion=signs * opinion.motion)
            for view, signs in zip(views_of(episodes), (1, MIRRORED_MOTION), strict=False)
            for opinion in self.opinions_of(view)
        ]

    def roll_out(self, episodes: Episodes) -> Rollout:
        opinions = self.opinions(episodes)
        motion = np.median([opinion.motion for opinion in opinions], axis=0)
        return Rollout(Body.of(episodes.shapes).moved(self.anchor(episodes), motion, push_axes(episodes)), opinions)

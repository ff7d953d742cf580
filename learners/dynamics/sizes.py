"""All that the default network chooses for itself by the amount of data. Each choice is printed, and has a flag."""

import math
from dataclasses import replace

from .config import LearnerConfig
from .normalisation import Ensemble
from .schedule import Schedule

_VERY_FEW = 250  # episodes
_FEW = 1000
_SOME = 2000
_NARROW = 64  # cells; with fewer, a network bears a higher learning rate
_LARGEST_BATCH = 256


def ensemble_for(learner: LearnerConfig, episodes: int) -> Ensemble:
    hidden = 40 if episodes <= _FEW else 64 if episodes <= _SOME else 96
    members = 3 if episodes <= _FEW else 2
    return Ensemble(hidden=learner.hidden or hidden, layers=learner.layers or 1, members=learner.members or members)


def rollout_steps_for(learner: LearnerConfig, episodes: int) -> int:
    """Of a long push. Few pushes cannot teach what finer steps would show."""
    return learner.rollout_steps or (6 if episodes <= _FEW else 12)


def near_for(cells: int) -> float:
    """The gap in metres beyond which a push is a miss. The noise rarely closes 4 mm.

    A narrow network is meant for few pushes, which hold too few grazes to learn that most of those miss too.
    """
    return 0.002 if cells < _NARROW else 0.004


def rollout_schedule(learner: LearnerConfig, episodes: int, cells: int) -> Schedule:
    doublings = round(0.6 * math.log2(max(episodes / _SOME, 1)))
    usual = Schedule(
        epochs=72 if cells < _NARROW else 80,
        batch_size=16 if episodes <= _VERY_FEW else min(32 * 2**doublings, _LARGEST_BATCH),
        learning_rate=0.012 if cells < _NARROW else 0.006,
        weight_decay=0.15 if cells < _NARROW else 0.05,
        uses_muon=True,
    )
    return usual.for_data(learner, episodes, epoch_decay=0.3)


def for_exploring(learner: LearnerConfig) -> LearnerConfig:
    """An exploration trains and tests after every few pushes, so its ensemble is lighter."""
    return replace(
        learner,
        members=learner.members or 2,
        rollout_steps=learner.rollout_steps or 4,
        next_epochs=learner.next_epochs or 10,
    )


def online_schedule(learner: LearnerConfig, cells: int) -> Schedule:
    """Of the rollouts, for a few steps after each few pushes. Its epochs mean nothing."""
    learning_rate = 0.02 if cells < _NARROW else 0.006
    usual = Schedule(epochs=1, batch_size=32, learning_rate=learning_rate, weight_decay=0.03, uses_muon=True)
    return usual.for_data(learner, 0, epoch_decay=0)


def next_frame_schedule(learner: LearnerConfig, episodes: int, cells: int) -> Schedule:
    learning_rate = 0.02 if cells < _NARROW else 0.006
    usual = Schedule(epochs=20, batch_size=16, learning_rate=learning_rate, weight_decay=0.05, uses_muon=True)
    schedule = usual.for_data(learner, episodes, epoch_decay=0.4)
    return schedule._replace(epochs=learner.next_epochs or schedule.epochs)

"""Which commands are alike."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

_DURATION_WEIGHT = 0.3


def command_space(candidates: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A map from commands to points, in which the candidates' start, heading and length vary about equally."""

    def features(commands: np.ndarray) -> np.ndarray:
        return np.column_stack([commands[:, :3], np.cos(commands[:, 3]), np.sin(commands[:, 3]), commands[:, 4:]])

    sample = features(candidates)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    scale = np.divide([1, 1, 1, 1, 1, 1, _DURATION_WEIGHT], deviation, out=0 * mean, where=deviation > 1e-9)
    return lambda commands: (features(commands) - mean) * scale


def nearest(candidates: np.ndarray, commands: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each candidate, the distances and indices (C, count) of the nearest `commands`, or of all if fewer."""
    space = command_space(candidates)
    distances, indices = KDTree(space(commands)).query(space(candidates), min(count, len(commands)))
    return np.reshape(distances, (len(candidates), -1)), np.reshape(indices, (len(candidates), -1))


def draw(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct indices, each drawn in proportion to its weight."""
    return np.argsort(-(log_weights + rng.gumbel(size=len(log_weights))))[:count]

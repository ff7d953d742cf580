"""Which commands are alike."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...core.pushing.candidates import as_the_object_meets

_FEATURE_WEIGHTS = (1, 1, 1, 1, 1, 1, 0.3, 1, 1)  # of `_features`
_MIN_DEVIATION = 1e-9  # a feature that varies less is left out


class CommandSpace:
    """Commands as points, standardised so that the start, heading and length of candidates (C, 6) vary equally."""

    def __init__(self, candidates: np.ndarray) -> None:
        features = _features(candidates)
        deviation = features.std(axis=0)
        self.dimensions = features.shape[1]
        self._mean = features.mean(axis=0)
        self._scale = np.divide(
            _FEATURE_WEIGHTS[: self.dimensions],
            deviation,
            out=np.zeros_like(deviation),
            where=deviation > _MIN_DEVIATION,
        )

    def points(self, commands: np.ndarray) -> np.ndarray:
        """The points (N, dimensions) of commands (N, 6 or 12)."""
        return (_features(commands) - self._mean) * self._scale


class Neighbours(NamedTuple):
    """The K nearest commands of each candidate, nearest first."""

    distances: np.ndarray  # (C, K), in standard deviations of the candidates
    indices: np.ndarray  # (C, K)


def nearest_neighbours(candidates: np.ndarray, commands: np.ndarray, count: int) -> Neighbours:
    """For each of the candidates (C, 6), the `count` nearest of the commands (N, 6), or all if there are fewer."""
    space = CommandSpace(candidates)
    distances, indices = KDTree(space.points(commands)).query(space.points(candidates), min(count, len(commands)))
    shape = (len(candidates), -1)
    return Neighbours(np.reshape(distances, shape), np.reshape(indices, shape))


def _features(commands: np.ndarray) -> np.ndarray:
    """x, y, z, the heading's cosine and sine, the length and the duration; and in a varied scene the object's size."""
    commands = as_the_object_meets(commands)
    heading = commands[:, 3]
    return np.column_stack([commands[:, :3], np.cos(heading), np.sin(heading), commands[:, 4:]])

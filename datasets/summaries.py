"""The statistics by which a learner normalises a feature, gathered a part at a time."""

from typing import NamedTuple

import numpy as np


class Summary(NamedTuple):
    """Of `count` frames. The other fields have the shape of one frame's value, and LeRobot's names."""

    min: np.ndarray
    max: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]

    @staticmethod
    def of(values: np.ndarray) -> "Summary":
        """Of values (frames, ...)."""
        values = values.astype(float)
        return Summary(values.min(axis=0), values.max(axis=0), values.mean(axis=0), values.std(axis=0), len(values))

    def joined(self, other: "Summary") -> "Summary":
        """Of the frames of both, by the law of total variance."""
        count = self.count + other.count
        share = other.count / count
        shift = other.mean - self.mean
        variance = (1 - share) * self.std**2 + share * other.std**2 + share * (1 - share) * shift**2
        least = np.minimum(self.min, other.min)
        most = np.maximum(self.max, other.max)
        return Summary(least, most, self.mean + share * shift, np.sqrt(variance), count)

    def as_lists(self) -> dict[str, list]:
        return {name: np.atleast_1d(values).tolist() for name, values in self._asdict().items()}

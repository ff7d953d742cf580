"""What a predictor of a user's own must offer, to be cross-validated beside ours."""

from typing import Protocol

import numpy as np

from .episodes import Episodes


class Predictor(Protocol):
    """It may also have `predict_next(past, frame)`, which returns the poses (N, 7) at that frame."""

    def fit(self, episodes: Episodes) -> object:
        """Learn from the training episodes. The result is ignored."""
        ...

    def roll_out(self, opening: Episodes) -> np.ndarray:
        """The poses (N, F, 7), from episodes in which the first frame is held throughout."""
        ...

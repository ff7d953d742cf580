"""What a predictor of a user's own must offer, to stand wherever our networks do."""

from typing import Protocol

import numpy as np

from .episodes import Episodes


class Predictor(Protocol):
    """It may also have any of these methods:

    - `predict_next(past, frame)` returns the poses (N, 7) at that frame.
    - `sample(opening, count, rng)` returns whole futures (N, count, F, 7), which give it a radius and probabilities.
    - `partial_fit(episodes)` learns from further episodes. Without it, exploring fits a fresh copy to them all.
    """

    def fit(self, episodes: Episodes) -> object:
        """Learn from the training episodes. The result is ignored."""
        ...

    def roll_out(self, opening: Episodes) -> np.ndarray:
        """The poses (N, F, 7), from episodes in which the first frame is held throughout."""
        ...

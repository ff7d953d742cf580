"""Affordances as directions: whether length, width and hook are straight lines through the latent space."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score

PROPERTIES = ("length", "width", "hook")
FEWEST_TOOLS = 100


class Directions(NamedTuple):
    """Properties are in centimetres."""

    centre: np.ndarray  # (16,) the latents of the mean tool
    mean: np.ndarray  # (3,)
    deviation: np.ndarray  # (3,)
    steps: np.ndarray  # (3, 16): the move that adds 1 cm to one property and leaves the others
    readings: np.ndarray  # (3, 16): what a move adds to each property
    explained: np.ndarray  # (3,) R² of the readings, on tools that were not fitted
    by_chance: np.ndarray  # (3,) likewise, when fitted to shuffled properties
    tools: int  # that R² was measured on

    def sweep(self, which: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Values of a property, from 1.5 deviations below its mean to as many above, and their latents."""
        values = np.linspace(
            max(0, (self.mean - 1.5 * self.deviation)[which]), (self.mean + 1.5 * self.deviation)[which], count
        )
        return values, self.centre + (values - self.mean[which])[:, None] * self.steps[which]


def find_directions(latents: np.ndarray, properties: np.ndarray, random: np.random.Generator) -> Directions:
    """Fit on every other tool, and test on the rest."""
    fitted, tested = slice(0, None, 2), slice(1, None, 2)
    # The ridge keeps latents that barely vary, which the decoder ignores, out of the readings.
    strength = 0.01 * len(latents[fitted])
    reader = Ridge(strength).fit(latents[fitted], properties[fitted])
    shuffled = Ridge(strength).fit(latents[fitted], random.permutation(properties[fitted]))
    explained, by_chance = (
        np.asarray(r2_score(properties[tested], each.predict(latents[tested]), multioutput="raw_values"))
        for each in (reader, shuffled)
    )
    steps = LinearRegression().fit(properties[fitted], latents[fitted]).coef_.T
    summary = latents.mean(axis=0), properties.mean(axis=0), properties.std(axis=0)
    return Directions(*summary, steps, reader.coef_, explained, by_chance, len(latents[tested]))


def movement(readings: np.ndarray, moves: np.ndarray) -> dict[str, Any]:
    """How far latent moves (count, 16) go along each direction, in centimetres."""
    along = moves @ readings.T
    return {
        name: {"mean": float(values.mean()), "deviation": float(values.std()), "n": len(values)}
        for name, values in zip(PROPERTIES, along.T, strict=True)
    }

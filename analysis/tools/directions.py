"""Affordances as directions: whether length, width and hook are straight lines through the latent space."""

from typing import NamedTuple, TypedDict

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score

PROPERTIES = ("length", "width", "hook")
FEWEST_TOOLS = 100
_RIDGE_PER_TOOL = 0.01  # it keeps latents that barely vary, which the decoder ignores, out of the readings
_SWEPT_DEVIATIONS = 1.5  # to either side of the mean


class Directions(NamedTuple):
    """Linear fits between latents and the three properties, which are in centimetres."""

    centre: np.ndarray  # (16,) the latents of the mean tool
    mean: np.ndarray  # (3,)
    deviation: np.ndarray  # (3,)
    steps: np.ndarray  # (3, 16): the move that adds 1 cm to one property and leaves the others
    readings: np.ndarray  # (3, 16): what a move adds to each property
    explained: np.ndarray  # (3,) R² of the readings, on tools that were not fitted
    by_chance: np.ndarray  # (3,) likewise, when fitted to shuffled properties
    tools: int  # that R² was measured on

    def sweep(self, which: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Even values (count,) about the mean of the property with index `which`, and their latents (count, 16)."""
        mean = self.mean[which]
        reach = _SWEPT_DEVIATIONS * self.deviation[which]
        values = np.linspace(max(0, mean - reach), mean + reach, count)
        return values, self.centre + (values - mean)[:, None] * self.steps[which]


class Movement(TypedDict):
    """How far `n` moves change one property, in centimetres."""

    mean: float
    deviation: float
    n: int


def find_directions(latents: np.ndarray, properties: np.ndarray, random: np.random.Generator) -> Directions:
    """Fit on every other tool, and test on the rest, from latents (tools, 16) and properties (tools, 3) in cm."""
    train = slice(0, None, 2)
    test = slice(1, None, 2)
    penalty = _RIDGE_PER_TOOL * len(latents[train])
    reader = Ridge(penalty).fit(latents[train], properties[train])
    shuffled = Ridge(penalty).fit(latents[train], random.permutation(properties[train]))

    def r_squared(fit: Ridge) -> np.ndarray:
        return np.asarray(r2_score(properties[test], fit.predict(latents[test]), multioutput="raw_values"))

    return Directions(
        centre=latents.mean(axis=0),
        mean=properties.mean(axis=0),
        deviation=properties.std(axis=0),
        steps=LinearRegression().fit(properties[train], latents[train]).coef_.T,
        readings=reader.coef_,
        explained=r_squared(reader),
        by_chance=r_squared(shuffled),
        tools=len(latents[test]),
    )


def movement(readings: np.ndarray, moves: np.ndarray) -> dict[str, Movement]:
    """How far latent moves (count, 16) go along each direction, by the `readings` (3, 16) of `Directions`."""
    along = moves @ readings.T
    return {
        name: Movement(mean=float(values.mean()), deviation=float(values.std()), n=len(values))
        for name, values in zip(PROPERTIES, along.T, strict=True)
    }

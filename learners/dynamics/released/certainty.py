"""A radius for each frame, and a probability for each outcome, from a stored `calibration`.

With the features x_f of frame f,

    log(radius_f + LENGTH_FLOOR) = min(x_f · slopes + offsets_f, widest_f)

A model of much data also has a *risk* network, whose mixture of three normal distributions is over the logarithm of the
final error. It moves all of a push's frames up or down together. The probabilities are softmax(x · outcome_weights).
"""

from typing import Any

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import norm

from ....datasets.features import Normaliser
from .uncertainty_features import LENGTH_FLOOR, UncertaintyFeatures

_RADII = np.geomspace(0.0004, 0.3, 90)  # metres, among which the risk network chooses
_LEAST_COVERAGE = 0.7  # of a push's own distribution, unless the radius would then exceed the ceiling
_TYPICAL_ERROR = 0.007  # metres
_COMPONENT_MEANS = np.array([-1, 0, 2])  # of log(error / _TYPICAL_ERROR), for an output of 0
_LEAST_DEVIATION = 0.1
_DEVIATION_SCALE = 0.6


def radius_of(features: UncertaintyFeatures, calibration: dict[str, Any]) -> np.ndarray:
    """(N, F), in metres. Infinite if too few pushes calibrated."""
    if calibration["offsets"] is None:
        return np.full(features.for_radius.shape[:2], np.inf)
    log_radius = features.for_radius @ calibration["slopes"]
    if "risk" in calibration:
        log_radius += np.log(_final_radius(features.for_risk, calibration["risk"]))[:, None] - log_radius[:, -1:]
    log_radius = np.minimum(log_radius + calibration["offsets"], calibration["widest"])
    return np.maximum(np.exp(log_radius) - LENGTH_FLOOR, LENGTH_FLOOR)


def probability_of(features: UncertaintyFeatures, calibration: dict[str, Any]) -> np.ndarray | None:
    """(N, 4), of each of OUTCOMES. None if the training data had no outcomes."""
    weights = calibration.get("outcome_weights")
    return None if weights is None else softmax(features.for_outcome @ weights, axis=1)


def _final_radius(features: np.ndarray, risk: dict[str, Any]) -> np.ndarray:
    """(N,): the radius r that maximises price × P(error ≤ r) − r, for `features` (N, R)."""
    weights = {name: np.array(values) for name, values in risk["weights"].items()}
    hidden = Normaliser.from_json(risk["traits"]).apply(features) @ weights["0.weight"].T + weights["0.bias"]
    outputs = (hidden * expit(hidden)) @ weights["3.weight"].T + weights["3.bias"]
    logits, mean_shifts, log_deviations = np.split(outputs[:, None], 3, axis=2)
    deviations = _LEAST_DEVIATION + _DEVIATION_SCALE * np.exp(log_deviations)
    by_component = norm.cdf(np.log(_RADII / _TYPICAL_ERROR)[:, None], mean_shifts + _COMPONENT_MEANS, deviations)
    cdf = (softmax(logits, axis=2) * by_component).sum(axis=2)  # (N, radii)

    most_profitable = _RADII[(risk["price"] * cdf - _RADII).argmax(axis=1)]
    least_allowed = _RADII[(cdf[:, :-1] < _LEAST_COVERAGE).sum(axis=1)]
    return np.maximum(most_profitable, np.minimum(least_allowed, risk["ceiling"]))

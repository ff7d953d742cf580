"""A rollout's uncertainty, calibrated on held-out errors: a radius for each frame, a probability for each outcome.

The radius is conformalised quantile regression of the log error. With the features x_f of frame f,

    log(radius_f + LENGTH_FLOOR) = min(x_f · slopes + offsets_f, widest_f)

The slopes are fitted to the COVERAGE quantile. Each frame's offset is then the conformal bound of the residuals.
With much data, the network of `risk.py` moves all of a push's frames up or down together before that last step.

The probabilities are a multinomial logistic regression, softmax(x · outcome_weights).
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from ...core.outcome import OUTCOMES, one_hot
from .conformal import COVERAGE, conformal_bound, is_enough, tolerance_bound
from .risk import RiskModel, final_radius, learn_risk
from .uncertainty_features import LENGTH_FLOOR, UncertaintyFeatures

# Both regressions are drawn towards a prior, which with few held-out pushes mostly holds.
_PRIOR_SLOPES = np.array([0.35, 0.35, 0, 0, 0])  # the radius grows with disagreement and with predicted error
_SLOPE_PENALTY = 20.0
_PRIOR_LOGIT = 3.0  # of the outcome that the rollout itself shows
_OUTCOME_PENALTY = 4.0

_PINBALL_SHARPNESS = 20
_FITTED_FRAME_STRIDE = 5
_LAST_FRAME_REPEATS = 3  # of 70 frames, it then counts as much as a fifth of the others together

_MANY_PUSHES = 200  # from which the errors' own quantiles can be trusted
_WIDEST_QUANTILE = 0.96

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from weights to a loss and its gradient


class Calibration(TypedDict):
    """The `calibration` in a model's `config.json`. The equations are at the top of this file."""

    episodes: int  # that were held out
    pushes: int  # the distinct ones among them that touched the object
    offsets: list[float] | None  # (F,); None if those pushes are too few for a radius
    slopes: NotRequired[list[float]]  # (5,); there if `offsets` are
    widest: NotRequired[list[float]]  # (F,), in log metres; likewise
    risk: NotRequired[RiskModel]
    outcome_weights: NotRequired[list[list[float]]]  # (21, 4); there if outcomes were recorded


class CalibrationSet(NamedTuple):
    """The features of N rollouts, beside what happened."""

    features: UncertaintyFeatures
    error: np.ndarray  # (N, F), in metres
    outcome: np.ndarray  # (N,), or empty where it was not recorded

    @staticmethod
    def concatenate(parts: Sequence["CalibrationSet"]) -> "CalibrationSet":
        return CalibrationSet(
            features=UncertaintyFeatures.concatenate([part.features for part in parts]),
            error=np.concatenate([part.error for part in parts]),
            outcome=np.concatenate([part.outcome for part in parts]),
        )

    @property
    def has_outcomes(self) -> bool:
        """Whether outcomes were both recorded and predicted."""
        return self.outcome.size > 0 and self.features.for_outcome.size > 0


def calibrate(
    held_out: Sequence[CalibrationSet], trained_on: Iterable[CalibrationSet] = (), push_of: np.ndarray | None = None
) -> Calibration:
    """Fit the radius and the outcomes' probabilities.

    Args:
        held_out: In chunks, N episodes that the networks have not learned from.
        trained_on: In chunks, many training episodes that touch the object, or none. They train the risk network.
        push_of: (N,), a number that the repeats of a push share. By default, all pushes are distinct.
    """
    held = CalibrationSet.concatenate(held_out)
    episodes = len(held.error)
    if push_of is None:
        push_of = np.arange(episodes)

    # Misses are nearly half of all pushes and easy to predict, so they would hide a radius that is too small.
    touched = held.outcome != "miss" if len(held.outcome) else np.ones(episodes, dtype=bool)
    pushes = len(set(push_of[touched]))

    calibration = Calibration(episodes=episodes, pushes=pushes, offsets=None)
    if is_enough(pushes):
        _add_radius(calibration, held.features.select(touched), held.error[touched], trained_on)
    if held.has_outcomes:
        calibration["outcome_weights"] = _fit_outcome_weights(held.features.for_outcome, held.outcome).tolist()
    return calibration


def radius_of(features: UncertaintyFeatures, calibration: Calibration) -> np.ndarray:
    """(N, F), in metres, which the error stays within at the rate COVERAGE. Infinite if too few pushes calibrated."""
    if calibration["offsets"] is None:
        return np.full(features.for_radius.shape[:2], np.inf)
    assert "widest" in calibration
    log_radius = _log_radius_before_offsets(features, calibration) + calibration["offsets"]
    log_radius = np.minimum(log_radius, calibration["widest"])
    return np.maximum(np.exp(log_radius) - LENGTH_FLOOR, LENGTH_FLOOR)


def probability_of(features: UncertaintyFeatures, calibration: Calibration) -> np.ndarray | None:
    """(N, 4), of each of OUTCOMES. None if the training data had no outcomes."""
    weights = calibration.get("outcome_weights")
    if weights is None:
        return None
    return softmax(features.for_outcome @ weights, axis=1)


def _add_radius(
    calibration: Calibration, features: UncertaintyFeatures, error: np.ndarray, trained_on: Iterable[CalibrationSet]
) -> None:
    """Fill in the slopes, the cap, the risk network and the offsets, from the held-out pushes that touched."""
    pushes = calibration["pushes"]
    has_many_pushes = pushes >= _MANY_PUSHES
    log_error = np.log(error + LENGTH_FLOOR)  # (N, F)

    calibration["slopes"] = _fit_slopes(features.for_radius, log_error).tolist()

    # Without many pushes the cap is log(1 m), which is as good as none.
    widest = np.quantile(log_error, _WIDEST_QUANTILE, axis=0) if has_many_pushes else np.zeros(error.shape[1])
    calibration["widest"] = widest.tolist()

    risk = _fit_risk(trained_on, features.for_risk, np.exp(log_error[:, -1]))
    if risk is not None:
        calibration["risk"] = risk

    residuals = log_error - _log_radius_before_offsets(features, calibration)
    # No offset can cover an error above the cap, so such an error ranks as the worst.
    scores = np.where(log_error > widest, residuals.max(axis=0), residuals)
    offsets = conformal_bound(scores, pushes)
    if not has_many_pushes:
        offsets = np.maximum(offsets, tolerance_bound(residuals, pushes))
    calibration["offsets"] = offsets.tolist()


def _log_radius_before_offsets(features: UncertaintyFeatures, calibration: Calibration) -> np.ndarray:
    """(N, F): x_f · slopes. If there is a risk network, that is shifted to meet its radius at the last frame."""
    assert "slopes" in calibration
    log_radius = features.for_radius @ calibration["slopes"]
    if "risk" not in calibration:
        return log_radius
    log_final_radius = np.log(final_radius(features.for_risk, calibration["risk"]))
    return log_radius - log_radius[:, -1:] + log_final_radius[:, None]


def _fit_slopes(features: np.ndarray, log_error: np.ndarray) -> np.ndarray:
    """(5,), by quantile regression of `log_error` (N, F) on `features` (N, F, 5).

    For the residual u = log error − x · slopes − intercept, the quantile τ and the sharpness k, the smoothed
    pinball loss is (τ − 1) u + log(1 + exp(k u)) / k. It is summed over the episodes, and averaged over some
    frames. The intercept is dropped, since the offsets take its place.
    """
    spaced_frames = np.arange(1, log_error.shape[1], _FITTED_FRAME_STRIDE)
    frames = np.concatenate([spaced_frames, np.full(_LAST_FRAME_REPEATS, -1)])
    inputs = features[:, frames]
    targets = log_error[:, frames]

    def pinball_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        intercept = weights[0]
        slopes = weights[1:]
        residual = targets - inputs @ slopes - intercept
        loss = (COVERAGE - 1) * residual + np.logaddexp(0, _PINBALL_SHARPNESS * residual) / _PINBALL_SHARPNESS
        gradient_by_prediction = (1 - COVERAGE - expit(_PINBALL_SHARPNESS * residual)) / len(frames)
        gradient_by_intercept = gradient_by_prediction.sum()
        gradient_by_slopes = np.einsum("nf,nfs->s", gradient_by_prediction, inputs)
        return loss.sum() / len(frames), np.append(gradient_by_intercept, gradient_by_slopes)

    prior_intercept = np.quantile(targets - inputs @ _PRIOR_SLOPES, COVERAGE)
    weights = _minimise_near_prior(pinball_loss, np.append(prior_intercept, _PRIOR_SLOPES), _SLOPE_PENALTY)
    return weights[1:]


def _fit_risk(
    trained_on: Iterable[CalibrationSet], held_features: np.ndarray, held_error: np.ndarray
) -> RiskModel | None:
    """None without training episodes. Of each chunk only what the risk network reads is kept, to spare memory."""
    features = []
    final_errors = []
    for chunk in trained_on:
        features.append(chunk.features.for_risk)
        final_errors.append(chunk.error[:, -1] + LENGTH_FLOOR)
    if not features:
        return None
    return learn_risk(np.concatenate(features), np.concatenate(final_errors), held_features, held_error, COVERAGE)


def _fit_outcome_weights(features: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """W (S, 4), which minimises the cross-entropy −Σ log softmax(x W)[outcome] for `features` x (N, S)."""
    happened = one_hot(outcome)
    shape = (features.shape[1], len(OUTCOMES))

    def cross_entropy(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probability = log_softmax(features @ weights.reshape(shape), axis=1)
        gradient = features.T @ (np.exp(log_probability) - happened)
        return -log_probability[happened].sum(), gradient.ravel()

    # The first features are the predicted outcome, one-hot, so this prior believes the rollout.
    prior = _PRIOR_LOGIT * np.eye(*shape)
    return _minimise_near_prior(cross_entropy, prior.ravel(), _OUTCOME_PENALTY).reshape(shape)


def _minimise_near_prior(objective: Objective, prior: np.ndarray, penalty: float) -> np.ndarray:
    """The weights w that minimise objective(w) + penalty |w − prior|²."""

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(weights)
        deviation = weights - prior
        return loss + penalty * np.square(deviation).sum(), gradient + 2 * penalty * deviation

    return minimize(penalised, prior, jac=True, method="L-BFGS-B").x

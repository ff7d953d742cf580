"""How sure a rollout is: a radius for each frame and a probability for each outcome, fitted to held-out errors."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from ...core.episodes import Episodes
from ...core.outcome import FLIP_LEAN, OUTCOMES, SLIDE_DISTANCE, TILT_LEAN, one_hot
from ...core.shapes import pose_error
from .conformal import COVERAGE, conformal_bound, is_enough, tolerance_bound
from .motion import Body
from .risk import final_radius, learn_risk
from .rollout import MemberPrediction

_SMALL, _TYPICAL = 0.0002, 0.005  # metres
# What holds before any evidence, and with few held-out pushes still mostly does.
_PRIOR_SLOPES, _PRIOR_TRUST = np.array([0.35, 0.35, 0, 0, 0]), 3.0
_STIFF_SLOPES, _STIFF_OUTCOMES = 20.0, 4.0
# No radius exceeds this quantile of the errors, once there are enough to know it.
_WIDEST, _ENOUGH = 0.96, 200


class UncertaintyFeatures(NamedTuple):
    """What a rollout shows of its own reliability."""

    of_error: np.ndarray  # (N, F, 5)
    of_outcome: np.ndarray  # (N, S)
    of_risk: np.ndarray  # (N, R)

    @staticmethod
    def of(predicted: Episodes, opinions: list[MemberPrediction]) -> "UncertaintyFeatures":
        motions = np.array([opinion.motion for opinion in opinions])
        spreads = np.linalg.norm(motions - np.median(motions, axis=0), axis=-1)
        doubts = np.array([opinion.doubt for opinion in opinions])
        moved = pose_error(predicted.shapes, predicted.pose, predicted.pose[:, :1])
        sizes = np.log((np.dstack([spreads.mean(axis=0), doubts.mean(axis=0), moved]) + _SMALL) / _TYPICAL)
        grazes = np.exp(-np.square(opinions[0].clearance / 0.003))
        begun = opinions[0].step_of >= 0
        of_error = np.dstack([sizes, begun, grazes[:, None] * begun])
        if predicted.outcome is None:
            return UncertaintyFeatures(of_error, *np.empty((2, len(predicted), 0)))

        radius = Body.of(predicted.shapes).radius
        turn = motions[..., 3:] / radius
        half = np.linalg.norm(turn, axis=-1) / 2
        lean = 2 * np.arcsin(np.minimum(np.linalg.norm(turn[..., :2], axis=-1) / 2 * np.abs(np.sinc(half / np.pi)), 1))
        margins = [lean[..., -1] / FLIP_LEAN, lean.max(axis=-1) / FLIP_LEAN, lean.max(axis=-1) / TILT_LEAN]
        margins = np.log(np.dstack([*margins, np.linalg.norm(motions[:, :, -1], axis=-1) / SLIDE_DISTANCE]) + 0.03)
        named = one_hot(predicted.outcome)
        unsure = sizes[:, -1, :2].mean(axis=1, keepdims=True)
        votes = [expit(4 * margins).mean(axis=0), margins.mean(axis=0) / 2]
        of_outcome = np.column_stack([named, named * unsure, *votes, of_error[:, -1]])
        each = [np.log(np.sort(own[..., -1].T) + _SMALL) for own in (spreads, doubts)]
        push = [radius[:, 0], predicted.pusher_path()[:, 0, 2], predicted.pusher_travel()[:, -1]]
        course = [sizes[:, ::10].reshape(len(sizes), -1), np.abs(np.median(motions[:, :, -1], axis=0))]
        return UncertaintyFeatures(of_error, of_outcome, np.column_stack([of_outcome, *each, *push, *course]))


class CalibrationSet(NamedTuple):
    """Rollouts, beside what happened."""

    of_error: np.ndarray
    of_outcome: np.ndarray
    of_risk: np.ndarray
    error: np.ndarray  # (N, F)
    outcome: np.ndarray  # (N,), empty where it was not recorded


def calibrate(
    parts: list[CalibrationSet], learned: Iterable[CalibrationSet] = (), push_of: np.ndarray | None = None
) -> dict[str, Any]:
    """`parts` are episodes that the networks have not learned from. Many `learned` ones that touch narrow the radius.

    `push_of` (N,) gives the repeats of a push one number. With too few pushes, the `offsets` are None.
    """
    held = CalibrationSet(*map(np.concatenate, zip(*parts, strict=True)))
    push_of = np.arange(len(held.error)) if push_of is None else push_of
    # Misses are nearly half of all pushes and easy to predict_fold, so they would hide a radius that is too small.
    touched = held.outcome != "miss" if len(held.outcome) else np.ones(len(held.error), dtype=bool)
    pushes = len(set(push_of[touched]))
    calibration: dict[str, Any] = {"episodes": len(held.error), "pushes": pushes, "offsets": None}
    if is_enough(pushes):
        signs = UncertaintyFeatures(held.of_error[touched], held.of_outcome[touched], held.of_risk[touched])
        calibration |= _calibrated_radius(signs, held.error[touched], pushes, learned)
    if len(held.outcome) and held.of_outcome.size:
        calibration["outcome_weights"] = _outcome_weights(held.of_outcome, held.outcome).tolist()
    return calibration


def _calibrated_radius(
    held: UncertaintyFeatures, error: np.ndarray, pushes: int, learned: Iterable[CalibrationSet]
) -> dict[str, Any]:
    signs = held.of_error
    logs = np.log(error + _SMALL)
    # The last frame counts as much as a fifth of the others together.
    frames = np.r_[np.arange(1, error.shape[1], 5), [-1] * 3]

    def pinball(weights: np.ndarray) -> tuple[float, np.ndarray]:
        over = logs[:, frames] - signs[:, frames] @ weights[1:] - weights[0]
        cost = (COVERAGE - 1) * over + np.logaddexp(0, 20 * over) / 20
        slope = (1 - COVERAGE - expit(20 * over)) / len(frames)
        return cost.sum() / len(frames), np.r_[slope.sum(), np.einsum("nf,nfs->s", slope, signs[:, frames])]

    level = np.quantile(logs[:, frames] - signs[:, frames] @ _PRIOR_SLOPES, COVERAGE)
    slopes = _fitted(pinball, np.r_[level, _PRIOR_SLOPES], _STIFF_SLOPES)[1:]
    widest = np.quantile(logs, _WIDEST, axis=0) if pushes >= _ENOUGH else np.zeros(error.shape[1])
    calibration: dict[str, Any] = {"slopes": slopes.tolist(), "widest": widest.tolist()}
    if finals := [(part.of_risk, part.error[:, -1] + _SMALL) for part in learned]:
        traits, errors = map(np.concatenate, zip(*finals, strict=True))
        calibration["risk"] = learn_risk(traits, errors, held.of_risk, np.exp(logs[:, -1]), COVERAGE)
    needed = logs - _expected(held, calibration)
    offsets = conformal_bound(np.where(logs > widest, needed.max(axis=0), needed), pushes)
    if pushes < _ENOUGH:
        offsets = np.maximum(offsets, tolerance_bound(needed, pushes))
    return calibration | {"offsets": offsets.tolist()}


def radius_of(signs: UncertaintyFeatures, calibration: dict[str, Any]) -> np.ndarray:
    """(N, F), in metres; infinite where too few pushes were held out to know."""
    if calibration["offsets"] is None:
        return np.full(signs.of_error.shape[:2], np.inf)
    logs = np.minimum(_expected(signs, calibration) + calibration["offsets"], calibration["widest"])
    return np.maximum(np.exp(logs) - _SMALL, _SMALL)


def _expected(signs: UncertaintyFeatures, calibration: dict[str, Any]) -> np.ndarray:
    """The logarithm of the radius (N, F), but for each frame's offset."""
    logs = signs.of_error @ calibration["slopes"]
    if "risk" not in calibration:
        return logs
    return logs - logs[:, -1:] + np.log(final_radius(signs.of_risk, calibration["risk"]))[:, None]


def probability_of(signs: UncertaintyFeatures, calibration: dict[str, Any]) -> np.ndarray | None:
    weights = calibration.get("outcome_weights")
    return None if weights is None else softmax(signs.of_outcome @ weights, axis=1)


def _outcome_weights(signs: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    happened, shape = one_hot(outcome), (signs.shape[1], len(OUTCOMES))

    def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(signs @ weights.reshape(shape), axis=1)
        return -logs[happened].sum(), (signs.T @ (np.exp(logs) - happened)).ravel()

    return _fitted(surprise, _PRIOR_TRUST * np.eye(*shape).ravel(), _STIFF_OUTCOMES).reshape(shape)


def _fitted(cost: Callable[[np.ndarray], tuple[float, np.ndarray]], prior: np.ndarray, stiffness: float) -> np.ndarray:
    def total(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = cost(weights)
        return value + stiffness * np.square(weights - prior).sum(), slope + 2 * stiffness * (weights - prior)

    return minimize(total, prior, jac=True, method="L-BFGS-B").x

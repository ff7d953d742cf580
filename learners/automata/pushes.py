"""Pushes as sequences of states and symbols. No outcome label or threshold enters here."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from ...core.episodes import Episodes
from ...core.pose import unrotate
from ...datasets.features import Normaliser
from ..devices import one_thread
from ..dynamics.model import Model
from ..dynamics.motion import Body, push_axes

INPUT_SYMBOLS = 3
OUTPUT_SYMBOLS = 5
MOTION_PARTS = {"level shift": [0, 1], "rise": [2], "tipping": [3, 4], "turning": [5]}  # components of a motion

_STEPS = 15
_PRINCIPAL_COMPONENTS = 24  # of the hidden states
_K_MEANS_RESTARTS = 4


class Sequences(NamedTuple):
    """N pushes at T steps, as `extract_machine` takes them."""

    frames: np.ndarray  # (T,), at which the episodes are read
    points: np.ndarray  # (N, T, D), standardised
    inputs: np.ndarray  # (N, T − 1): the pusher's stride, quantised
    outputs: np.ndarray  # (N, T): the sizes of MOTION_PARTS, now and at their largest so far, quantised
    strides: np.ndarray  # (input symbols,), each one's mean in metres
    sizes: np.ndarray  # (output symbols, 8), likewise


class _Reading(NamedTuple):
    states: np.ndarray  # (N, T, D)
    sizes: np.ndarray  # (N, T, 8), in metres


def sequences_of(episodes: Episodes, model: Model | None, seed: int) -> Sequences:
    """Read pushes as sequences.

    Args:
        episodes: N pushes.
        model: gives the states, which are its hidden ones, and predicts the motions. Without one, both are as sensed.
        seed: for the k-means that find the symbols.
    """
    frames = np.unique(np.linspace(0, episodes.frames - 1, _STEPS).round().astype(int))
    readings = [
        _sensed(chunk, frames) if model is None else _predicted(chunk, model, frames) for chunk in episodes.chunks()
    ]
    states = np.concatenate([reading.states for reading in readings])
    sizes = np.concatenate([reading.sizes for reading in readings])

    features = states.reshape(-1, states.shape[-1])
    if model is not None:
        features = PCA(min(_PRINCIPAL_COMPONENTS, *features.shape), random_state=0).fit_transform(features)
    # The motion so far is part of a rollout's state too, whether or not its cells keep it.
    features = np.hstack([np.sqrt(sizes.reshape(len(features), -1)), features])
    points = Normaliser.fit(features).apply(features).reshape(len(episodes), len(frames), -1)

    strides = np.linalg.norm(np.diff(episodes.pusher_path()[:, frames], axis=1), axis=-1, keepdims=True)
    inputs, mean_strides = _quantise(strides, INPUT_SYMBOLS, seed)
    outputs, mean_sizes = _quantise(sizes, OUTPUT_SYMBOLS, seed)
    return Sequences(frames, points, inputs, outputs, strides=mean_strides[:, 0], sizes=mean_sizes)


def clusters(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The labels (N,) of at most `count` k-means clusters of points (N, D), numbered without gaps."""
    k_means = KMeans(min(count, len(points)), n_init=_K_MEANS_RESTARTS, random_state=seed)  # pyright: ignore[reportArgumentType]
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct rows than clusters, which is no fault
        labels = k_means.fit_predict(points)
    return np.unique(labels, return_inverse=True)[1]


def _sensed(episodes: Episodes, frames: np.ndarray) -> _Reading:
    """The states are the object's motion, and where the pusher is from its centre."""
    body = Body.of(episodes.shapes)
    axes = push_axes(episodes)
    motion = body.motion(episodes.pose[:, :1], episodes.pose, axes)
    tip = unrotate(axes, episodes.pusher_path() - body.centre_at(episodes.pose))
    return _Reading(np.dstack([motion, tip])[:, frames], _motion_sizes(motion)[:, frames])


def _predicted(episodes: Episodes, model: Model, frames: np.ndarray) -> _Reading:
    """The states are the hidden states of all the ensemble's networks."""
    with one_thread():
        rollout = model.dynamics.roll_out(model.opening_of(episodes))
    motion = Body.of(episodes.shapes).motion(episodes.pose[:, :1], rollout.pose, push_axes(episodes))
    plain_view = rollout.states(frames)[0]
    return _Reading(plain_view, _motion_sizes(motion)[:, frames])


def _motion_sizes(motion: np.ndarray) -> np.ndarray:
    """The sizes (N, F, 8) of the parts of motions (N, F, 6): now, and at their largest so far."""
    now = np.dstack([np.linalg.norm(motion[..., components], axis=-1) for components in MOTION_PARTS.values()])
    return np.dstack([now, np.maximum.accumulate(now, axis=1)])


def _quantise(values: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The symbols (N, T) of values (N, T, D), numbered by size, and each symbol's mean (symbols, D)."""
    rows = values.reshape(-1, values.shape[-1])
    roots = np.cbrt(rows)  # so that small motions count beside large ones
    labels = clusters(Normaliser.fit(roots).apply(roots), count, seed)
    means = np.array([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    order = means.sum(axis=1).argsort()
    symbol_of_label = order.argsort()
    return symbol_of_label[labels].reshape(values.shape[:-1]), means[order]

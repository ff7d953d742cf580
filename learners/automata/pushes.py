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

INPUT_SYMBOLS, OUTPUT_SYMBOLS = 3, 5
SIZES = ("level shift", "rise", "tipping", "turning")
_STEPS, _COMPONENTS = 15, 24


class Sequences(NamedTuple):
    frames: np.ndarray  # (T,), at which the episodes are read
    points: np.ndarray  # (N, T, D)
    inputs: np.ndarray  # (N, T − 1): the pusher's stride, quantised
    outputs: np.ndarray  # (N, T): the sizes of the motion, now and at their largest so far, quantised
    strides: np.ndarray  # (input symbols,), each one's mean in metres
    sizes: np.ndarray  # (output symbols, 8), likewise


def sequences_of(episodes: Episodes, model: Model | None, seed: int) -> Sequences:
    """The model's hidden states and predicted motions or, without a model, what was sensed."""
    frames = np.unique(np.linspace(0, episodes.frames - 1, _STEPS).round().astype(int))
    parts = [_read(chunk, model, frames) for chunk in episodes.chunks()]
    points, sizes = map(np.concatenate, zip(*parts, strict=True))
    flat = points.reshape(-1, points.shape[-1])
    if model is not None:
        flat = PCA(min(_COMPONENTS, *flat.shape), random_state=0).fit_transform(flat)
    # The motion so far is part of a rollout's state too, whether or not its cells keep it.
    flat = np.hstack([np.sqrt(sizes.reshape(len(flat), -1)), flat])
    flat = Normaliser.fit(flat).apply(flat)
    strides = np.linalg.norm(np.diff(episodes.pusher_path()[:, frames], axis=1), axis=-1, keepdims=True)
    (inputs, typical_strides), (outputs, typical_sizes) = (
        _symbols(values, count, seed) for values, count in ((strides, INPUT_SYMBOLS), (sizes, OUTPUT_SYMBOLS))
    )
    return Sequences(frames, flat.reshape(*outputs.shape, -1), inputs, outputs, typical_strides[:, 0], typical_sizes)


def clusters(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means on rows."""
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct rows than clusters, which is no fault
        found = KMeans(min(count, len(points)), n_init=4, random_state=seed).fit_predict(points)  # pyright: ignore[reportArgumentType]
    return np.unique(found, return_inverse=True)[1]


def _read(episodes: Episodes, model: Model | None, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    body, axes = Body.of(episodes.shapes), push_axes(episodes)
    with one_thread():
        rollout = None if model is None else model.rollouts.roll_out(episodes.opening())
    pose = episodes.pose if rollout is None else rollout.pose
    motion = body.motion(episodes.pose[:, :1], pose, axes)
    now = np.dstack([np.linalg.norm(motion[..., part], axis=-1) for part in ([0, 1], [2], [3, 4], [5])])
    sizes = np.dstack([now, np.maximum.accumulate(now, axis=1)])[:, frames]
    if model is None or rollout is None:
        tip = unrotate(axes, episodes.pusher_path() - body.centre_at(pose))
        return np.dstack([motion, tip])[:, frames], sizes
    members = rollout.members[: len(model.rollouts.networks)]
    return np.dstack([opinion.states(frames) for opinion in members]), sizes


def _symbols(values: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Symbols, numbered by size, and each one's mean. A root lets small motions count beside large ones."""
    flat = values.reshape(-1, values.shape[-1])
    roots = np.cbrt(flat)
    found = clusters(Normaliser.fit(roots).apply(roots), count, seed)
    means = np.array([flat[found == symbol].mean(axis=0) for symbol in range(found.max() + 1)])
    order = means.sum(axis=1).argsort()
    return order.argsort()[found].reshape(values.shape[:-1]), means[order]

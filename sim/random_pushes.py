"""Random pushes, as `collect` makes them."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..core.episodes import Episodes
from ..core.pushing.state import SceneState
from ..core.seeds import make_rng
from ..datasets.groups import SAME_OBJECT
from .backends.backend import Backend, Request
from .backends.simulator import Simulator
from .pushing.scene import Scene


def random_pushes(scene: Scene, seed: int, ids: range, backend: Backend | None = None) -> Episodes:
    """Episodes that each depend on the seed and on their own number alone."""
    requests = []
    for number, state in zip(ids, starts_of(scene, seed, ids), strict=True):
        rng = np.random.default_rng([seed, number])
        requests.append(Request(str(number), number, state, scene.draw_commands, rng=rng, noise=rng))
    with backend or Simulator(scene) as opened:
        episodes = opened.push(requests).episodes
    if scene.config.pushes_per_object == 1:
        return episodes
    firsts = episodes.ids - episodes.ids % scene.config.pushes_per_object
    return replace(episodes, group=np.char.add(SAME_OBJECT, firsts.astype(str)))


def starts_of(scene: Scene, seed: int, ids: range) -> list[SceneState]:
    """How the object lies before each of these episodes."""
    if scene.is_fixed:
        return [scene.fixed] * len(ids)
    # Scenes that differ in their pushes get other shapes too, so that `evaluate` knows a shape by its command.
    purpose = f"{scene.config.start} {scene.config.actions} setup"
    pushes_per_object = scene.config.pushes_per_object

    @cache
    def shared(number: int) -> SceneState:
        return scene.draw_lying(make_rng(seed, f"{purpose} of an object", number), number)

    starts = []
    for episode in ids:
        rng = make_rng(seed, purpose, episode)
        lying = scene.draw_lying(rng, episode) if pushes_per_object == 1 else shared(episode // pushes_per_object)
        starts.append(scene.placed(lying, rng))
    return starts

"""Drawing an object's mass, frictions and centre, and the finger's radius, from a scene's settings."""

from dataclasses import replace

import numpy as np

from ..objects.batches import Shapes
from ..objects.resting import BARELY_STEADY, STEADY, steadiness
from ..objects.rigid import TABLE_FRICTION, RigidObject
from .config import Range, SceneConfig
from .state import SceneState

FRICTION_NOISE = 0.05  # the deviation of the usual table's friction, as a share of it, at a noise of 1
_CANDIDATES = 256  # points at a time, of which those inside the shape may become its centre
_MOST_CENTRES = 50  # that are tried, before it keeps its own


def with_physics(state: SceneState, config: SceneConfig, rng: np.random.Generator) -> SceneState:
    """The state with the settings' values, each drawn evenly where it is a range. They win over the object's own."""
    shares = rng.random(4)  # always as many, so that one setting does not change the others' draws
    deviation = rng.standard_normal()
    body = state.object
    if config.mass is not None:
        body = body.with_mass(_within(config.mass, shares[0]))
    if config.friction is not None:
        body = replace(body, friction=_within(config.friction, shares[1]))
    elif body.friction is None and config.pushes_per_object > 1:
        body = replace(body, friction=noisy_friction(config.noise * deviation))  # once for all its pushes
    body = replace(body, finger_friction=_within(config.finger_friction, shares[2]))
    if config.off_centre:
        body = replace(body, centre=_draw_centre(body, state.pose, config.off_centre, rng))
    return SceneState(body, state.pose, _within(config.finger_radius, shares[3]))


def noisy_friction(deviations: float) -> float:
    """The usual table's friction, so many standard deviations off."""
    return TABLE_FRICTION * max(1 + FRICTION_NOISE * deviations, 0)


def _within(span: Range, share: float) -> float:
    return span[0] + float(share) * (span[-1] - span[0])


def _draw_centre(body: RigidObject, pose: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A point (3,) of the shape, shrunk to `share` about its centre, with which it still rests at `pose`."""
    shape = body.shape
    least_steadiness = np.clip(steadiness(shape, pose, body.centre), BARELY_STEADY, STEADY)
    tried = 0
    while tried < _MOST_CENTRES:
        points = rng.uniform(shape.vertices.min(axis=0), shape.vertices.max(axis=0), (_CANDIDATES, 3))
        is_inside = (Shapes.of(shape).nearest(points[None])[0] == points).all(axis=1)
        tried += 1
        for point in points[is_inside]:
            centre = body.centre + share * (point - body.centre)
            if steadiness(shape, pose, centre) >= least_steadiness:
                return centre
            tried += 1
    return body.centre

"""Trying an arm and an object out, before a scene is built on them."""

from dataclasses import replace

import numpy as np

from ...core.command import Command
from ...core.errors import AffordlabError, UnreachableError
from ...core.objects.rigid import RigidObject
from ...core.outcome import JAM_DISTANCE
from ...core.pose import place
from ...core.pushing.actions import Ring
from ...core.pushing.state import SceneState
from ...robots.strength import too_weak
from ..backends.backend import Request
from ..backends.motion import Motion
from ..backends.simulation import Simulation
from .push import prepare
from .scene import Scene
from .settling import OUT_OF_THE_WAY

_INWARD = np.radians(np.arange(0, 360, 45))  # the headings of the pushes that are tried
_ON_PLAN = 0.0002  # metres, of the tip
_LEAST_GRIP = 0.002  # metres of an object's height that must lie above the underside of the ball


def keeps_to_plan(scene: Scene) -> bool:
    """Whether the arm does in its fastest pushes, with nothing in the way. One that falls off its line is refused."""
    ring = scene.fixed.ring
    aside = scene.fixed.moved_to(OUT_OF_THE_WAY, 0)
    motions = []
    for inward in _INWARD[::2]:
        command = _longest_push(scene, ring, inward, ring.heights[1], scene.strokes.durations[0])
        motions.append(replace(_motion(scene, aside, command), is_gentle=False))
    farthest = 0.0
    # Only PyBullet's motors bear the arm's weight.
    for engine in dict.fromkeys(("pybullet", scene.config.engine)):
        with Simulation(engine) as simulation:
            records = simulation.move(motions)
        off_line = [
            np.linalg.norm(record.tip - motion.trajectory.position, axis=1).max()
            for motion, record in zip(motions, records, strict=True)
        ]
        if off_line[0] > JAM_DISTANCE:
            raise too_weak(scene.arm, motions[0].plan, records[0].joint_pos)
        farthest = max(off_line)
    return farthest < _ON_PLAN


def require_pushable(scene: Scene, body: RigidObject) -> None:
    """The arm must be able to push it from every side, at some height."""
    state = SceneState(body, body.lying, scene.config.finger_radius[-1]).moved_to(scene.centre, 0)
    ring = state.ring
    underside = ring.lowest_tip - state.finger_radius
    if ring.top < underside + _LEAST_GRIP:
        raise AffordlabError(
            f"The object {body.name} is {1000 * ring.top:.0f} mm high, and the finger would pass over it. It must be "
            f"{1000 * (underside + _LEAST_GRIP):.0f} mm or more. Check its unit and its scale."
        )
    for inward in _INWARD:
        commands = [
            _longest_push(scene, ring, inward, height, scene.strokes.durations[1])
            for height in np.linspace(*ring.heights, 3)
        ]
        refusals = list(filter(None, (_refusal(scene, state, command) for command in commands)))
        if len(refusals) == len(commands):
            cause = refusals[-1].partition(" Keep the push")[0]  # which is no cure here
            across = np.ptp(place(state.pose, body.shape.vertices), axis=0)[:2].max()
            raise AffordlabError(
                f"The object {body.name}, {across:.3g} m across and {ring.top:g} m high, is too large for this arm, "
                f"which cannot push it from every side. {cause} Scale it down, or use a larger arm."
            )


def _longest_push(scene: Scene, ring: Ring, inward: float, height: float, duration: float) -> Command:
    x, y = ring.start(inward).tolist()
    return Command(x, y, float(height), float(inward), scene.strokes.lengths[1], duration)


def _refusal(scene: Scene, state: SceneState, command: Command) -> str | None:
    try:
        _motion(scene, state, command)
    except UnreachableError as error:
        return str(error)
    return None


def _motion(scene: Scene, state: SceneState, command: Command) -> Motion:
    exact = replace(scene, config=replace(scene.config, noise=0))
    return prepare(exact, Request.single(state, command, np.random.default_rng(0)), command).motion

"""From a command to the motion that a backend carries out, and from its record to an episode."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.command import Command, planned_path
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.objects.batches import Shapes
from ...core.objects.finger import finger_of
from ...core.objects.rigid import TABLE_FRICTION
from ...core.outcome import JAM_DISTANCE, label_outcomes, vertical_of
from ...core.pose import without_sign_flips
from ...core.pushing.physics import noisy_friction
from ..backends.backend import Request
from ..backends.engine import GRAVITY
from ..backends.motion import Kick, Motion, Record, Trajectory
from ..backends.touching import link_in_object
from .scene import Scene

# Standard deviations, at a noise of 1.
START_NOISE = 0.001  # metres
HEADING_NOISE = math.radians(1)

_KICK_SPEED = math.sqrt(2 * TABLE_FRICTION * -GRAVITY[2] * 0.1)  # m/s, enough to slide 10 cm


class Push(NamedTuple):
    """A command that the arm can carry out."""

    request: Request
    command: Command
    motion: Motion


def prepare(scene: Scene, request: Request, command: Command) -> Push:
    """Perturb the command by the scene's noise, and plan it. Raises UnreachableError if the arm cannot make it."""
    state = request.state
    _require_executable(command, scene.times[-1], state.finger_radius)
    deviations = (scene.config.noise * request.noise.standard_normal(5)).tolist()
    noisy = command._replace(
        x=command.x + START_NOISE * deviations[0],
        y=command.y + START_NOISE * deviations[1],
        z=max(command.z + START_NOISE * deviations[2], state.finger_radius),
        angle=command.angle + HEADING_NOISE * deviations[3],
    )
    motion = Motion(
        arm=scene.arm,
        posture=scene.home,
        held=finger_of(state.finger_radius, scene.scale),
        trajectory=Trajectory(planned_path(np.array(noisy), scene.tick_times), scene.tick_rate),
        object=state.object,
        pose=state.pose,
        friction=state.object.friction or noisy_friction(deviations[4]),
        is_gentle=scene.keeps_to_plan and _is_gentle(command, scene),
    )
    if (link := link_in_object(motion)) is not None:
        raise UnreachableError(f"The arm's link {link} would start inside the object, at {command}.")
    if request.kicked:
        direction = request.noise.uniform(-np.pi, np.pi)
        velocity = _KICK_SPEED * np.cos(direction), _KICK_SPEED * np.sin(direction), 0.0
        motion = replace(motion, kick=Kick(round(command.duration * scene.tick_rate / 2), velocity))
    return Push(request, command, motion)


def episodes_of(scene: Scene, pushes: Sequence[Push], records: Sequence[Record]) -> Episodes:
    """The frames among the ticks, with each push's outcome and its true physics."""
    ids = np.array([push.request.episode for push in pushes])
    motions = [push.motion for push in pushes]
    objects = [motion.object for motion in motions]
    shapes = Shapes(tuple(body.shape for body in objects))
    frames = slice(None, None, scene.ticks_per_frame)
    pose = np.array([record.pose for record in records])
    tip = np.array([record.tip for record in records])
    off_line = np.linalg.norm(tip - np.array([motion.trajectory.position for motion in motions]), axis=-1)
    return Episodes(
        ids=ids,
        group=ids.astype(str),
        time=np.tile(scene.times, (len(ids), 1)),
        pose=without_sign_flips(pose)[:, frames],
        tip=tip[:, frames],
        joint_pos=np.array([record.joint_pos[frames] for record in records]),
        joint_vel=np.array([record.joint_vel[frames] for record in records]),
        command=np.array([push.command for push in pushes], dtype=float),
        outcome=label_outcomes(shapes, pose, vertical_of(np.array([record.at_rest for record in records]))),
        jammed=off_line.max(axis=1) > JAM_DISTANCE,
        shapes=shapes,
        object=np.array([body.name for body in objects]),
        mass=np.array([body.mass for body in objects]),
        friction=np.array([motion.friction for motion in motions]),
        finger_friction=np.array([body.finger_friction for body in objects]),
        centre=np.array([body.centre for body in objects]),
        finger_radius=np.array([push.request.state.finger_radius for push in pushes]),
    )


def _is_gentle(command: Command, scene: Scene) -> bool:
    """Whether it is no faster and no more sudden than the push with which the arm was tried."""
    length = scene.strokes.lengths[1]
    duration = scene.strokes.durations[0]
    return all(command.length / command.duration**power <= length / duration**power for power in (1, 2))


def _require_executable(command: Command, episode: float, finger_radius: float) -> None:
    if not all(map(math.isfinite, command)) or command.length < 0:
        raise UnreachableError(f"{command} must hold finite numbers, and no negative length.")
    if not 0 < command.duration <= episode:
        raise UnreachableError(f"{command} must last more than 0 s and at most {episode:g} s, an episode.")
    if command.z < finger_radius:
        raise UnreachableError(f"{command} puts the finger into the table; z must be {finger_radius} m or more.")

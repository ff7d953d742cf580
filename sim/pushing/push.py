"""One episode: the arm's motors carry out a command, and 70 frames are logged."""

import math
from typing import NamedTuple

import numpy as np

from ...core.command import FRAME_RATE, FRAME_TIMES, FRAMES, Command, planned_path
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.finger import BALL_RADIUS
from ...core.outcome import JAM_DISTANCE, label_outcomes, vertical_of
from ...core.pose import without_sign_flips
from ...core.pushing.state import SceneState
from ...core.shapes import Shapes
from ...robots.line_following import follow
from ...robots.rewriting import FINGER
from ...robots.strength import too_weak
from ..world import GRAVITY, Vector, World
from .bodies import FINGER_FRICTION, TABLE_FRICTION, add_polyflap, add_table
from .scene import Scene

# Standard deviations, at a noise of 1.
START_NOISE = 0.001  # metres
HEADING_NOISE = math.radians(1)
FRICTION_NOISE = 0.05  # of the table's friction

_KICK_SPEED = math.sqrt(2 * TABLE_FRICTION * GRAVITY * 0.1)  # m/s, enough to slide 10 cm
_RESTING_SPEED = 1e-4  # m/s, or ten times as many rad/s: just above the solver's jitter
_LONGEST_SETTLING = 5 * FRAME_RATE  # frames
_OUT_OF_THE_WAY = np.array([2.5, 2.5])  # metres: a place on the table that no arm reaches


class Pushed(NamedTuple):
    """One push's episode, and how it left the polyflap."""

    episode: Episodes
    after: SceneState  # at rest, once the arm is gone


class _Frame(NamedTuple):
    pose: Vector
    tip: Vector
    joint_pos: Vector
    joint_vel: Vector


def execute(
    world: World,
    scene: Scene,
    state: SceneState,
    command: Command,
    rng: np.random.Generator,
    episode: int = 0,
    kicked: bool = False,
) -> Pushed:
    """Rebuild the world, perturb the command by the scene's noise, and push.

    Args:
        world: Whatever it holds is removed.
        scene: The arm and the settings.
        state: The polyflap as it lies before the push.
        command: The push. If the arm cannot make it, UnreachableError is raised before anything moves.
        rng: For the noise and the kick.
        episode: The number that the episode gets.
        kicked: Whether the polyflap is kicked in a random direction, half way through the push.
    """
    _require_executable(command)
    noisy_command, friction = _perturb(command, scene.config.noise, rng)
    kick_frame = round(command.duration * FRAME_RATE / 2) if kicked else None
    path = planned_path(noisy_command, FRAME_TIMES)
    plan = follow(scene.arm, path, scene.home, FRAME_RATE)

    world.reset()
    table = add_table(world, friction)
    flap = add_polyflap(world, *state)
    arm = world.load(scene.arm.simulation_urdf, fixed=True)
    *joints, finger = world.indices(arm, [*scene.arm.joint_names, FINGER])
    world.stand_on(table, arm, joints[1])
    world.set_friction(arm, FINGER_FRICTION, finger)
    world.set_joint_angles(arm, joints, plan[0])

    rows = []
    for frame in range(FRAMES):
        angles, speeds = world.joint_states(arm, joints)
        rows.append(_Frame(world.pose(flap), world.link_position(arm, finger), angles, speeds))
        arm_has_stopped = FRAME_TIMES[frame] > command.duration and math.hypot(*speeds) < _RESTING_SPEED
        if frame == FRAMES - 1 or (arm_has_stopped and _is_resting(world, flap)):
            break
        if frame == kick_frame:
            direction = rng.uniform(-np.pi, np.pi)
            world.set_velocity(flap, (_KICK_SPEED * np.cos(direction), _KICK_SPEED * np.sin(direction), 0))
        world.drive(arm, joints, (plan[frame + 1] - angles) * FRAME_RATE, scene.arm.max_torque)
        world.advance_frame()
    rows += [rows[-1]] * (FRAMES - len(rows))  # at rest, the last frame holds
    pose = np.array([[row.pose for row in rows]])
    tip = np.array([[row.tip for row in rows]])
    joint_pos = np.array([[row.joint_pos for row in rows]])
    joint_vel = np.array([[row.joint_vel for row in rows]])

    world.remove(arm)
    shapes = Shapes.of(state.polyflap)
    at_rest = _settle(world, flap)
    logged = Episodes(
        ids=np.array([episode]),
        group=np.array([str(episode)]),
        time=FRAME_TIMES[None],
        pose=without_sign_flips(pose),
        tip=tip,
        joint_pos=joint_pos,
        joint_vel=joint_vel,
        command=np.array([command], dtype=float),
        outcome=label_outcomes(shapes, pose, vertical_of(at_rest)),
        jammed=np.linalg.norm(tip - path, axis=-1).max(axis=1) > JAM_DISTANCE,
        shapes=shapes,
    )
    return Pushed(logged, state._replace(pose=at_rest[0]))


def require_strength(scene: Scene) -> None:
    """The arm must keep to its line in its fastest push, with nothing in the way."""
    ring = scene.fixed.ring
    x, y = ring.start(0.0)
    command = Command(x, y, ring.heights[1], 0, length=scene.strokes.lengths[1], duration=scene.strokes.durations[0])
    with World() as world:
        aside = scene.fixed.moved_to(_OUT_OF_THE_WAY, 0)
        episode = execute(world, scene, aside, command, np.random.default_rng(0)).episode
    if episode.jammed and episode.joint_pos is not None:
        plan = follow(scene.arm, planned_path(np.array(command), FRAME_TIMES), scene.home, FRAME_RATE)
        raise too_weak(scene.arm, plan, episode.joint_pos[0])


def _require_executable(command: Command) -> None:
    if not all(map(math.isfinite, command)) or command.length < 0:
        raise UnreachableError(f"{command} must hold finite numbers, and no negative length.")
    if not 0 < command.duration <= FRAME_TIMES[-1]:
        raise UnreachableError(f"{command} must last more than 0 s and at most {FRAME_TIMES[-1]} s, an episode.")
    if command.z < BALL_RADIUS:
        raise UnreachableError(f"{command} puts the finger into the table; z must be {BALL_RADIUS} m or more.")


def _perturb(command: Command, noise: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The command as the arm will try it, and the table's friction."""
    deviations = noise * rng.standard_normal(5)
    noisy = np.array(command, dtype=float)
    noisy[:4] += deviations[:4] * [START_NOISE, START_NOISE, START_NOISE, HEADING_NOISE]
    noisy[2] = max(noisy[2], BALL_RADIUS)
    return noisy, TABLE_FRICTION * max(1 + FRICTION_NOISE * deviations[4], 0)


def _is_resting(world: World, body: int) -> bool:
    linear, angular = world.velocity(body)
    return math.hypot(*linear) < _RESTING_SPEED and math.hypot(*angular) < 10 * _RESTING_SPEED


def _settle(world: World, body: int) -> np.ndarray:
    """The pose (1, 7) in which a body comes to rest."""
    for _ in range(_LONGEST_SETTLING):
        world.advance_frame()
        if _is_resting(world, body):
            break
    return np.array([world.pose(body)])

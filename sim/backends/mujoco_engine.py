"""MuJoCo as an engine. Compiling a model takes as long as a push, so each serves several objects."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from .engine import GRAVITY, Engine, Vector
from .motion import Grip, Motion, Touches
from .mujoco_models import (
    FOOT,
    HELD,
    LINK,
    OBJECT,
    OBSTACLE,
    SERVO_LAG,
    TABLE,
    compiled_with,
    count_geoms,
    mujoco,
    quaternion_of,
    surroundings_of,
    table_for,
    table_spring,
)

_MOST_GEOMS = 100  # of the objects in one model. Each costs a little at every step.
_LEAST_LEVER = 0.05  # as a share of the arm's reach: a force on its hand has at least that about its joints
_WXYZ = np.array([6, 3, 4, 5])  # MuJoCo's quaternion, from a pose


class MujocoEngine(Engine):
    """Each joint is a stiff servo, whose goal moves evenly from one planned angle to the next."""

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        super().__init__(gravity)
        self._built_for: tuple[Grip, tuple[Shape, ...], bytes] | None = None
        self._expected: list[RigidObject] = []
        self._geoms_of: dict[RigidObject, slice] = {}  # for the objects in the present model
        self._body: RigidObject | None = None
        self._position = np.empty(3)
        self._quaternion = np.empty(4)

    def expect(self, motions: Sequence[Motion]) -> None:
        self._expected = list(dict.fromkeys(motion.object for motion in motions))

    def begin(self, motion: Motion, tick: int) -> None:
        if self._built_for != (surroundings := (motion.grip, motion.obstacles, motion.posture.tobytes())):
            self._surroundings = surroundings_of(motion)
            self._built_for = surroundings
            self._geoms_of = {}
            self._least_lever = _LEAST_LEVER * motion.arm.reach
        if motion.object not in self._geoms_of:
            self._compile(self._from(motion.object))
        if motion.object is not self._body:
            self._choose(motion.object)
        model = self._model
        model.geom_friction[self._kinds == TABLE, 0] = motion.friction
        model.geom_friction[self._kinds == HELD, 0] = motion.object.finger_friction
        model.geom_conaffinity[:] = self._affinities

        mujoco.mj_resetData(model, self._data)
        self._angles[:] = motion.plan[tick]
        self._speeds[:] = motion.planned_speeds[tick]
        mujoco.mju_mulPose(*self._body_pose, motion.pose[:3], motion.pose[_WXYZ], *self._body_in_shape)
        self._data.qfrc_applied[-6:-3] = np.multiply(motion.object.mass, self.gravity)
        self._first_lead = SERVO_LAG - 1 / motion.trajectory.rate  # in seconds, of a tick's first goal over its aim

    def set_stride(self, seconds: float, steps: int) -> None:
        if (seconds, steps) != self._stride:
            self._stride = seconds, steps
            self._model.opt.timestep = seconds / steps
            self._model.geom_solref[self._kinds == TABLE] = table_spring(seconds / steps)

    def aim(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        np.add(angles, self._first_lead * speeds, out=self._goals)
        self._goal_speeds[:] = speeds

    def stride(self) -> None:
        mujoco.mj_step(self._model, self._data, self._stride[1])

    def remove_arm(self) -> None:
        self._model.geom_conaffinity[self._kinds & (LINK | HELD) > 0] = 0
        self._goal_speeds[:] = 0

    def joint_states(self) -> tuple[Vector, Vector]:
        return self._angles, self._speeds

    def pose(self) -> Vector:
        mujoco.mju_mulPose(self._position, self._quaternion, *self._body_pose, *self._shape_in_body)
        w, x, y, z = self._quaternion.tolist()
        return [*self._position.tolist(), x, y, z, w]

    def velocity(self) -> tuple[Vector, Vector]:
        velocity = self._velocity.tolist()
        return velocity[:3], velocity[3:]

    def kick(self, velocity: Vector, spin: Vector = (0, 0, 0)) -> None:
        self._velocity[:] = *velocity, *spin

    def presses_harder_than(self, force: float) -> bool:
        if math.hypot(*self._torques.tolist()) < self._least_lever * force:  # as is usual, and quick to see
            return False
        pairs = self._kinds_in_contact()
        is_pressed = (pairs == LINK | OBJECT) | (pairs == HELD | OBJECT)
        return self._data.efc_force[self._data.contact.efc_address[is_pressed]].sum() > force

    def overlap(self) -> float:
        return -self._data.contact.dist[self._kinds_in_contact() & (OBJECT | FOOT) > 0].min(initial=0.0)

    def touches(self) -> Touches:
        pairs = set(self._kinds_in_contact().tolist())
        return Touches(HELD | OBJECT in pairs, HELD | OBSTACLE in pairs, LINK | OBSTACLE in pairs)

    def close(self) -> None:
        self._built_for = None

    def _kinds_in_contact(self) -> np.ndarray:
        """For each contact, the kinds of its two geoms together; 0 where it bears nothing."""
        contact = self._data.contact
        return np.bitwise_or.reduce(self._kinds[contact.geom], axis=1) * (contact.efc_address >= 0)

    def _from(self, body: RigidObject) -> list[RigidObject]:
        """It, and as many of the objects that are expected after it as one model should hold."""
        bodies = [body]
        geoms = count_geoms(body.shape)
        later = self._expected[self._expected.index(body) + 1 :] if body in self._expected else []
        for other in later:
            geoms += count_geoms(other.shape)
            if geoms > _MOST_GEOMS:
                break
            bodies.append(other)
        return bodies

    def _compile(self, bodies: list[RigidObject]) -> None:
        self._model = model = compiled_with(self._surroundings, bodies)
        self._data = data = mujoco.MjData(model)
        self._stride = 0.0, 0
        self._body = None
        self._geoms_of = {}
        end = model.ngeom
        for body in reversed(bodies):
            self._geoms_of[body] = slice(end - count_geoms(body.shape), end)
            end -= count_geoms(body.shape)
        self._kinds = model.geom_contype.copy()
        self._all_affinities = model.geom_conaffinity.copy()

        # Views into the engine's memory. The arm's joints come first, and the object's free joint last.
        self._angles = data.qpos[:-7]
        self._body_pose = data.qpos[-7:-4], data.qpos[-4:]
        self._speeds = data.qvel[:-6]
        self._velocity = data.qvel[-6:]
        self._torques = data.qfrc_constraint[:-6]
        self._goals = data.act
        self._goal_speeds = data.ctrl

    def _choose(self, body: RigidObject) -> None:
        """Give the free body this object's mass, and let only its parts and its table collide."""
        model = self._model
        counts = self._kinds & (OBJECT | FOOT | TABLE) == 0
        counts[self._geoms_of[body]] = True
        counts[model.geom(table_for(body.shape)).id] = True
        model.geom_contype[:] = self._kinds * counts
        # Set before mj_setConst, which gathers them for each body.
        model.geom_conaffinity[:] = self._affinities = self._all_affinities * counts
        moments, axes = body.principal_axes
        model.body_mass[-1] = body.mass
        model.body_inertia[-1] = moments
        mujoco.mj_setConst(model, self._data)
        self._body = body
        self._body_in_shape = body.centre, quaternion_of(axes)
        self._shape_in_body = -body.centre @ axes, quaternion_of(axes.T)

"""MuJoCo as an engine. Its model is compiled again only for another object."""

from typing import Any

import mujoco as untyped_mujoco
import numpy as np

from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from .engine import GRAVITY, LINK_FRICTION, ROLLING_FRICTION, Engine, Vector, steps_per_tick
from .motion import Grip, Motion, Touches

mujoco: Any = untyped_mujoco

_SERVO_FREQUENCY = 150.0  # rad/s, at which each joint is critically damped
_LEAD = 2 / _SERVO_FREQUENCY  # seconds by which such a servo would lag a steady motion
_ARMATURE_PER_TORQUE = 0.001  # kg m² of rotor for each N m of a motor
_CONTACT_TIME = 0.0085  # seconds, in which a contact pushes back; twice the step is the least
_IMPEDANCE = (0.99, 0.999, 0.001, 0.5, 2)
_ARENA = 2**18  # bytes, and for each convex part as many again as follow
_ARENA_PER_PART = 2**16
_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
}
# Two geoms collide if one's kind is among those that the other meets.
_ARM, _OBJECT, _FIXED = 1, 2, 4
_XYZW = np.array([0, 1, 2, 4, 5, 6, 3])
_WXYZ = np.array([6, 3, 4, 5])


def TUNE(spec):
    pass


class MujocoEngine(Engine):
    """Each joint is a stiff servo, whose goal moves evenly from one planned angle to the next.

    The arm has no weight, as if its motors made up for that exactly. The object's acts as a force.
    """

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        super().__init__(gravity)
        self._surroundings: tuple[Grip, tuple[Shape, ...]] | None = None
        self._body: RigidObject | None = None
        self._pose = np.empty(7)

    def begin(self, motion: Motion, tick: int) -> None:
        if self._surroundings != (motion.grip, motion.obstacles):
            self._spec = _arm_and_surroundings(motion)
            self._surroundings = motion.grip, motion.obstacles
            self._body = None
        if not _is_same(self._body, motion.object):
            self._compile(motion.object)
        model = self._model
        data = self._data
        joints = len(motion.arm.joint_names)
        self._steps = steps_per_tick(motion.trajectory.rate)
        model.opt.timestep = 1 / (motion.trajectory.rate * self._steps)
        model.geom_friction[self._table, 0] = motion.friction
        model.geom_friction[self._held, 0] = motion.object.finger_friction
        model.geom_contype[:] = self._contype
        model.geom_conaffinity[:] = self._conaffinity

        mujoco.mj_resetData(model, data)
        self._angles[:] = motion.plan[tick]
        self._speeds[:] = motion.planned_speeds[tick]
        mujoco.mju_mulPose(self._position, self._quaternion, motion.pose[:3], motion.pose[_WXYZ], *self._inertial)
        data.qfrc_applied[joints : joints + 3] = motion.object.mass * np.asarray(self.gravity)
        self._planned_speeds = motion.planned_speeds
        self._goals = motion.plan + (_LEAD - 1 / motion.trajectory.rate) * motion.planned_speeds

    def advance(self, tick: int) -> None:
        self._goal[:] = self._goals[tick]
        self._goal_speed[:] = self._planned_speeds[tick]
        mujoco.mj_step(self._model, self._data, self._steps)

    def advance_without_arm(self) -> None:
        self._model.geom_contype[self._moving] = 0
        self._model.geom_conaffinity[self._moving] = 0
        self._goal_speed[:] = 0
        mujoco.mj_step(self._model, self._data, self._steps)

    def joint_states(self) -> tuple[Vector, Vector]:
        return self._angles, self._speeds

    def pose(self) -> Vector:
        mujoco.mju_mulPose(self._pose[:3], self._pose[3:], self._position, self._quaternion, *self._from_inertial)
        return self._pose[_XYZW]

    def velocity(self) -> tuple[Vector, Vector]:
        velocity = self._velocity.tolist()
        return velocity[:3], velocity[3:]

    def kick(self, velocity: Vector) -> None:
        self._velocity[:] = *velocity, 0, 0, 0

    def touches(self) -> Touches:
        contact = self._data.contact
        geoms = contact.geom[contact.dist <= 0]
        kinds = self._contype[geoms]
        is_held = np.isin(geoms, self._held).any(axis=1)
        is_obstacle = ((kinds == _FIXED) & (geoms != self._table)).any(axis=1)
        return Touches(
            held_and_object=bool((is_held & (kinds == _OBJECT).any(axis=1)).any()),
            held_and_obstacle=bool((is_held & is_obstacle).any()),
            arm_and_obstacle=bool((~is_held & is_obstacle & (kinds == _ARM).any(axis=1)).any()),
        )

    def close(self) -> None:
        self._surroundings = None

    def _compile(self, body: RigidObject) -> None:
        """The object's body has its principal axes, which spares the engine a full mass matrix."""
        spec = self._spec.copy()
        moments, axes = np.linalg.eigh(body.inertia)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
        free = spec.worldbody.add_body(mass=body.mass, inertia=moments, ipos=(0, 0, 0), explicitinertial=True)
        free.add_freejoint()
        _add_parts(spec, free, body.shape, axes.T, -axes.T @ body.centre, contype=_OBJECT, conaffinity=_ARM | _FIXED)
        if body.shape.round_axis is not None:
            spec.geom("table").condim = 6
        spec.memory += _ARENA_PER_PART * len(body.shape.parts)
        self._body = body
        self._model = model = spec.compile()
        self._data = data = mujoco.MjData(model)
        self._inertial = body.centre, _quaternion(axes)
        self._from_inertial = -axes.T @ body.centre, _quaternion(axes.T)

        self._contype = model.geom_contype.copy()
        self._conaffinity = model.geom_conaffinity.copy()
        self._table = model.geom("table").id
        self._held = np.flatnonzero(model.geom_priority == 2)
        self._moving = np.flatnonzero(self._contype == _ARM)
        # Views into the engine's state.
        joints = model.nu
        self._angles, self._position, self._quaternion = data.qpos[:joints], data.qpos[joints:-4], data.qpos[-4:]
        self._speeds, self._velocity = data.qvel[:joints], data.qvel[joints:]
        self._goal = data.act
        self._goal_speed = data.ctrl


def _is_same(one: RigidObject | None, other: RigidObject) -> bool:
    """Whether one model serves both. Their frictions may differ."""
    return one is other or (
        one is not None
        and one.shape == other.shape
        and one.mass == other.mass
        and (one.centre == other.centre).all()
        and (one.inertia == other.inertia).all()
    )


def _arm_and_surroundings(motion: Motion) -> Any:
    arm = motion.arm
    spec = mujoco.MjSpec.from_string(arm.simulation_urdf)
    spec.compiler.fusestatic = True
    spec.memory = _ARENA + _ARENA_PER_PART * sum(len(shape.parts) for shape in (motion.held.shape, *motion.obstacles))
    option = spec.option
    option.gravity = (0, 0, 0)
    option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE

    contact = {"solref": (_CONTACT_TIME, 1), "solimp": _IMPEDANCE}
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = _ARM, _OBJECT | _FIXED
        geom.priority = 1
        geom.friction = LINK_FRICTION, 0, 0
        geom.solref, geom.solimp = contact["solref"], contact["solimp"]
    fixed = {"contype": _FIXED, "conaffinity": _ARM | _OBJECT, "priority": 3, **contact}
    spec.worldbody.add_geom(
        name="table", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), friction=(1, 1e-5, ROLLING_FRICTION), **fixed
    )
    for obstacle in motion.obstacles:
        _add_parts(spec, spec.worldbody, obstacle, np.eye(3), np.zeros(3), **fixed)

    held = motion.held
    mount = motion.grip.mount
    moments, axes = np.linalg.eigh(held.inertia)
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    load = spec.body(arm.last_link).add_body(pos=mount[:3, 3], quat=_quaternion(mount[:3, :3]), explicitinertial=True)
    load.mass, load.ipos, load.iquat, load.inertia = held.mass, held.centre, _quaternion(axes), moments
    _add_parts(
        spec,
        load,
        held.shape,
        np.eye(3),
        np.zeros(3),
        contype=_ARM,
        conaffinity=_OBJECT | _FIXED,
        priority=2,
        **contact,
    )

    for name, torque in zip(arm.joint_names, arm.max_torque, strict=True):
        joint = spec.joint(name)
        joint.armature = _ARMATURE_PER_TORQUE * torque
        joint.frictionloss = 0
    model = spec.copy().compile()
    data = mujoco.MjData(model)
    data.qpos[:] = motion.posture
    mujoco.mj_forward(model, data)
    inertias = np.zeros((model.nv, model.nv))
    mujoco.mj_fullM(model, data, inertias)
    for name, torque, inertia in zip(arm.joint_names, arm.max_torque, inertias.diagonal(), strict=True):
        stiffness = inertia * _SERVO_FREQUENCY**2
        servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-torque, torque))
        servo.forcelimited = True
        servo.dyntype = mujoco.mjtDyn.mjDYN_INTEGRATOR
        servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        servo.gainprm[0] = stiffness
        servo.biasprm[1:3] = -stiffness, -stiffness * _LEAD
    TUNE(spec)
    return spec


def _add_parts(spec: Any, body: Any, shape: Shape, rotation: np.ndarray, shift: np.ndarray, **settings: Any) -> None:
    for part in shape.parts:
        primitive = part.primitive
        if primitive is None:
            name = f"part {len(spec.meshes)}"
            vertices = part.vertices @ rotation.T + shift
            spec.add_mesh(name=name, uservert=vertices.ravel(), userface=part.triangles.ravel())
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **settings)
        else:
            size = primitive.half_size if primitive.kind == "box" else (*primitive.half_size[1:], 0)
            position = rotation @ primitive.centre + shift
            quaternion = _quaternion(rotation @ primitive.rotation)
            body.add_geom(type=_GEOM_TYPES[primitive.kind], size=size, pos=position, quat=quaternion, **settings)


def _quaternion(rotation: np.ndarray) -> np.ndarray:
    """In MuJoCo's order: w, x, y, z."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, rotation.ravel())
    return quaternion

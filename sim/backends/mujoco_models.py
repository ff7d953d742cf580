"""The arm, the table and the object as a MuJoCo model."""

import importlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from ...core.objects.parts import UNTURNED
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from .engine import LINK_FRICTION
from .motion import Motion

mujoco: Any = importlib.import_module("mujoco")  # its stubs lack most names

SERVO_FREQUENCY = 150.0  # rad/s, at which each joint is critically damped
SERVO_LAG = 2 / SERVO_FREQUENCY  # seconds by which such a servo trails a steady motion
# In kg m² for each N m. A rotor brings a light joint up to this, or its servo would be soft.
_LEAST_INERTIA_PER_TORQUE = 0.01
_LEAST_ROTOR = 0.05  # of the inertia that a joint bears

# Each geom is of one kind, and two collide if one's kind is among those that the other meets.
LINK, HELD, OBJECT, FOOT, TABLE, OBSTACLE = 1, 2, 4, 8, 16, 32

# MuJoCo's friction lifts whatever slides, and on a stiff contact it then hops. These contacts begin softly, a little
# above the surface, so that it glides 0.2 mm high instead. A contact takes the settings of its geom with more priority.
_OF_THE_ARM = {"priority": 1, "margin": 0.0004, "solref": (0.012, 1.3), "solimp": (0.004, 0.96, 0.0015, 0.5, 1.5)}
_OF_THE_TABLE = {"priority": 2, "margin": 0.0004, "solimp": (0.005, 0.96, 0.0015, 0.3, 2.5)}
_TABLE_STEPS = 2.1  # in the table's time constant; two is the least that is stable
_GLIDING_DAMPING = 0.6  # ratios of the table. More would lift what slides, and less lets what falls bounce.
_LANDING_DAMPING = 1.5
_LONGEST_LANDING_STEP = 1 / 480  # seconds; only a falling object gets finer ones
_FRICTION_OVER_NORMAL_STIFFNESS = 10
_SOLVER_TOLERANCE = 1e-5
_ROLLING_FRICTION = 0.001  # metres, for a true cylinder, which would otherwise roll on for ever

_ARENA = 2**16  # bytes, to begin with and again for each convex part or 8 feet
_FOOT_SIZE = 1e-6, 0, 0  # metres, the radius of a sphere
_FEW_VERTICES = 32
_ORIGIN = np.zeros(3)
_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
}


def surroundings_of(motion: Motion) -> Any:
    """The specification of all but the free object. There is no gravity, as if the motors made up for it exactly."""
    spec = mujoco.MjSpec.from_string(motion.arm.simulation_urdf)
    spec.compiler.fusestatic = True
    spec.compiler.usethread = False
    spec.memory = _ARENA * (2 + sum(len(shape.parts) for shape in (motion.held.shape, *motion.obstacles)))
    option = spec.option
    option.gravity = 0, 0, 0
    option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = _FRICTION_OVER_NORMAL_STIFFNESS
    option.tolerance = _SOLVER_TOLERANCE
    # With so few bodies, these only cost time.
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE

    moving = {"conaffinity": OBJECT | TABLE | OBSTACLE, "friction": (LINK_FRICTION, 0, 0), **_OF_THE_ARM}
    for geom in spec.geoms:
        for name, value in {"contype": LINK, **moving}.items():
            setattr(geom, name, value)
    mount = motion.grip.mount
    held = motion.held
    moments, axes = held.principal_axes
    load = spec.body(motion.arm.last_link).add_body(
        pos=mount[:3, 3],
        quat=quaternion_of(mount[:3, :3]),
        explicitinertial=True,
        mass=held.mass,
        ipos=held.centre,
        iquat=quaternion_of(axes),
        inertia=moments,
    )
    _add_parts(spec, load, held.shape, contype=HELD, **moving)

    fixed = {"conaffinity": OBJECT, "friction": (LINK_FRICTION, 0, _ROLLING_FRICTION), **_OF_THE_TABLE}
    table = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1), "contype": TABLE, **fixed}
    spec.worldbody.add_geom(name="for boxes", **table)
    spec.worldbody.add_geom(name="for a cylinder", condim=6, **table)
    spec.worldbody.add_geom(name="for feet", **table | {"conaffinity": FOOT})
    for obstacle in motion.obstacles:
        _add_parts(spec, spec.worldbody, obstacle, contype=OBSTACLE, **fixed)
    _add_servos(spec, motion)
    return spec


def compiled_with(surroundings: Any, bodies: Sequence[RigidObject]) -> Any:
    """The model with one free body that has the parts of all these objects, each about its own principal frame.

    Its last geoms are each object's parts and feet in turn. The engine sets its mass, and which geoms count.
    """
    spec = surroundings.copy()
    free = spec.worldbody.add_body(explicitinertial=True, mass=1, ipos=_ORIGIN, inertia=(1, 1, 1))
    free.add_freejoint()
    for body in bodies:
        _add_parts(spec, free, body.shape, body.centre, body.principal_axes[1], contype=OBJECT, conaffinity=0)
        for foot in ((feet_of(body.shape) - body.centre) @ body.principal_axes[1]).tolist():
            free.add_geom(size=_FOOT_SIZE, pos=foot, contype=FOOT, conaffinity=0)
    spec.memory += _ARENA * max(len(body.shape.parts) + len(feet_of(body.shape)) // 8 for body in bodies)
    return spec.compile()


@lru_cache(maxsize=64)
def feet_of(shape: Shape) -> np.ndarray:
    """The points (K, 3) by which it meets the table: the corners of its hull, or none if its parts are primitives.

    MuJoCo lets a hull meet a plane in three corners at most, on which it rocks. Against a box, it tilts the contact's
    normal by up to 5°.
    """
    if all(part.primitive for part in shape.parts):
        return np.empty((0, 3))
    vertices = shape.vertices
    return vertices if len(vertices) <= _FEW_VERTICES else vertices[ConvexHull(vertices).vertices]


def table_for(shape: Shape) -> str:
    """The name of the table's geom that suits it."""
    if len(feet_of(shape)):
        return "for feet"
    is_cylinder = any(part.primitive and part.primitive.kind == "cylinder" for part in shape.parts)
    return "for a cylinder" if is_cylinder else "for boxes"


def count_geoms(shape: Shape) -> int:
    return len(shape.parts) + len(feet_of(shape))


def table_spring(step: float) -> tuple[float, float]:
    """The table's time constant and damping ratio, for steps of so many seconds. Finer ones allow a stiffer table."""
    return _TABLE_STEPS * step, _LANDING_DAMPING if step < _LONGEST_LANDING_STEP else _GLIDING_DAMPING


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """That of a rotation (3, 3), in MuJoCo's order: w, x, y, z."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, rotation.ravel())
    return quaternion


def _add_servos(spec: Any, motion: Motion) -> None:
    """Each has a goal that moves at the speed it is given, and is as stiff as the inertia that its joint bears."""
    arm = motion.arm
    model = spec.copy().compile()
    data = mujoco.MjData(model)
    data.qpos[:] = motion.posture
    mujoco.mj_forward(model, data)
    inertias = np.zeros((model.nv, model.nv))
    mujoco.mj_fullM(model, data, inertias)
    for name, torque, inertia in zip(arm.joint_names, arm.max_torque, inertias.diagonal(), strict=True):
        joint = spec.joint(name)
        joint.armature = max(_LEAST_INERTIA_PER_TORQUE * torque - inertia, _LEAST_ROTOR * inertia)
        joint.frictionloss = 0  # which PyBullet ignores too
        stiffness = (inertia + joint.armature) * SERVO_FREQUENCY**2
        servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-torque, torque))
        servo.forcelimited = True
        servo.dyntype = mujoco.mjtDyn.mjDYN_INTEGRATOR
        servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        servo.gainprm[0] = stiffness
        servo.biasprm[1:3] = -stiffness, -stiffness * SERVO_LAG


def _add_parts(
    spec: Any, body: Any, shape: Shape, centre: np.ndarray = _ORIGIN, axes: np.ndarray = UNTURNED, **settings: Any
) -> None:
    """A geom for each, on a body whose frame lies at `centre` (3,) with `axes` (3, 3) in the shape's."""
    for part in shape.parts:
        primitive = part.primitive
        if primitive is None:
            name = f"part {len(spec.meshes)}"
            vertices = (part.vertices - centre) @ axes
            spec.add_mesh(name=name, uservert=vertices.ravel().tolist(), userface=part.triangles.ravel().tolist())
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **settings)
        else:
            size = primitive.half_size if primitive.kind == "box" else (*primitive.half_size[1:], 0)
            position = (primitive.centre - centre) @ axes
            quaternion = quaternion_of(axes.T @ primitive.rotation)
            body.add_geom(type=_GEOM_TYPES[primitive.kind], size=size, pos=position, quat=quaternion, **settings)

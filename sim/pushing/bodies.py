"""The table and the polyflap as bodies."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.finger import BALL_RADIUS, ROD_LENGTH, ROD_RADIUS
from ...core.polyflap import THICKNESS, Polyflap
from ..world import Vector, World

TABLE_FRICTION = 0.8
FINGER_FRICTION = 0.5

_MASSLESS = '<inertial><mass value="0"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/></inertial>'


def add_table(world: World, friction: float = TABLE_FRICTION) -> int:
    """A slab whose top is z = 0."""
    shape = '<origin xyz="0 0 -0.05"/><geometry><box size="6 6 0.1"/></geometry>'
    table = world.load(_one_link(_MASSLESS, [shape], "0.93 0.93 0.9"), fixed=True)
    world.set_friction(table, friction)
    return table


def add_polyflap(world: World, polyflap: Polyflap, pose: Vector) -> int:
    body = world.load(polyflap_urdf(polyflap), fixed=False)
    world.set_pose(body, pose)
    # So that the table's and the finger's own values are the coefficients of their contacts with it.
    world.set_friction(body, 1.0)
    return body


def add_finger_model(world: World) -> int:
    """The finger alone, to be drawn where an arm's own URDF has none."""
    rod = f'<cylinder radius="{ROD_RADIUS}" length="{ROD_LENGTH}"/>'
    shapes = [
        f'<geometry><sphere radius="{BALL_RADIUS}"/></geometry>',
        f'<origin xyz="0 0 {-ROD_LENGTH / 2}"/><geometry>{rod}</geometry>',
    ]
    return world.load(_one_link(_MASSLESS, shapes, "0.3 0.3 0.33"), fixed=True)


@cache
def polyflap_urdf(polyflap: Polyflap) -> str:
    """A polyflap with rectangular plates. They are boxes, which unlike hulls get no collision margin."""
    shapes = []
    for plate in polyflap.plates:
        u, v, _ = plate.axes
        rpy = Rotation.from_matrix(np.column_stack([u, v, np.cross(u, v)])).as_euler("xyz", suppress_warnings=True)
        size = _text([*np.ptp(plate.polygon, axis=0), THICKNESS])
        origin = f'<origin xyz="{_text(plate.moments()[1])}" rpy="{_text(rpy)}"/>'
        shapes.append(f'{origin}<geometry><box size="{size}"/></geometry>')
    return _one_link(_inertial(polyflap.mass, polyflap.centre_of_mass, polyflap.inertia), shapes, "0.95 0.7 0.25")


def _inertial(mass: float, centre: np.ndarray, inertia: np.ndarray) -> str:
    entries = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{inertia[i, j]}"' for i in range(3) for j in range(i, 3))
    return f'<inertial><origin xyz="{_text(centre)}"/><mass value="{mass}"/><inertia {entries}/></inertial>'


def _one_link(inertial: str, shapes: list[str], rgb: str) -> str:
    paint = f'<material name="paint"><color rgba="{rgb} 1"/></material>'
    parts = "".join(f"<collision>{shape}</collision><visual>{shape}{paint}</visual>" for shape in shapes)
    return f'<robot name="body"><link name="body">{inertial}{parts}</link></robot>'


def _text(numbers: Vector) -> str:
    return " ".join(str(number) for number in numbers)

"""The table and the polyflap as bodies."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.finger import BALL_RADIUS, ROD_LENGTH, ROD_RADIUS
from ...core.polyflap import THICKNESS, Polyflap
from ..urdfs import MASSLESS, inertial, one_link, spaced
from ..world import Vector, World

TABLE_FRICTION = 0.8
FINGER_FRICTION = 0.5


def add_table(world: World, friction: float = TABLE_FRICTION) -> int:
    """A slab whose top is z = 0."""
    shape = '<origin xyz="0 0 -0.05"/><geometry><box size="6 6 0.1"/></geometry>'
    table = world.load(one_link(MASSLESS, [shape], "0.93 0.93 0.9"), fixed=True)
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
    return world.load(one_link(MASSLESS, shapes, "0.3 0.3 0.33"), fixed=True)


@cache
def polyflap_urdf(polyflap: Polyflap) -> str:
    """A polyflap with rectangular plates. They are boxes, which unlike hulls get no collision margin."""
    shapes = []
    for plate in polyflap.plates:
        u, v, _ = plate.axes
        rpy = Rotation.from_matrix(np.column_stack([u, v, np.cross(u, v)])).as_euler("xyz", suppress_warnings=True)
        size = spaced([*np.ptp(plate.polygon, axis=0), THICKNESS])
        origin = f'<origin xyz="{spaced(plate.moments()[1])}" rpy="{spaced(rpy)}"/>'
        shapes.append(f'{origin}<geometry><box size="{size}"/></geometry>')
    return one_link(inertial(polyflap.mass, polyflap.centre_of_mass, polyflap.inertia), shapes, "0.95 0.7 0.25")

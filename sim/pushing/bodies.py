"""The table and the polyflap as bodies."""

from functools import lru_cache

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from ...core.finger import BALL_RADIUS, ROD_RADIUS
from ...core.polyflap import THICKNESS, Plate, Polyflap
from ..prisms import convex_parts, prism, to_obj
from ..urdfs import MASSLESS, inertial, one_link, spaced
from ..world import Vector, World

TABLE_FRICTION = 0.8
FINGER_FRICTION = 0.5
_HULL_MARGIN = 0.001  # metres


def add_table(world: World, friction: float = TABLE_FRICTION) -> int:
    """Add a slab whose top is z = 0, and return its body."""
    shape = '<origin xyz="0 0 -0.05"/><geometry><box size="6 6 0.1"/></geometry>'
    table = world.load(one_link(MASSLESS, [shape], "0.93 0.93 0.9"), fixed=True)
    world.set_friction(table, friction)
    return table


def add_polyflap(world: World, polyflap: Polyflap, pose: Vector, rgb: str = "0.95 0.7 0.25") -> int:
    """Add a polyflap at `pose` (7,), and return its body."""
    body = world.load(polyflap_urdf(world, polyflap, rgb), fixed=False)
    world.set_pose(body, pose)
    # So that the table's and the finger's own values are the coefficients of their contacts with it.
    world.set_friction(body, 1.0)
    return body


def add_finger_model(world: World, length: float) -> int:
    """Add the finger alone, with a rod of `length` metres, to be drawn where an arm's own URDF has none."""
    rod = f'<cylinder radius="{ROD_RADIUS}" length="{length}"/>'
    shapes = [
        f'<geometry><sphere radius="{BALL_RADIUS}"/></geometry>',
        f'<origin xyz="0 0 {-length / 2}"/><geometry>{rod}</geometry>',
    ]
    return world.load(one_link(MASSLESS, shapes, "0.3 0.3 0.33"), fixed=True)


def polyflap_urdf(world: World, polyflap: Polyflap, rgb: str) -> str:
    """The text of its URDF. Any meshes that it names last until the world is reset."""
    solids = []
    looks = []
    for plate in polyflap.plates:
        box = _box(plate)
        if box is not None:
            solids.append(box)
            looks.append(box)
        else:
            # PyBullet pads a hull, so it is made that much smaller.
            solids.append(_mesh(world, plate, _HULL_MARGIN))
            looks.append(_mesh(world, plate, 0))
    return one_link(inertial(polyflap.mass, polyflap.centre_of_mass, polyflap.inertia), solids, rgb, looks)


@lru_cache(maxsize=4)
def _box(plate: Plate) -> str | None:
    """The shape of a rectangular plate. Boxes rest more quietly than hulls."""
    u, v, _ = plate.axes
    size = np.ptp(plate.polygon, axis=0)
    if not np.isclose(shapely.Polygon(plate.polygon).area, size.prod(), rtol=1e-6):
        return None
    rpy = Rotation.from_matrix(np.column_stack([u, v, np.cross(u, v)])).as_euler("xyz", suppress_warnings=True)
    origin = f'<origin xyz="{spaced(plate.moments.centre)}" rpy="{spaced(rpy)}"/>'
    return f'{origin}<geometry><box size="{spaced([*size, THICKNESS])}"/></geometry>'


def _mesh(world: World, plate: Plate, inset: float) -> str:
    """The shape of any plate, in convex pieces, shrunk by `inset` metres on every side."""
    sheet = shapely.make_valid(shapely.Polygon(plate.polygon), method="structure").buffer(-inset, join_style="mitre")
    pieces = []
    is_right_handed = np.linalg.det(plate.axes) > 0
    for part in shapely.get_parts(sheet):
        for outline in convex_parts(part):
            vertices, faces = prism(outline, THICKNESS - 2 * inset)
            placed = plate.origin + vertices @ plate.axes + inset * plate.axes[2]
            pieces.append((placed, faces if is_right_handed else faces[:, ::-1]))
    return f'<geometry><mesh filename="{world.as_file(to_obj(pieces), ".obj").name}"/></geometry>'

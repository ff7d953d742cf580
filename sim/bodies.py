"""The table and objects as PyBullet's bodies."""

import hashlib
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.objects.parts import Part, Primitive
from ..core.objects.rigid import TABLE_FRICTION, RigidObject
from ..core.objects.shape import Shape
from .prisms import to_obj
from .urdfs import MASSLESS, collisions, inertial, one_link, spaced, visuals
from .world import Vector, World

Meshes = dict[str, str]  # the text of each OBJ, by the name that a URDF has for it

OBJECT_COLOUR = "0.95 0.7 0.25"
_HULL_MARGIN = 0.001  # metres, by which PyBullet pads a hull, but not a primitive
_TABLE = '<origin xyz="0 0 -0.05"/><geometry><box size="6 6 0.1"/></geometry>'


def add_table(world: World, friction: float = TABLE_FRICTION) -> int:
    """Add a slab whose top is z = 0, and return its body."""
    table = world.load(one_link(MASSLESS + collisions([_TABLE]) + visuals([_TABLE], "0.93 0.93 0.9")), fixed=True)
    world.set_friction(table, friction)
    return table


def add_object(world: World, body: RigidObject, pose: Vector) -> int:
    """Add a free object with a friction of 1 at `pose` (7,), and return its body."""
    link, meshes = link_of(body)
    added = world.load(one_link(link), meshes, fixed=False)
    world.set_pose(added, pose)
    world.set_friction(added, 1.0)
    return added


def add_obstacle(world: World, shape: Shape) -> int:
    """Add a fixed shape at the origin, and return its body."""
    solids, meshes = _geometry(shape, _HULL_MARGIN)
    return world.load(one_link(MASSLESS + collisions(solids)), meshes, fixed=True)


def add_likeness(world: World, shape: Shape, rgb: str = OBJECT_COLOUR) -> int:
    """Add a shape that is only seen, in a colour of three numbers from 0 to 1, and return its body."""
    solids, meshes = _geometry(shape, 0.0)
    return world.load(one_link(MASSLESS + visuals(solids, rgb)), meshes, fixed=True)


@lru_cache(maxsize=4)
def link_of(body: RigidObject) -> tuple[str, Meshes]:
    """The content of a URDF's <link> for the simulation, and the meshes that it names."""
    solids, meshes = _geometry(body.shape, _HULL_MARGIN)
    return inertial(body.mass, body.centre, body.inertia) + collisions(solids), meshes


@lru_cache(maxsize=64)
def _geometry(shape: Shape, inset: float) -> tuple[list[str], Meshes]:
    """A <geometry> for each primitive, and one for all hulls, which are made `inset` metres smaller on every side."""
    solids = [_primitive(part.primitive) for part in shape.parts if part.primitive is not None]
    hulls = [(_shrunk(part, inset), part.triangles) for part in shape.parts if part.primitive is None]
    if not hulls:
        return solids, {}
    text = to_obj(hulls)
    name = hashlib.sha256(text.encode()).hexdigest()[:32] + ".obj"  # PyBullet caches by name
    return [*solids, f'<geometry><mesh filename="{name}"/></geometry>'], {name: text}


def _primitive(primitive: Primitive) -> str:
    radius, _, half_length = primitive.half_size
    measures = {
        "box": f'size="{spaced(2 * primitive.half_size)}"',
        "sphere": f'radius="{radius}"',
    }.get(primitive.kind, f'radius="{radius}" length="{2 * half_length}"')
    rpy = Rotation.from_matrix(primitive.rotation).as_euler("xyz", suppress_warnings=True)
    origin = f'<origin xyz="{spaced(primitive.centre)}" rpy="{spaced(rpy)}"/>'
    return f"{origin}<geometry><{primitive.kind} {measures}/></geometry>"


def _shrunk(part: Part, inset: float) -> np.ndarray:
    """Its vertices (V, 3), each moved so that its faces sink by `inset`: by least squares, weighted by their areas."""
    if inset == 0:
        return part.vertices
    a, b, c = part.vertices[part.triangles].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    areas = np.maximum(np.linalg.norm(normals, axis=1), 1e-18)
    normals /= areas[:, None]
    weights = np.zeros((len(part.vertices), len(areas)))
    weights[part.triangles.T, np.arange(len(areas))] = areas
    weights /= weights.sum(axis=1, keepdims=True)
    # The small diagonal keeps a vertex of a nearly flat patch from sliding along it.
    matrices = (weights[:, None] * normals.T) @ normals + 1e-4 * np.eye(3)
    shifts = inset * np.linalg.solve(matrices, (weights @ normals)[..., None])[..., 0]
    # A sliver's sharp end would otherwise come out at the other side.
    room = np.linalg.norm(part.vertices - part.vertices.mean(axis=0), axis=1, keepdims=True) / 2
    return part.vertices - shifts * np.minimum(1, room / np.linalg.norm(shifts, axis=1, keepdims=True))

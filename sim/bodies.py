"""The table and objects as PyBullet's bodies."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.objects.parts import UNTURNED, Primitive
from ..core.objects.rigid import TABLE_FRICTION, RigidObject
from ..core.objects.shape import Shape
from .prisms import to_obj
from .urdfs import MASSLESS, collisions, inertial, one_link, origin, spaced, visuals
from .world import Vector, World

OBJECT_COLOUR = "0.95 0.7 0.25"
_TABLE = '<origin xyz="0 0 -0.05"/><geometry><box size="6 6 0.1"/></geometry>'
_CENTRED = np.zeros(3)


class Link(NamedTuple):
    """The content of a URDF's <link>, and the text of each OBJ by the name that it has there."""

    content: str
    meshes: dict[str, str]


def add_table(world: World, friction: float = TABLE_FRICTION) -> int:
    """Add a slab whose top is z = 0, and return its body."""
    table = world.load(one_link(MASSLESS + collisions([_TABLE]) + visuals([_TABLE], "0.93 0.93 0.9")), fixed=True)
    world.set_friction(table, friction)
    return table


def add_object(world: World, body: RigidObject, pose: Vector) -> int:
    """Add a free object with a friction of 1 at `pose` (7,), and return its body."""
    content, meshes = link_of(body)
    added = world.load(one_link(content), meshes, fixed=False, inertial_pose=body.principal_pose)
    world.set_pose(added, pose)
    world.set_friction(added, 1.0)
    if meshes:
        world.sharpen_hulls(added)
    return added


def add_obstacle(world: World, shape: Shape) -> int:
    """Add a fixed shape at the origin, and return its body."""
    solids, meshes = _geometry(shape)
    added = world.load(one_link(MASSLESS + collisions(solids)), meshes, fixed=True)
    if meshes:
        world.sharpen_hulls(added)
    return added


def add_likeness(world: World, shape: Shape, rgb: str = OBJECT_COLOUR) -> int:
    """Add a shape that is only seen, in a colour of three numbers from 0 to 1, and return its body."""
    if any(part.rounding for part in shape.parts):
        solids, meshes = _geometry(shape)
    else:
        # Triangles that shared their vertices would be drawn with rounded edges.
        corners = np.concatenate([part.vertices[part.triangles] for part in shape.parts]).reshape(-1, 3)
        solids, meshes = _as_mesh([(corners, np.arange(len(corners)).reshape(-1, 3))])
    return world.load(one_link(MASSLESS + visuals(solids, rgb)), meshes, fixed=True)


@lru_cache(maxsize=64)
def link_of(body: RigidObject) -> Link:
    """The object in its principal frame. In any other, PyBullet would not let its hulls be sharpened."""
    moments, axes = body.principal_axes
    solids, meshes = _geometry(body.shape, body.centre, axes)
    return Link(inertial(body.mass, _CENTRED, np.diag(moments)) + collisions(solids), meshes)


def _geometry(
    shape: Shape, centre: np.ndarray = _CENTRED, axes: np.ndarray = UNTURNED
) -> tuple[list[str], dict[str, str]]:
    """A <geometry> for each primitive or else one for all hulls, in the frame at `centre` (3,) with `axes` (3, 3).

    A cylinder is taken as its hull: PyBullet finds only one point of a true one at a time, on which it rocks.
    """
    primitives = [part.primitive for part in shape.parts if part.primitive and part.primitive.kind != "cylinder"]
    if len(primitives) == len(shape.parts):
        return [_solid(primitive, centre, axes) for primitive in primitives], {}
    return _as_mesh([((part.vertices - centre) @ axes, part.triangles) for part in shape.parts])


def _as_mesh(pieces: list[tuple[np.ndarray, np.ndarray]]) -> tuple[list[str], dict[str, str]]:
    """Each piece is its vertices (V, 3) and its triangles (T, 3)."""
    text = to_obj(pieces)
    name = hashlib.sha256(text.encode()).hexdigest()[:32] + ".obj"  # PyBullet caches by name
    return [f'<geometry><mesh filename="{name}"/></geometry>'], {name: text}


def _solid(primitive: Primitive, centre: np.ndarray, axes: np.ndarray) -> str:
    radius, _, half_length = primitive.half_size
    measures = {
        "box": f'size="{spaced(2 * primitive.half_size)}"',
        "sphere": f'radius="{radius}"',
        "capsule": f'radius="{radius}" length="{2 * half_length}"',
    }
    place = origin((primitive.centre - centre) @ axes, axes.T @ primitive.rotation)
    return f"{place}<geometry><{primitive.kind} {measures[primitive.kind]}/></geometry>"

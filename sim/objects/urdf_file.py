"""An object from a URDF of one rigid body, in the frame of its root link."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ...core.errors import AffordlabError
from ...core.objects.parts import Moments
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from ...core.objects.solids import Box, Cylinder
from ...core.pushing.config import MASSES
from ...robots.solids import locate_meshes, transformed
from ...robots.urdf import inertia_of, number, numbers, origin_of, paths_to_links, read_urdf
from .limits import depth_in_hull, require_inside, require_size
from .mesh_file import mesh_object, read_within_limits

_DENSEST = 23_000  # kg/m³, as of osmium
_DEEP = 0.25  # a point is well inside at this share of the even centre's depth
_LEAST_SPREAD = 0.05  # of the mass about its centre, as a share of the even shape's variance
_SLACK = 1.05  # on the greatest spread, since the parts only approximate a mesh
_EXACT = 1e-6  # metres or radians, within which two frames agree
_SIDES = 48  # of a cylinder that becomes a mesh


class Placed(NamedTuple):
    """A link, or one of its shapes."""

    element: Element
    link_frame: np.ndarray  # (4, 4), in the root link's frame


def read_urdf_object(path: Path) -> RigidObject:
    with _naming(path):
        links = _links(path)
        solids = _solids(links, "collision") or _solids(links, "visual")
        if not solids:
            raise AffordlabError("It has no shape. Give a link a <collision> with a <geometry>.")
        triangles = np.concatenate([transformed(_triangles(solid.element), solid.link_frame) for solid in solids])
        shape = _exact_shape(solids[0]) if len(solids) == 1 else None
    if shape is None:
        even = mesh_object(triangles, path)
    else:
        require_size(np.ptp(shape.vertices, axis=0).max(), path)
        even = RigidObject.of(shape)
    with _naming(path):
        return _with_inertials(even, links)


def meshes_of_urdf(path: Path) -> list[Path]:
    """The mesh files that it names and that exist, its looks among them."""
    with _naming(path):
        links = _links(path)
    return [Path(mesh.attrib["filename"]) for link in links for mesh in link.element.iterfind("*/geometry/mesh")]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except AffordlabError as error:
        raise AffordlabError(f"{path} cannot be an object. {error}") from error


def _links(path: Path) -> list[Placed]:
    robot = read_urdf(path)
    for joint in robot.findall("joint"):
        if joint.get("type") != "fixed":
            raise AffordlabError(
                f"Its joint {joint.get('name')} is {joint.get('type')}, but an object is one rigid body. Give that "
                'joint type="fixed". An arm goes to --arm.'
            )
    links = robot.findall("link")
    locate_meshes(links, path.parent)
    paths = paths_to_links(robot)
    return [Placed(link, reduce(np.matmul, map(origin_of, paths[link.attrib["name"]]), np.eye(4))) for link in links]


# Its shape


def _solids(links: list[Placed], tag: str) -> list[Placed]:
    return [Placed(solid, link.link_frame) for link in links for solid in link.element.findall(tag)]


def _kind(solid: Element) -> str:
    return next((geometry.tag for geometry in solid.iterfind("geometry/*")), "")


def _lengths(solid: Element, name: str, count: int = 1) -> list[float]:
    lengths = numbers(solid, f"geometry/{_kind(solid)}", name, count=count).tolist()
    if min(lengths) <= 0:
        raise AffordlabError(f"Its <{_kind(solid)}> has a {name} of {min(lengths):g}. Give lengths above 0.")
    return lengths


def _triangles(solid: Element) -> np.ndarray:
    """(T, 3, 3), in its link's frame, in metres."""
    from trimesh import creation  # slow to import, and TOML files need none of it

    match _kind(solid):
        case "mesh":
            file = Path(solid.findall("geometry/mesh")[0].attrib["filename"])
            triangles = read_within_limits(file) * numbers(solid, "geometry/mesh", "scale", "1 1 1")
        case "box":
            triangles = creation.box(_lengths(solid, "size", 3)).triangles
        case "cylinder":
            triangles = creation.cylinder(_lengths(solid, "radius")[0], _lengths(solid, "length")[0], _SIDES).triangles
        case "capsule":
            triangles = creation.capsule(_lengths(solid, "length")[0], _lengths(solid, "radius")[0]).triangles
        case "sphere":
            triangles = creation.icosphere(radius=_lengths(solid, "radius")[0]).triangles
        case kind:
            raise AffordlabError(f"It has a <geometry> of {kind or 'nothing'}. Use a box, cylinder, sphere or mesh.")
    return transformed(triangles, origin_of(solid))


def _exact_shape(solid: Placed) -> Shape | None:
    """A Box or a Cylinder, if it is one and stands on the root's origin as they do."""
    frame = solid.link_frame @ origin_of(solid.element)
    kind = _kind(solid.element)
    if kind == "box" and np.allclose(frame[:3, :3], np.eye(3), atol=_EXACT):
        x, y, z = _lengths(solid.element, "size", 3)
        shape = Box((x, y, z))
    elif kind == "cylinder" and np.allclose(frame[:2, 2], 0, atol=_EXACT):
        shape = Cylinder(_lengths(solid.element, "radius")[0], _lengths(solid.element, "length")[0])
    else:
        return None
    return shape if np.allclose(frame[:3, 3], shape.centre_of_mass, atol=_EXACT) else None


# Its mass


def _with_inertials(even: RigidObject, links: list[Placed]) -> RigidObject:
    """With the mass, the centre and the inertia that the links state, except for those that are placeholders."""
    weighty = [link for link in links if _mass(link.element) > 0]
    if not weighty:
        return even
    shape = even.shape
    # Moments that are weighted by mass add up as those by volume do.
    mass, centre, covariance = Moments.together([_mass_moments(link) for link in weighty])
    body = even
    if mass <= _DENSEST * shape.moments.volume:
        if not MASSES[0] <= mass <= MASSES[1]:
            raise AffordlabError(f"Its mass is {mass:g} kg. Give one from {MASSES[0]} to {MASSES[1]} kg.")
        body = even.with_mass(float(mass))

    is_possible = _is_possible(covariance, centre, shape)
    is_centre_given = any(origin_of(link.element.findall("inertial")[0])[:3, 3].any() for link in weighty)
    is_deep = depth_in_hull(shape, centre) > _DEEP * depth_in_hull(shape, even.centre)
    if not is_centre_given and not (is_possible and is_deep):
        return body
    require_inside(shape, centre, "Its centre of mass")
    inertia = body.mass * (np.trace(covariance) * np.eye(3) - covariance) if is_possible else body.inertia
    return replace(body, centre=centre, inertia=inertia)


def _mass(link: Element) -> float:
    mass = number(link, "inertial/mass", "value", "0")
    if mass < 0:
        raise AffordlabError(f"Its link {link.get('name')} has a negative mass, {mass:g} kg. Give one above 0.")
    return mass


def _mass_moments(link: Placed) -> Moments:
    """How its mass lies in the root's frame. The mass, in kg, stands in the volume's place."""
    frame = link.link_frame @ origin_of(link.element.findall("inertial")[0])
    inertia = frame[:3, :3] @ inertia_of(link.element) @ frame[:3, :3].T
    mass = _mass(link.element)
    return Moments(mass, frame[:3, 3], (np.trace(inertia) / 2 * np.eye(3) - inertia) / mass)


def _is_possible(covariance: np.ndarray, centre: np.ndarray, shape: Shape) -> bool:
    """Whether mass within the shape can have this covariance (3, 3) about `centre` (3,).

    Between two bounds, a variance is at most the product of the mean's distances to them (Bhatia and Davis, 2000).
    """
    variances, axes = np.linalg.eigh(covariance)
    along = (shape.vertices - centre) @ axes
    most = -along.min(axis=0) * along.max(axis=0)
    least = _LEAST_SPREAD * np.diag(axes.T @ shape.moments.covariance @ axes)
    return bool(((least <= variances) & (variances <= _SLACK * most)).all())

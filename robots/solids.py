"""The room that an arm's links take up."""

import copy
import os
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ..core.errors import AffordlabError
from .urdf import attribute, number, numbers, origin_of
from .vertices import quick_vertices

CORNERS = np.array(list(product([-0.5, 0.5], repeat=3)))  # of a unit cube
# Those corners' twelve triangles, two for each face.
_CUBE_TRIANGLES = np.reshape(
    [0, 1, 3, 0, 3, 2, 4, 6, 7, 4, 7, 5, 0, 4, 5, 0, 5, 1, 2, 3, 7, 2, 7, 6, 0, 2, 6, 0, 6, 4, 1, 5, 7, 1, 7, 3],
    (-1, 3),
)
_SELF_COLLISION = "_sc"  # ends the names of Franka's links that hold a safety margin
_STAND_IN_COLOUR = "0.75 0.75 0.78 1"


def remove_safety_margins(robot: Element) -> None:
    """Empty the unseen links whose shapes only keep a motion planner away from the real ones."""
    for link in robot.findall("link"):
        if link.attrib["name"].endswith(_SELF_COLLISION) and link.find("visual") is None:
            link[:] = link.findall("inertial")


def locate_meshes(links: list[Element], folder: Path) -> None:
    """Give every mesh its absolute path, so that the working folder does not matter.

    A link whose looks are missing is drawn by its collision shapes. Only a mesh that collisions need must be there.

    Args:
        links: Those that are fixed to each other.
        folder: The URDF's.
    """
    has_collision_shapes = any(link.find("collision") is not None for link in links)
    for link in links:
        missing = _unlocated(link, "collision", folder)
        missing_looks = _unlocated(link, "visual", folder)
        if not has_collision_shapes:
            missing = missing_looks
        if missing:
            raise AffordlabError(
                f"In its link {link.get('name')}, the mesh {missing[0]} is missing. Put it there; a package's folder "
                "may stand in any folder above the URDF, or on ROS_PACKAGE_PATH."
            )
        if missing_looks:
            _draw_as_it_collides(link)


def _unlocated(link: Element, kind: str, folder: Path) -> list[str]:
    """Locate the meshes of a link's visual or collision shapes, and return the names of those that are nowhere."""
    missing = []
    for mesh in link.iterfind(f"{kind}/geometry/mesh"):
        name = mesh.get("filename", "")
        found = next(filter(Path.is_file, _places_of(name, folder)), None)
        if found is None:
            missing.append(name)
        else:
            mesh.set("filename", str(found.absolute()))
    return missing


def _places_of(name: str, folder: Path) -> list[Path]:
    """Where a mesh that a URDF in `folder` names may lie, the likeliest first."""
    scheme, _, rest = name.replace("\\", "/").rpartition("://")
    if scheme in ("", "file"):
        return [folder / rest]
    listed = [Path(entry) for entry in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if entry]
    homes = [folder, *folder.parents, *listed]
    # A downloaded package's folder often has another name than the package.
    within_package = rest.partition("/")[2]
    return [home / rest for home in homes] + [home / within_package for home in homes]


def _draw_as_it_collides(link: Element) -> None:
    link[:] = [part for part in link if part.tag != "visual"]
    for collision in link.findall("collision"):
        visual = SubElement(link, "visual")
        visual.extend(copy.deepcopy(part) for part in collision if part.tag in ("origin", "geometry"))
        SubElement(SubElement(visual, "material", name="affordlab stand-in"), "color", rgba=_STAND_IN_COLOUR)


def solid_shapes(link: Element) -> list[Element]:
    """The shapes by which a link collides. Its looks count if it has nothing else."""
    return link.findall("collision") or link.findall("visual")


def points_of(shape: Element) -> np.ndarray:
    """Points (K, 3) in its link's frame, in metres, whose hull holds the shape."""
    kind = next((geometry.tag for geometry in shape.iterfind("geometry/*")), None)
    where = f"geometry/{kind}"
    if kind == "mesh":
        vertices = quick_vertices(Path(attribute(shape, where, "filename")))
        if vertices is None:
            return triangles_of(shape).reshape(-1, 3)
        points = vertices * numbers(shape, where, "scale", "1 1 1")
    elif kind == "box":
        points = CORNERS * numbers(shape, where, "size")
    else:
        width = 2 * number(shape, where, "radius")
        length = number(shape, where, "length", "0")
        if kind != "cylinder":
            length += width  # a sphere's or a capsule's round ends
        points = CORNERS * [width, width, length]
    return transformed(points, origin_of(shape))


def triangles_of(shape: Element) -> np.ndarray:
    """The triangles (K, 3, 3) of a mesh, or of the box around another shape, in its link's frame, in metres."""
    mesh = shape.find("geometry/mesh")
    if mesh is None:
        return points_of(shape)[_CUBE_TRIANGLES]
    from .meshes import read_triangles  # and with it trimesh, which most arms are spared

    triangles = read_triangles(Path(mesh.attrib["filename"])) * numbers(shape, "geometry/mesh", "scale", "1 1 1")
    return transformed(triangles, origin_of(shape))


def transformed(points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Points (..., 3) of a frame (4, 4), in the frame that it is given in."""
    return points @ frame[:3, :3].T + frame[:3, 3]

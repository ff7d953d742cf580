"""The room that an arm's links take up."""

import os
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from ..core.errors import AffordlabError
from .meshes import read_vertices
from .urdf import attribute, number, numbers, origin_of

_CORNERS = np.array(list(product([-0.5, 0.5], repeat=3)))


def locate_meshes(robot: Element, folder: Path) -> None:
    """Give every mesh its absolute path, so that the working folder does not matter."""
    for mesh in robot.iterfind("link/*/geometry/mesh"):
        name = mesh.get("filename", "")
        found = next(filter(Path.is_file, _places_of(name, folder)), None)
        if found is None:
            raise AffordlabError(
                f"Its mesh {name} is missing. Put it there; a package's folder may stand in any folder above the "
                "URDF, or on ROS_PACKAGE_PATH."
            )
        mesh.set("filename", str(found.absolute()))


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


def solids_of(link: Element) -> list[np.ndarray]:
    """For each shape, points (K, 3) in the link's frame whose hull holds it. Its looks count if it has nothing else."""
    shapes = link.findall("collision") or link.findall("visual")
    return [trimesh.transform_points(_points(shape), origin_of(shape)) for shape in shapes]


def _points(shape: Element) -> np.ndarray:
    kind = next((geometry.tag for geometry in shape.iterfind("geometry/*")), None)
    where = f"geometry/{kind}"
    if kind == "mesh":
        return read_vertices(attribute(shape, where, "filename")) * numbers(shape, where, "scale", "1 1 1")
    if kind == "box":
        return _CORNERS * numbers(shape, where, "size")
    width = 2 * number(shape, where, "radius")
    length = number(shape, where, "length", "0")
    if kind != "cylinder":
        length += width  # a sphere's or a capsule's round ends
    return _CORNERS * [width, width, length]

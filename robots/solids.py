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
        scheme, _, rest = name.replace("\\", "/").rpartition("://")
        places = [folder / rest]
        if scheme not in ("", "file"):
            listed = [Path(each) for each in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if each]
            # A downloaded package's folder often has another name than the package.
            homes = [folder, *folder.parents, *listed]
            places = [home / tail for tail in (rest, rest.partition("/")[2]) for home in homes]
        if not (found := next(filter(Path.is_file, places), None)):
            raise AffordlabError(
                f"Its mesh {name} is missing. Put it there; a package's folder may stand in any folder above the "
                "URDF, or on ROS_PACKAGE_PATH."
            )
        mesh.set("filename", str(found.absolute()))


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
    return _CORNERS * [width, width, number(shape, where, "length", "0") + width * (kind != "cylinder")]

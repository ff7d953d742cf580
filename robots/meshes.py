"""Reading any mesh that trimesh knows, and rewriting those that PyBullet would not draw."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import trimesh
from trimesh.exchange.stl import export_stl

from ..core.errors import AffordlabError
from .urdf import as_text
from .vertices import is_binary_stl

Colour = tuple[int, ...]  # red, green and blue, from 0 to 255


class MeshPart(NamedTuple):
    """The faces of a mesh that have one colour, or none."""

    binary_stl: bytes
    colour: Colour | None


def read_triangles(file: Path) -> np.ndarray:
    """A mesh's triangles (K, 3, 3), in metres if its format states a unit."""
    return np.concatenate([mesh.triangles for mesh in _read_meshes(str(file), with_materials=False)])


def with_drawable_meshes(urdf: str, store: Callable[[bytes, str], Path]) -> str:
    """The URDF in a form that PyBullet draws whole, and about which it prints no warning.

    Args:
        urdf: Its text, with absolute paths to its meshes.
        store: Writes content to a file of the given suffix, and returns the path.
    """
    robot = ElementTree.fromstring(urdf)
    defined = set()
    for material in robot.findall("material"):
        if material.get("name") in defined:
            robot.remove(material)
        defined.add(material.get("name"))
    for link in robot.findall("link"):
        shapes = [*link.findall("visual"), *link.findall("collision")]
        link[:] = link.findall("inertial")
        for shape in shapes:
            link.extend(_drawable_shapes(shape, store))
    return ElementTree.tostring(robot, encoding="unicode")


def _drawable_shapes(shape: Element, store: Callable[[bytes, str], Path]) -> list[Element]:
    """The shape itself, or one for each colour of its converted mesh. A colour in the URDF overrides the mesh's."""
    mesh = shape.find("geometry/mesh")
    if mesh is None:
        return [shape]
    file = Path(mesh.attrib["filename"])
    parts = _converted(file, file.stat().st_mtime_ns)
    if parts is None:
        return [shape]
    shapes = []
    for part in parts:
        mesh.set("filename", str(store(part.binary_stl, ".stl")))
        shapes.append(copy.deepcopy(shape))
        if part.colour is not None and shape.tag == "visual" and shape.find("material") is None:
            material = SubElement(shapes[-1], "material", name=f"colour {part.colour}")
            SubElement(material, "color", rgba=as_text(np.append(part.colour, 255) / 255))
    return shapes


@lru_cache(maxsize=64)
def _converted(file: Path, _saved_at: int) -> list[MeshPart] | None:
    """None if PyBullet reads the file as it is."""
    if _is_native(file):
        return None
    by_colour = defaultdict(list)
    for mesh in _read_meshes(str(file), with_materials=True):
        by_colour[_main_colour(mesh)].append(trimesh.Trimesh(mesh.vertices, mesh.faces, process=False))
    return [MeshPart(export_stl(trimesh.util.concatenate(meshes)), colour) for colour, meshes in by_colour.items()]


def _is_native(file: Path) -> bool:
    """PyBullet reads binary STL, OBJ and DAE. It passes over an ASCII STL in silence, and raises at other formats."""
    suffix = file.suffix.lower()
    if suffix == ".stl":
        return is_binary_stl(file)
    if suffix == ".obj":
        # It would print 14 lines for each texture that is missing.
        libraries = [library for library in _files_named(file, "mtllib") if library.is_file()]
        return all(texture.is_file() for library in libraries for texture in _files_named(library, "map_Kd"))
    return suffix == ".dae"


def _files_named(file: Path, keyword: str) -> list[Path]:
    """The files that the lines of an OBJ or MTL file name after `keyword`."""
    names = re.findall(rf"^[ \t]*{keyword}[ \t]+(.*\S)", file.read_text("utf-8", errors="replace"), re.MULTILINE)
    return [file.parent / name for name in names]


def _main_colour(mesh: trimesh.Trimesh) -> Colour | None:
    visual: Any = mesh.visual
    if visual.kind is None:
        return None
    colour = visual.material.main_color if visual.kind == "texture" else visual.main_color
    return tuple(colour[:3].tolist())


def _read_meshes(file: str, *, with_materials: bool) -> list[trimesh.Trimesh]:
    """The file's meshes, each where its scene places it."""
    try:
        scene = trimesh.load_scene(file, process=False, skip_materials=not with_materials)
        metres_per_unit = trimesh.units.unit_conversion(scene.units or "m", "m")
        meshes = [geometry for geometry in scene.dump() if isinstance(geometry, trimesh.Trimesh)]
    except Exception as error:  # each format's reader has errors of its own
        raise AffordlabError(f"The mesh {file} cannot be read ({error}). Use STL, OBJ, DAE, GLB or PLY.") from error
    for mesh in meshes:
        mesh.vertices = mesh.vertices * metres_per_unit
    is_empty = not any(len(mesh.faces) for mesh in meshes)
    if is_empty or not all(np.isfinite(mesh.vertices).all() for mesh in meshes):
        raise AffordlabError(f"The mesh {file} is empty or damaged. Restore it.")
    return meshes

"""An object of any kind, in TOML."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import AffordlabError
from ...core.objects.descriptions import MOST_OUTLINE_VERTICES, require_solid
from ...core.objects.polyflap import Polyflap
from ...core.objects.polyflap_file import (
    PHYSICS_KEYS,
    POLYFLAP_EXAMPLE,
    POLYFLAP_KEYS,
    kind_of,
    polyflap_of,
    simple_outline,
)
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from ...core.objects.solids import Box, Cylinder, Mesh, Prism
from ...core.pushing.config import FRICTIONS, MASSES
from ...core.toml_files import number, numbers, read_entries, read_table
from .limits import MESH_ENDINGS, THINNEST, require_inside, require_size
from .mesh_file import mesh_object, read_within_limits

# For each kind, the keys that it needs, and an example.
_KINDS = {
    Polyflap.kind: (POLYFLAP_KEYS, f'{POLYFLAP_EXAMPLE}. Any other object needs its kind, such as kind = "box"'),
    Box.kind: (("size",), 'such as kind = "box" and size = [0.1, 0.06, 0.08]'),
    Cylinder.kind: (("radius", "height"), 'such as kind = "cylinder", radius = 0.035 and height = 0.1'),
    Prism.kind: (("outline", "height"), "such as outline = [[0, 0], [0.1, 0], [0, 0.1]] and height = 0.03"),
    Mesh.kind: (("file",), 'such as kind = "mesh", file = "mug.obj" and scale = 0.5'),
}


def read_toml_object(path: Path) -> RigidObject:
    kind, entries, per_metre = _entries(path)
    body = _even_object(kind, entries, per_metre, path)
    if "mass" in entries:
        body = body.with_mass(number(entries["mass"], f"{path}: mass, in kg,", *MASSES))
    if "friction" in entries:
        body = replace(body, friction=number(entries["friction"], f"{path}: friction", *FRICTIONS))
    if "centre" in entries:
        centre = numbers(entries["centre"], "x, y, z", f"{path}: centre") / per_metre
        require_inside(body.shape, centre, f"{path}: the centre")
        body = replace(body, centre=centre)
    return body


def meshes_of_toml(path: Path) -> list[Path]:
    """The mesh file that it names, if any."""
    kind, entries, _ = _entries(path)
    return [_mesh_file(entries, path)] if kind == Mesh.kind else []


def _entries(path: Path) -> tuple[str, dict[str, Any], int]:
    """Its kind, its entries, and how many of its unit make a metre."""
    kind = kind_of(read_table(path, _KINDS[Box.kind][1]))
    if kind not in _KINDS:
        raise AffordlabError(f"{path}: kind is {kind!r:.80}, but must be one of {', '.join(_KINDS)}.")
    needed, example = _KINDS[kind]
    optional = ("kind", *PHYSICS_KEYS, *(("scale",) if kind == Mesh.kind else ()))
    return kind, *read_entries(path, needed, optional, example)


def _even_object(kind: str, entries: dict[str, Any], per_metre: int, path: Path) -> RigidObject:
    if kind == Polyflap.kind:
        return RigidObject.of(polyflap_of(entries, per_metre, path))
    if kind == Mesh.kind:
        scale = _positive(entries.get("scale", 1), f"{path}: scale")
        return mesh_object(read_within_limits(_mesh_file(entries, path)) * (scale / per_metre), path, per_metre)
    shape = _upright(kind, entries, per_metre, path)
    size = np.ptp(shape.vertices, axis=0)
    require_size(size.max(), path, per_metre)
    if size.min() < THINNEST:
        raise AffordlabError(f"{path}: it is flat. It must be {1000 * THINNEST} mm thick or more. Check its lengths.")
    try:
        require_solid(shape)
    except ValueError as error:
        raise AffordlabError(f"{path}: {error}. List the outline's vertices in order around it.") from error
    return RigidObject.of(shape)


def _upright(kind: str, entries: dict[str, Any], per_metre: int, path: Path) -> Shape:
    if kind == Box.kind:
        sides = numbers(entries["size"], "x, y, z", f"{path}: size").tolist()
        x, y, z = (_positive(side, f"{path}: a side of its size") / per_metre for side in sides)
        return Box((x, y, z))
    height = _positive(entries["height"], f"{path}: height") / per_metre
    if kind == Cylinder.kind:
        return Cylinder(_positive(entries["radius"], f"{path}: radius") / per_metre, height)
    outline = simple_outline(entries["outline"], MOST_OUTLINE_VERTICES, path, _KINDS[kind][1]) / per_metre
    return Prism(tuple(map(tuple, outline.tolist())), height)


def _positive(value: Any, what: str) -> float:
    return number(value, what, 1e-9, 1e9)


def _mesh_file(entries: dict[str, Any], path: Path) -> Path:
    file = path.parent / str(entries["file"]).strip().replace("\\", "/")
    if file.suffix.lower() not in MESH_ENDINGS:
        raise AffordlabError(f"{path}: file is {entries['file']!r:.80}, but must end in {', '.join(MESH_ENDINGS)}.")
    if not file.is_file():
        raise AffordlabError(f"{path}: its mesh {file} is missing. Give its path from the TOML file's folder.")
    return file

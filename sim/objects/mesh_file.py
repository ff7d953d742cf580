"""A mesh's file, and the object that its triangles make. These are kept on disk, since each takes seconds to find."""

import hashlib
import re
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from ...core.cache import cache_folder
from ...core.errors import AffordlabError
from ...core.objects.rigid import RigidObject
from ...robots.vertices import is_binary_stl
from .limits import require_size

MOST_TRIANGLES = 5_000_000
MOST_BYTES = 500_000_000
_CHUNK_BYTES = 2**24
_FACE_MARKS = {".obj": b"\nf ", ".stl": b"endfacet"}  # what a text has once for each face
_SIMPLIFY = "Simplify it, for example with MeshLab or Blender. Some 100,000 triangles are plenty."


def read_mesh(path: Path) -> RigidObject:
    """The object of a mesh in metres."""
    return mesh_object(read_within_limits(path), path)


def read_within_limits(file: Path) -> np.ndarray:
    """A mesh's triangles (T, 3, 3). One that is too large is refused before it is parsed, where its format allows."""
    if file.stat().st_size > MOST_BYTES:
        raise AffordlabError(f"The mesh {file} is over {MOST_BYTES:,} bytes, which is the limit. {_SIMPLIFY}")
    _require_few(_counted_faces(file), file)
    from ...robots.meshes import read_triangles  # and with it trimesh, which the other kinds are spared

    with np.errstate(all="ignore"):  # a damaged mesh is refused in words
        triangles = read_triangles(file)
    _require_few(len(triangles), file)
    return triangles


def _counted_faces(file: Path) -> int:
    """From its header, or by a quick search of its text. It is 0 where neither tells."""
    with file.open("rb") as stream:
        if is_binary_stl(file):
            return int.from_bytes(stream.read(84)[-4:], "little")
        if mark := _FACE_MARKS.get(file.suffix.lower()):
            return sum(chunk.count(mark) for chunk in iter(partial(stream.read, _CHUNK_BYTES), b""))
        stated = re.search(rb"element face (\d{1,18})", stream.read(4096))  # in a PLY
        return int(stated[1]) if stated else 0


def _require_few(triangles: int, file: Path) -> None:
    if triangles > MOST_TRIANGLES:
        raise AffordlabError(
            f"The mesh {file} has {triangles:,} triangles, and the limit is {MOST_TRIANGLES:,}. {_SIMPLIFY}"
        )


def mesh_object(triangles: np.ndarray, path: Path, per_metre: int = 1) -> RigidObject:
    """The solid that triangles bound, as few convex parts, and of an even density.

    Args:
        triangles: (T, 3, 3), in metres.
        path: The file that errors name.
        per_metre: How many of that file's unit make a metre.
    """
    across = float(np.ptp(triangles, axis=(0, 1)).max())
    if across == 0:
        raise AffordlabError(f"{path}: the mesh is a single point. Export it again, and check its scale.")
    require_size(across, path, per_metre)
    digest = hashlib.sha256(_method())
    digest.update(np.ascontiguousarray(triangles).data)
    name = f"{digest.hexdigest()}.json"
    with suppress(OSError, ValueError, RuntimeError):  # RuntimeError: the user has no home
        return RigidObject.from_json((_cache_folder() / name).read_text("utf-8"))
    from .decomposition import convex_object  # which needs trimesh

    try:
        text = convex_object(triangles).to_json()
    except AffordlabError as error:
        raise AffordlabError(f"{path}: {error}") from error
    with suppress(OSError, RuntimeError):  # a file that is cut short is no JSON, and so is written again
        _cache_folder().mkdir(parents=True, exist_ok=True)
        (_cache_folder() / name).write_text(text, "utf-8")
    return RigidObject.from_json(text)  # rounded as it will be next time


def _cache_folder() -> Path:
    return cache_folder() / "meshes"


@cache
def _method() -> bytes:
    """This folder's code, so that shapes that another version found are not used."""
    return b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))

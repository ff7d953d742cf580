"""The vertices of meshes in the two commonest formats, read without trimesh, which is slow to import."""

from contextlib import suppress
from pathlib import Path

import numpy as np

_STL_HEADER_BYTES = 84  # of which the last four count the triangles
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def quick_vertices(file: Path) -> np.ndarray | None:
    """The vertices (K, 3) of a sound binary STL or OBJ, and None for any other file."""
    with suppress(OSError, ValueError):  # trimesh may know better, or else says what is wrong
        vertices = _plain_vertices(file)
        if len(vertices) and np.isfinite(vertices).all():
            return vertices
    return None


def is_binary_stl(file: Path) -> bool:
    """By its size, and not by the word 'solid', with which many binary files start too."""
    if file.suffix.lower() != ".stl":
        return False
    with file.open("rb") as stream:
        triangles = int.from_bytes(stream.read(_STL_HEADER_BYTES)[-4:], "little")
    return file.stat().st_size == _STL_HEADER_BYTES + triangles * _STL_TRIANGLE.itemsize


def _plain_vertices(file: Path) -> np.ndarray:
    """Those of a binary STL, or of an OBJ that has faces. Any other file has none."""
    if is_binary_stl(file):
        return np.fromfile(file, _STL_TRIANGLE, offset=_STL_HEADER_BYTES)["corners"].reshape(-1, 3).astype(float)
    if file.suffix.lower() == ".obj":
        lines = [line.strip() for line in file.read_text("latin-1").replace("\t", " ").splitlines()]
        vertices = [line for line in lines if line.startswith("v ")]
        if vertices and any(line.startswith("f ") for line in lines):
            return np.loadtxt(vertices, usecols=(1, 2, 3), ndmin=2)
    return np.empty((0, 3))

"""Polygons as solids."""

from collections.abc import Iterable

import numpy as np
import shapely


def triangles(outline: np.ndarray) -> np.ndarray:
    """Indices (count, 3) into a simple polygon's corners, each triangle anticlockwise."""
    pieces = shapely.orient_polygons(shapely.constrained_delaunay_triangles(shapely.Polygon(outline)))
    corners = shapely.get_coordinates(pieces).reshape(-1, 4, 2)[:, :3]
    number = {corner: index for index, corner in enumerate(map(tuple, outline.tolist()))}
    return np.array([[number[tuple(corner)] for corner in triangle] for triangle in corners.tolist()])


def prism(outline: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    """The vertices (2 × corners, 3) and outward faces (faces, 3) of an outline (corners, 2) raised from z = 0."""
    outline = outline if shapely.LinearRing(outline).is_ccw else outline[::-1]
    count = len(outline)
    cap = triangles(outline)
    start = np.arange(count)
    end = (start + 1) % count
    sides = [np.column_stack([start, end, end + count]), np.column_stack([start, end + count, start + count])]
    vertices = np.column_stack([np.tile(outline, (2, 1)), np.repeat([0, height], count)])
    return vertices, np.vstack([cap + count, cap[:, ::-1], *sides])


def to_obj(pieces: Iterable[tuple[np.ndarray, np.ndarray]]) -> str:
    """Each piece's vertices and faces as an object of its own, since PyBullet collides with the hull of each."""
    lines = []
    first_vertex = 1  # OBJ counts from 1, through all objects
    for number, (vertices, faces) in enumerate(pieces):
        lines += [f"o piece{number}", *("v {:.7f} {:.7f} {:.7f}".format(*vertex) for vertex in vertices.tolist())]
        lines += ["f {} {} {}".format(*face) for face in (faces + first_vertex).tolist()]
        first_vertex += len(vertices)
    return "\n".join(lines) + "\n"

"""The boxes that stand for an arm's shapes in a simulation. Lengths are in metres."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from .solids import CORNERS, transformed, triangles_of

TABLE_CLEARANCE = 0.002  # that every moving link keeps
_THINNEST = 0.001  # of a box; a shape that rises no more than this above the table is part of the table
_WIDE = 0.5  # of the reach; a fixed shape that is wider is a stand, a frame or a wall
_FINEST_CELL = 0.08  # of the reach, into which such a shape is cut
_MOST_CELLS = 40  # along its longer side
_SLACK = 1.2  # the most by which one box may exceed the volume of the two that it replaces


class Box(NamedTuple):
    """A box in a link."""

    frame: np.ndarray  # (4, 4), of its centre in the link's frame
    size: np.ndarray  # (3,)


def box_around(points: np.ndarray, frame: np.ndarray | None = None) -> Box:
    """The least box along the axes of `frame` (4, 4), or else the link's, that holds points (K, 3) of that frame."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    centre = np.eye(4)
    centre[:3, 3] = (low + high) / 2
    size = np.where(high - low > _THINNEST / 10, high - low, _THINNEST / 10)  # some engines refuse a flat box
    return Box(centre if frame is None else frame @ centre, size)


def fixed_boxes(shape: Element, points: np.ndarray, link_frame: np.ndarray, reach: float) -> list[Box]:
    """Boxes around a shape of the base, unless it lies under the table.

    One box around a wide stand would cover the table, so such a shape gets many. A box may dip into the table, since
    no engine makes contacts between two things that cannot move.

    Args:
        shape: Its <collision> or <visual>.
        points: (K, 3), whose hull holds it, in its link's frame.
        link_frame: (4, 4), in the world.
        reach: The arm's.
    """
    in_world = transformed(points, link_frame)
    if in_world[:, 2].max() <= _THINNEST:
        return []
    width = np.ptp(in_world[:, :2], axis=0).max()
    box = box_around(points)
    is_its_own_box = len(points) == len(CORNERS) and np.allclose(np.abs(points - box.frame[:3, 3]), box.size / 2)
    if is_its_own_box or width < _WIDE * reach:
        return [box]
    triangles = _beyond(transformed(triangles_of(shape), link_frame), 2, _THINNEST, 1)
    cells = _cells(triangles, max(_FINEST_CELL * reach, width / _MOST_CELLS))
    return [box_around(cell, np.linalg.inv(link_frame)) for cell in cells]


def swivelling_boxes(points: np.ndarray, link_frame: np.ndarray) -> list[Box]:
    """As `fixed_boxes`, for a shape that only turns about the vertical. Its box is cut off, or it would scrape."""
    floor = 2 * TABLE_CLEARANCE
    if transformed(points, link_frame)[:, 2].max() <= floor + _THINNEST:
        return []
    box = box_around(points)
    if transformed(CORNERS * box.size, link_frame @ box.frame)[:, 2].min() > floor:
        return [box]
    # Only an upright box can be cut level. It leans from the link's axes as little as it can.
    rotation = link_frame[:3, :3]
    steepest = np.abs(rotation[2]).argmax()
    level = np.roll(rotation, 2 - steepest, axis=1)[:, 0]
    upright = np.eye(4)
    upright[:3, :3] = Rotation.from_euler("z", np.arctan2(level[1], level[0])).as_matrix()
    in_upright = transformed(points, upright.T @ link_frame)
    in_upright[:, 2] = np.maximum(in_upright[:, 2], floor)
    return [box_around(in_upright, np.linalg.inv(link_frame) @ upright)]


def _cells(triangles: np.ndarray, finest: float) -> list[np.ndarray]:
    """The lowest and the highest corner (2, 3) of boxes that hold triangles (K, 3, 3) in the world.

    They are halved by upright planes until they are `finest` wide. Halves that one box holds as well are joined again.
    """
    if not len(triangles):
        return []
    whole = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])
    if whole[0, 2] < 2 * _THINNEST:
        whole[0, 2] = 0
    widths = whole[1, :2] - whole[0, :2]
    if widths.max() <= finest:
        return [whole]
    axis = int(widths.argmax())
    middle = whole[:, axis].mean()
    cells = [cell for side in (-1, 1) for cell in _cells(_beyond(triangles, axis, middle, side), finest)]
    return [whole] if _volume(whole) <= _SLACK * sum(map(_volume, cells)) and len(cells) <= 2 else cells


def _volume(cell: np.ndarray) -> float:
    return float(np.prod(cell[1] - cell[0] + _THINNEST))


def _beyond(triangles: np.ndarray, axis: int, level: float, side: int) -> np.ndarray:
    """What lies of triangles (K, 3, 3) above `level` along an axis, if `side` is 1, or below it, if it is −1."""
    from trimesh.intersections import slice_faces_plane  # slow to import, and few arms need it

    vertices = triangles.reshape(-1, 3)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    direction = np.eye(3)[axis]
    vertices, faces, *_ = slice_faces_plane(vertices, faces, side * direction, level * direction)
    return vertices[faces]

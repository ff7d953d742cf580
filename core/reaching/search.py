"""Tools from a plain search: bars bent along the shortest clear way to the line, then sticks, then the catalogue's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from shapely.ops import substring

from .applicability import Probe
from .catalogue import KINDS, draw_tool
from .outlines import as_written
from .regions import region_of
from .task import LEFT, RIGHT, TOP, Task, box_outline, confined_to_picture, longest_chord, obstacle_outlines
from .tracing import THINNEST

# Each is a bar's width and the room on either side of it, in metres.
_BARS = ((0.02, 0.008), (0.02, 0.004), (THINNEST, 0.004), (THINNEST, 0.002), (THINNEST, 0.0005))
_TRIMS = np.linspace(0, 0.02, 60)  # metres by which a bar's handle may be shortened
_WHOLE_DEGREE = 0.05  # degrees; a heading this near a whole one counts as whole
_STICK_LENGTHS = np.arange(5, 86) / 100  # metres, up to the picture's diagonal
_EACH_KIND = 100  # tools from the catalogue
_CORNER = 0.02  # metres; how far a tool's corner may stand out from a bar within it
_CELL = 0.002  # metres
_HANDLE = 0.05  # how far behind the line a bar ends, if there is room, in metres
_XS = np.arange(LEFT, RIGHT, _CELL)
_YS = np.arange(-_HANDLE, TOP, _CELL)
_NEIGHBOURS = np.ones((3, 3), dtype=bool)

_image: Any = ndimage


def searched_tools(task: Task) -> Iterator[np.ndarray]:
    """Outlines (corners, 2) in metres, still to be checked; none if the picture has no way 1.5 cm wide."""
    obstacles = region_of(obstacle_outlines(confined_to_picture(task)))
    shapely.prepare(obstacles)
    clearance = _clearance(obstacles)
    if _way_out(task.target, clearance > (THINNEST - _CELL) / 2, within=_CORNER) is None:
        return
    for width, room in _BARS:
        way_out = _way_out(task.target, clearance > width / 2 + room, within=width / 2)
        if way_out is not None:
            way = _straightened(_shortest_way(*way_out), obstacles, width / 2 + room - _CELL / 4)
            yield _bar_along(way, width, task.target)
    # A bar's round end cannot cover a target that all but touches a wall, and the cells may miss a tight gap.
    for length in _STICK_LENGTHS[task.target[1] < _STICK_LENGTHS]:
        yield box_outline((0, 0, THINNEST, length))
    random = np.random.default_rng(0)
    yield from sorted((draw_tool(kind, random) for kind in KINDS * _EACH_KIND), key=longest_chord)


def _bar_along(way: np.ndarray, width: float, target: np.ndarray) -> np.ndarray:
    """The outline (corners, 2) of a bar round the points of a way, with its origin at the way's end.

    The check puts only 200 of a tool's points on the target, and so may shift a long bar by a centimetre. Those points
    depend on the bar's length, so the handle is trimmed until one of them lies where the target is.
    """
    end = way[-1]
    spine = shapely.LineString(np.vstack([way, end]) - end)
    bars = []
    for trim in _TRIMS:
        trimmed = substring(spine, 0, max(spine.length - trim, 0))
        outline = as_written(shapely.get_coordinates(trimmed.buffer(width / 2, quad_segs=4).exterior)[:-1])
        if bars and outline[:, 1].min() + end[1] > -_CELL:
            break  # any shorter, and it might not reach the line
        bars.append(outline)
    return min(bars, key=lambda bar: _distance_to_checked_point(bar, target - end))


def _distance_to_checked_point(outline: np.ndarray, point: np.ndarray) -> float:
    probe = Probe(outline)
    return float(np.linalg.norm(probe.to_tool_frame(probe.points) - point, axis=1).min())


def _clearance(obstacles: Any) -> np.ndarray:
    """Each cell's distance (rows, columns) from the obstacles in metres, or infinity where any bar would fit."""
    most = max(width / 2 + room for width, room in _BARS) + _CELL
    rims = shapely.clip_by_rect(obstacles.boundary, _XS[0] - most, _YS[0] - most, _XS[-1] + most, _YS[-1] + most)
    rim_points = shapely.get_coordinates(shapely.segmentize(rims, _CELL))
    distance, _ = KDTree(rim_points).query(np.dstack(np.meshgrid(_XS, _YS)), distance_upper_bound=most)
    return np.where(shapely.intersects_xy(obstacles, _XS, _YS[:, None]), 0.0, distance)


def _way_out(target: np.ndarray, free: np.ndarray, within: float) -> tuple[np.ndarray, tuple[int, int]] | None:
    """The connected free cells (rows, columns) that lead from the target to the line, and the first one's index.

    None unless such cells come `within` so many metres of both.
    """
    areas, _ = _image.label(free, _NEIGHBOURS)
    leads_to_line = free & np.isin(areas, areas[within > _YS])
    distance = np.where(leads_to_line, np.hypot(_XS - target[0], _YS[:, None] - target[1]), np.inf)
    row, column = divmod(int(distance.argmin()), len(_XS))
    if distance[row, column] >= within:
        return None
    return areas == areas[row, column], (row, column)


def _shortest_way(cells: np.ndarray, start: tuple[int, int]) -> np.ndarray:
    """Points (steps, 2) from the start to the rearmost row of the cells, by Dijkstra's algorithm."""
    rows, columns = np.nonzero(cells)
    numbers = np.full((len(_YS) + 1, len(_XS) + 1), -1)  # the extra row and column are no cell's
    numbers[rows, columns] = np.arange(len(rows))
    steps = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])
    neighbours = numbers[rows[:, None] + steps[:, 0], columns[:, None] + steps[:, 1]]
    cell, step = np.nonzero(neighbours >= 0)
    lengths = np.hypot(*steps.T)[step]
    graph = sparse.csr_matrix((lengths, (cell, neighbours[cell, step])), shape=(len(rows), len(rows)))
    distances, previous = dijkstra(graph, directed=False, indices=numbers[start], return_predecessors=True)
    way = [np.where(rows == rows.min(), distances, np.inf).argmin()]
    while previous[way[-1]] >= 0:
        way.append(previous[way[-1]])
    return np.column_stack([_XS[columns[way]], _YS[rows[way]]])[::-1]


def _straightened(way: np.ndarray, obstacles: Any, clearance: float) -> np.ndarray:
    """The points of a way that are left when each leads straight to the farthest that it can, with that clearance.

    Every leg heads along a whole degree, since the check tries a tool's longest side at no other angle.
    """
    kept = [0]
    while kept[-1] < len(way) - 1:
        ahead = way[kept[-1] + 1 :]
        lines = shapely.linestrings(np.stack([np.broadcast_to(way[kept[-1]], ahead.shape), ahead], axis=1))
        dx, dy = (ahead - way[kept[-1]]).T
        headings = np.degrees(np.arctan2(dy, dx))
        is_whole = np.abs(headings - headings.round()) < _WHOLE_DEGREE
        in_sight = np.flatnonzero(is_whole & ~shapely.dwithin(obstacles, lines, clearance))
        kept.append(kept[-1] + 1 + int(in_sight.max(initial=0)))
    return way[kept]

"""Tools from a plain search: bars bent along the shortest clear way to the line, then the catalogue's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from .catalogue import KINDS, draw_tool
from .regions import region_of
from .task import LEFT, RIGHT, TOP, Task, longest_chord, obstacle_outlines
from .tracing import THINNEST

# Each is a bar's width and the room on either side of it, in metres. The check turns a tool by whole degrees, so a bar
# that has no room seldom passes it.
_BARS = ((0.02, 0.008), (0.02, 0.004), (THINNEST, 0.004), (THINNEST, 0.002), (THINNEST, 0.0005))
_EACH_KIND = 100  # tools from the catalogue
_CORNER = 0.02  # metres; how far a tool's corner may stand out from a bar within it
_CELL = 0.002  # metres
_AROUND = 0.03  # how far outside the picture a bar may run, in metres
_HANDLE = 0.05  # how far behind the line it ends, if there is room, in metres
_XS = np.arange(LEFT - _AROUND, RIGHT + _AROUND, _CELL)
_YS = np.arange(-_HANDLE, TOP + _AROUND, _CELL)
_NEIGHBOURS = np.ones((3, 3), dtype=bool)

_image: Any = ndimage


def searched_tools(task: Task) -> Iterator[np.ndarray]:
    """Outlines (corners, 2) in metres, still to be checked; none if no way 1.5 cm wide leads to the target."""
    obstacles = region_of(obstacle_outlines(task))
    shapely.prepare(obstacles)
    clearance = _clearance(obstacles)
    if _way_out(task.target, clearance > (THINNEST - _CELL) / 2, within=_CORNER) is None:
        return
    for width, room in _BARS:
        if (way_out := _way_out(task.target, clearance > width / 2 + room, within=width / 2)) is not None:
            way = _straightened(_shortest_way(*way_out), obstacles, width / 2 + room - _CELL / 4)
            spine = shapely.LineString(way) if len(way) > 1 else shapely.Point(way[0])
            bar = shapely.Polygon(spine.buffer(width / 2, quad_segs=4).exterior)
            yield shapely.get_coordinates(bar)[:-1] - way[-1]
    # A bar's round end cannot cover a target that all but touches a wall.
    random = np.random.default_rng(0)
    yield from sorted((draw_tool(kind, random) for kind in KINDS * _EACH_KIND), key=longest_chord)


def _clearance(obstacles: Any) -> np.ndarray:
    """Each cell's distance (rows, columns) from the obstacles in metres, or infinity where any bar would fit."""
    if obstacles.is_empty:
        return np.full((len(_YS), len(_XS)), np.inf)
    most = max(width / 2 + room for width, room in _BARS) + _CELL
    rims = shapely.clip_by_rect(obstacles.boundary, _XS[0] - most, _YS[0] - most, _XS[-1] + most, _YS[-1] + most)
    rim_points = shapely.get_coordinates(shapely.segmentize(rims, _CELL))
    distance, _ = KDTree(rim_points).query(np.dstack(np.meshgrid(_XS, _YS)), distance_upper_bound=most)
    return np.where(shapely.intersects_xy(obstacles, _XS, _YS[:, None]), 0.0, distance)


def _way_out(target: np.ndarray, free: np.ndarray, within: float) -> tuple[np.ndarray, tuple[int, int]] | None:
    """The connected free cells (rows, columns) that lead from the target to the line, and the first one's index.

    None unless such cells come `within` so many metres of the target.
    """
    areas, _ = _image.label(free, _NEIGHBOURS)
    leads_to_line = free & np.isin(areas, areas[_YS <= 0])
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
    """The points of a way that are left when each leads straight to the farthest that it can, with that clearance."""
    kept = [0]
    while kept[-1] < len(way) - 1:
        ahead = way[kept[-1] + 1 :]
        lines = shapely.linestrings(np.stack([np.broadcast_to(way[kept[-1]], ahead.shape), ahead], axis=1))
        in_sight = np.flatnonzero(~shapely.dwithin(obstacles, lines, clearance))
        kept.append(kept[-1] + 1 + int(in_sight.max(initial=0)))
    return way[kept]

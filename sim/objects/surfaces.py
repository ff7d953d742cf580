"""From loose triangles to a closed surface of moderate size, and what points on it tell."""

from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import binary_dilation, binary_fill_holes
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.graph import connected_component_labels
from trimesh.triangles import area

from ...core.errors import AffordlabError
from .limits import THINNEST

_MOST_TRIANGLES = 100_000  # beyond which neighbouring vertices are joined
# Vertices in one cell of a grid become one. These are the cells along its size.
_COARSE_CELLS = 128
_FINE_CELLS = 100_000
_SAMPLES = 100_000
_VOXELS = 64  # along its size, of the grid that tells its inside
_CRACK = 0.005  # of its size: a hole with less area than a square of this side needs no lid
_WARPED = 0.15  # a rim's depth as a share of its width, beyond which it is not flat
# The lids' most area as a share of the surface's: of all, and of those over warped rims.
_MOST_LIDS = 0.85
_MOST_WARPED_LIDS = 0.55
_ROUNDNESS = 0.02  # the share of its radius by which a body of revolution may be out of round
_TURNS = 0.4, 1.3, 2.9  # radians, which are no symmetry of a regular polygon


class Surface:
    """A mesh's surface, in metres, with lids on its holes. One that bounds no solid is refused."""

    def __init__(self, triangles: np.ndarray) -> None:
        """From triangles (T, 3, 3)."""
        self.size = float(np.ptp(triangles, axis=(0, 1)).max())
        cells = _COARSE_CELLS if len(triangles) > _MOST_TRIANGLES else _FINE_CELLS
        mesh = _welded(triangles, self.size / cells)
        if mesh.area == 0 or np.ptp(mesh.vertices @ principal_axes(mesh.vertices)[0]) < THINNEST:
            raise AffordlabError("the mesh is flat, and encloses nothing. Give it a thickness.")
        self.mesh = _closed(mesh, self.size)

    @cached_property
    def samples(self) -> np.ndarray:
        """(N, 3): points spread evenly over it."""
        return spread_over(self.mesh.triangles, _SAMPLES)

    @property
    def spacing(self) -> float:
        """Between neighbouring samples, in metres."""
        return np.sqrt(self.mesh.area / _SAMPLES)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.samples, balanced_tree=False, compact_nodes=False)

    def is_near(self, points: np.ndarray, distance: float) -> np.ndarray:
        """(K,): whether each of the points (K, 3) is within a distance of it, in metres, give or take the spacing."""
        return np.isfinite(self._tree.query(points, distance_upper_bound=np.hypot(distance, 1.5 * self.spacing))[0])

    def is_deep_inside(self, points: np.ndarray) -> np.ndarray:
        """(K,): whether it encloses each of the points (K, 3), by more than about a voxel."""
        return self._inside[self._voxels_of(points)]

    @cached_property
    def _inside(self) -> np.ndarray:
        """By filling, which minds neither which way the triangles face, nor whether they pass through each other."""
        shell = np.zeros((_VOXELS + 5,) * 3, bool)
        shell[self._voxels_of(self.samples)] = True
        sealed = np.asarray(binary_dilation(shell), bool)  # a voxel that the surface only grazes may have no sample
        return np.asarray(binary_fill_holes(sealed), bool) & ~sealed

    def _voxels_of(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """Their indices along x, y and z, in a grid with a border of two voxels."""
        indices = 2 + (points - self.mesh.bounds[0]) * (_VOXELS / self.size)
        return tuple(indices.clip(0, _VOXELS + 4).astype(int).T)

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        """(3,): the direction of the line about which it can turn and stay where it is, if there is one."""
        centre = self.mesh.centroid
        points = np.vstack([self.samples[::20], self.mesh.vertices[:: 1 + len(self.mesh.vertices) // 2000]]) - centre
        # The frame's own axes come first, since they are exact where they hold.
        for axis in (*np.eye(3)[::-1], *principal_axes(self.samples)):
            along = np.outer(points @ axis, axis)
            outward = points - along
            sideways = np.cross(axis, outward)
            turned = np.vstack([along + np.cos(turn) * outward + np.sin(turn) * sideways for turn in _TURNS])
            radius = np.linalg.norm(outward, axis=1).max()
            if self.is_near(centre + turned, _ROUNDNESS * radius).mean() > 0.999:
                return axis
        return None


def principal_axes(points: np.ndarray) -> np.ndarray:
    """(3, 3), whose rows are the directions in which points (K, 3) spread, from the least to the most."""
    centred = points - points.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred).eigenvectors.T


def spread_over(triangles: np.ndarray, count: int) -> np.ndarray:
    """Points (count, 3) on triangles (T, 3, 3), by area. They follow the R2 sequence, which leaves no wide gaps."""
    steps = np.arange(count) + 0.5
    areas = np.cumsum(area(triangles))
    chosen = triangles[np.searchsorted(areas, steps / count * areas[-1])]
    shares = np.outer(steps, [0.7548776662466927, 0.5698402909980532]) % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    return chosen[:, 0] + np.einsum("nk,nki->ni", shares, chosen[:, 1:] - chosen[:, :1])


def _welded(triangles: np.ndarray, cell: float) -> Trimesh:
    """The first vertex in each cell stands for the others. Unlike their mean, it lies on the surface."""
    corners = triangles.reshape(-1, 3)
    keys = np.zeros(len(corners), np.int64)
    for coordinate in corners.T:
        keys = keys * (_FINE_CELLS + 2) + np.rint((coordinate - coordinate.min()) / cell).astype(np.int64)
    _, first, faces = np.unique(keys, return_index=True, return_inverse=True)
    faces = faces.reshape(-1, 3)
    has_area = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Trimesh(corners[first], faces[has_area], process=False)


def _closed(mesh: Trimesh, size: float) -> Trimesh:
    """With a lid on each hole. A sheet, whose lids would make up about as much as itself, is refused."""
    uses = np.bincount(mesh.edges_unique_inverse)[mesh.edges_unique_inverse]
    rims = mesh.edges[uses == 1]  # (E, 2)
    if len(rims) == 0:
        return mesh
    holes = connected_component_labels(rims, len(mesh.vertices))[rims[:, 0]]
    # The two sides of a crack run opposite ways, so that their vector areas cancel.
    vector_areas = np.zeros((len(mesh.vertices), 3))
    ends = mesh.vertices[rims] - mesh.centroid
    np.add.at(vector_areas, holes, np.cross(ends[:, 0], ends[:, 1]) / 2)
    faces: list[np.ndarray] = [mesh.faces]
    lids_area = 0.0
    warped_area = 0.0
    for hole in np.flatnonzero(np.linalg.norm(vector_areas, axis=1) > (_CRACK * size) ** 2):
        rim = rims[holes == hole]
        points = mesh.vertices[np.unique(rim)]
        axes = principal_axes(points)
        depth, _, width = np.ptp(points @ axes.T, axis=0)
        faces.append(_lid(mesh.vertices, rim, axes[1:]))
        lid_area = area(mesh.vertices[faces[-1]]).sum()
        lids_area += lid_area
        warped_area += lid_area if depth > _WARPED * width else 0
    if lids_area > _MOST_LIDS * mesh.area or warped_area > _MOST_WARPED_LIDS * mesh.area:
        raise AffordlabError(
            "the mesh is open: it is a sheet that encloses nothing, or too much of it is missing. Close it or give it "
            "a thickness, for example with Blender's Solidify."
        )
    return Trimesh(mesh.vertices, np.vstack(faces), process=False)


def _lid(vertices: np.ndarray, rim: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Faces (T, 3) that fill the edges `rim` (E, 2), as seen in the plane of two axes (2, 3)."""
    used = np.unique(rim)
    inside = shapely.build_area(shapely.node(shapely.multilinestrings(vertices[rim] @ plane.T)))
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(inside))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    return used[KDTree(vertices[used] @ plane.T).query(corners)[1]]

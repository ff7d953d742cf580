"""A mesh as few convex parts of few vertices, since each of them costs time at every step of a simulation."""

from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull
from trimesh.graph import connected_components

from ...core.errors import AffordlabError
from ...core.objects.rigid import RigidObject
from ...core.objects.solids import Mesh
from .hulls import base_planes, few_vertices, heights_over, solid_hull
from .limits import THINNEST
from .refining import Piece, cut_further, joined
from .surfaces import Surface, principal_axes, spread_over
from .vhacd import vhacd_pieces

MOST_PARTS = 16
MOST_GIVEN_PARTS = 32  # of a mesh that comes in convex pieces
# The most vertices of a part. Few parts may each have more, as long as they keep to the total of many.
MOST_VERTICES = 32
MOST_VERTICES_IF_FEW = 96
# As shares of the mesh's size:
_TOLERANCE = 0.012  # how far a hull may stand off the surface
_CLOSE = 0.008  # how far a vertex may lie outside a simpler hull, and not be missed
_CENTRES_APART = 0.05  # how far an open mesh's centre of mass may be from that of its parts
_SLIVER = 0.005  # a part that is narrower than this in two directions is dropped

_PROBES = 3000  # points on a hull, at which its distance from the surface is measured
_VOLUME_SHARES = 0.05, 1.25  # the least and the most of its parts' volume that the mesh may have
_BALL = 0.92  # the ratio of its hull's inner and outer radius, above which it rolls any way


def convex_object(triangles: np.ndarray) -> RigidObject:
    """The solid that triangles (T, 3, 3) bound, in metres. The same triangles always give the same parts."""
    surface = Surface(triangles)
    whole = ConvexHull(surface.mesh.vertices)
    _refuse_ball(whole)
    hulls = [whole] if _fits(whole, surface) else _given_pieces(surface) or _decomposed(surface)
    most = int(np.clip(MOST_PARTS * MOST_VERTICES // len(hulls), MOST_VERTICES, MOST_VERTICES_IF_FEW))
    bases = base_planes(whole)
    shape = Mesh.of([few_vertices(hull, most, _CLOSE * surface.size, bases) for hull in hulls], surface.round_axis)
    return _weighed(shape, surface)


def _weighed(shape: Mesh, surface: Surface) -> RigidObject:
    """With the mass of the mesh itself, since parts thicken a thin wall. Where that cannot be told, with the parts'."""
    by_parts = RigidObject.of(shape)
    mesh = surface.mesh
    with np.errstate(all="ignore"):  # a sheet with two sides has no volume to divide by
        volume = mesh.volume  # negative if all its triangles face inward
        centre = np.array(mesh.center_mass)
        inertia = shape.density * np.sign(volume) * mesh.moment_inertia
    # Cracks, and pieces that are inside out, make these integrals meaningless.
    is_plausible = (
        mesh.is_winding_consistent
        and _VOLUME_SHARES[0] < abs(volume) / shape.moments.volume < _VOLUME_SHARES[1]
        and (mesh.is_watertight or np.linalg.norm(centre - by_parts.centre) < _CENTRES_APART * surface.size)
        and 0 < np.linalg.eigvalsh(inertia)[-1] < np.trace(inertia) / 2
    )
    if not is_plausible:
        return by_parts
    return replace(by_parts, mass=shape.density * abs(float(volume)), centre=centre, inertia=inertia)


def _refuse_ball(hull: ConvexHull) -> None:
    """Before it is simplified, which would give it faces to rest on."""
    vertices = hull.points[hull.vertices]
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    inner_radius = -heights_over(hull, centre[None])[0]
    if inner_radius > _BALL * np.linalg.norm(vertices - centre, axis=1).max():
        raise AffordlabError("it is a ball, which cannot rest on the table but rolls away. Give it a flat base.")


def _fits(hull: ConvexHull, surface: Surface) -> bool:
    """Whether the hull lies close to the surface all over."""
    probes = spread_over(hull.points[hull.simplices], _PROBES)
    return bool(surface.is_near(probes, _TOLERANCE * surface.size).all())


def _given_pieces(surface: Surface) -> list[ConvexHull]:
    """The hulls of its separate pieces, if they are few and each is convex. Else none."""
    mesh = surface.mesh
    groups = connected_components(mesh.face_adjacency, nodes=np.arange(len(mesh.faces)))
    pieces = [mesh.vertices[np.unique(mesh.faces[faces])] for faces in groups]
    # A face that two pieces share belongs to neither, and comes as a flat piece.
    solids = [piece for piece in pieces if np.ptp(piece @ principal_axes(piece)[0]) >= THINNEST]
    if not 1 < len(solids) <= MOST_GIVEN_PARTS:
        return []
    hulls = [ConvexHull(piece) for piece in solids]
    if not all(_fits(hull, surface) for hull in hulls):
        return []
    left_out = np.min([heights_over(hull, surface.samples[::20]) for hull in hulls], axis=0)
    return hulls if left_out.max() < _TOLERANCE * surface.size else []


def _decomposed(surface: Surface) -> list[ConvexHull]:
    """V-HACD says where to cut. The parts are then fitted to the surface itself, so that no voxel shows."""
    centre = surface.mesh.centroid
    rough = [solid_hull(piece, centre) for piece in vhacd_pieces(surface.mesh) if len(piece) > 3]
    points = np.vstack([surface.mesh.vertices, surface.samples])
    nearest = np.argmin([heights_over(hull, points) for hull in rough], axis=0)
    pieces = [
        Piece(points[nearest == index], hull.points[surface.is_deep_inside(hull.points)])
        for index, hull in enumerate(rough)
    ]
    pieces = [piece for piece in pieces if not _is_sliver(piece.points, surface.size)]
    # V-HACD stops at a dent of less volume than the surface's voxels, even if it is a duck's whole back.
    pieces = cut_further(pieces, MOST_PARTS, surface)
    hulls = [solid_hull(piece.points, centre) for piece in pieces if not _is_sliver(piece.points, surface.size)]
    if not hulls:
        raise AffordlabError("the mesh is as thin as a wire all over. Thicken it.")
    return joined(hulls, MOST_PARTS)


def _is_sliver(points: np.ndarray, size: float) -> bool:
    return len(points) < 4 or np.ptp(points @ principal_axes(points)[1]) < _SLIVER * size

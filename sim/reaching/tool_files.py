"""A tool as files for a printer and for a simulator."""

import numpy as np
import trimesh
from trimesh.exchange.stl import export_stl

from ...core.reaching.outlines import to_wkt
from ..prisms import prism, to_obj, triangles
from ..urdfs import collisions, inertial, one_link, visuals
from .bodies import TOOL_THICKNESS

OUTLINE = "tool.wkt"
STL = "tool.stl"
URDF = "tool.urdf"
PIECES = "tool-pieces.obj"
TOOL_FILES = (OUTLINE, STL, URDF, PIECES)
DENSITY = 1240.0  # of PLA, in kg/m³


def tool_files(outline: np.ndarray) -> dict[str, bytes | str]:
    """Contents by file name. All but the STL, which is in millimetres, are in metres."""
    vertices, faces = prism(outline, TOOL_THICKNESS)
    solid = trimesh.Trimesh(vertices, faces, process=False)
    mass = inertial(DENSITY * solid.volume, solid.center_mass, DENSITY * solid.moment_inertia)
    pieces = f'<geometry><mesh filename="{PIECES}"/></geometry>'
    looks = f'<geometry><mesh filename="{STL}" scale="0.001 0.001 0.001"/></geometry>'
    return {
        OUTLINE: to_wkt(outline) + "\n",
        STL: export_stl(trimesh.Trimesh(1000 * vertices, faces, process=False)),
        PIECES: to_obj(prism(outline[corners], TOOL_THICKNESS) for corners in triangles(outline)),
        URDF: one_link(mass + collisions([pieces]) + visuals([looks], "1 0.8 0")),
    }

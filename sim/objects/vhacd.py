"""PyBullet's V-HACD (Mamou, 2016), which cuts a solid into nearly convex pieces on a grid of voxels."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from trimesh import Trimesh

from ...core.errors import AffordlabError

_SETTINGS = {
    "resolution": 200_000,  # voxels
    "concavity": 0.0005,  # what a piece may lack of its hull, as a share of the whole hull's volume
    "gamma": 0.0001,  # likewise, when pieces are merged
    "depth": 5,  # of cuts within cuts
    "maxNumVerticesPerCH": 64,
    "minVolumePerCH": 0.0,
}
_SCRIPT = f"import pybullet; pybullet.vhacd('whole.obj', 'pieces.obj', 'log.txt', **{_SETTINGS})"


def vhacd_pieces(mesh: Trimesh) -> list[np.ndarray]:
    """The vertices (K, 3) of each piece's hull. They are off the surface by up to a voxel."""
    centre = mesh.bounds.mean(axis=0)
    size = mesh.extents.max()
    with TemporaryDirectory(prefix="affordlab-") as name:
        folder = Path(name)
        with (folder / "whole.obj").open("w") as file:
            np.savetxt(file, (mesh.vertices - centre) / size, "v %.6f %.6f %.6f")
            np.savetxt(file, mesh.faces + 1, "f %d %d %d")
        # In a process of its own, since it prints from C++ and cannot be interrupted.
        ended = subprocess.run([sys.executable, "-c", _SCRIPT], cwd=folder, capture_output=True, check=False)
        output = folder / "pieces.obj"
        lines = output.read_text().splitlines() if ended.returncode == 0 and output.exists() else []
    pieces: list[list[list[str]]] = []
    for line in lines:
        if line.startswith("o "):
            pieces.append([])
        elif line.startswith("v "):
            pieces[-1].append(line.split()[1:])
    if not any(pieces):
        raise AffordlabError(
            "V-HACD could not split the mesh into convex parts. Repair it, or give it in convex pieces."
        )
    return [centre + size * np.array(piece, dtype=float) for piece in pieces if piece]

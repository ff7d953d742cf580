"""What an object must be, whichever kind of file it comes from."""

from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from ...core.errors import AffordlabError
from ...core.objects.resting import BARELY_STEADY, steadiness
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape

MESH_ENDINGS = (".obj", ".stl", ".ply", ".off", ".glb", ".dae")
ACROSS = 0.01, 1.0  # metres: the least and the most, of the longest side of its bounding box
THINNEST = 0.0005  # metres
_HANDY = 0.1  # metres across: what the advice scales to


def require_size(across: float, path: Path, per_metre: int = 1) -> None:
    """Refuse an object that is so many metres across, with advice that suits its file and the unit that was read."""
    if ACROSS[0] <= across <= ACROSS[1]:
        return
    in_millimetres = per_metre == 1 and ACROSS[0] <= across / 1000 <= ACROSS[1]
    factor = 0.001 if in_millimetres else float(f"{_HANDY / across:.2g}")
    if path.suffix.lower() == ".urdf":
        scale = " ".join([f"{factor:g}"] * 3)
        cure = f'A URDF is in metres, not millimetres. Correct its lengths, or multiply its <mesh> scale by "{scale}".'
    elif path.suffix.lower() != ".toml":
        line = 'unit = "mm"' if in_millimetres else f"scale = {factor:g}"
        cause = "It seems to be in millimetres" if in_millimetres else "A mesh is read in metres"
        cure = f'{cause}. Give a TOML file beside it, with the lines kind = "mesh", file = "{path.name}" and {line}.'
    elif in_millimetres:
        cure = 'For millimetres, add unit = "mm".'
    elif per_metre > 1 and ACROSS[0] <= across * per_metre <= ACROSS[1]:
        cure = "Its numbers seem to be in metres, so remove its unit."
    else:
        cure = "Check its unit, its lengths and any scale."
    raise AffordlabError(
        f"{path}: the object is {across:.3g} m across, but must be {ACROSS[0]} to {ACROSS[1]:g} m. {cure}"
    )


def depth_in_hull(shape: Shape, point: np.ndarray) -> float:
    """How far a point (3,) lies inside the shape's convex hull, in metres. It is negative outside."""
    planes = ConvexHull(shape.vertices).equations
    return -float((planes @ np.append(point, 1)).max())


def require_inside(shape: Shape, centre: np.ndarray, what: str) -> None:
    """Refuse a centre of mass (3,) that no spread of mass could give the shape. The error calls it `what`."""
    if depth_in_hull(shape, centre) > 0:
        return
    lowest = shape.vertices.min(axis=0)
    highest = shape.vertices.max(axis=0)
    raise AffordlabError(
        f"{what}, {centre.round(4).tolist()} m, is outside the shape, which spans {lowest.round(4).tolist()} to "
        f"{highest.round(4).tolist()} m. Give a point inside it, in the shape's own frame and unit."
    )


def require_resting(body: RigidObject, path: Path) -> None:
    if steadiness(body.shape, body.lying, body.centre) < BARELY_STEADY:
        raise AffordlabError(
            f"{path}: it cannot rest on the table, but would tip or roll. Give it a wider base, or a centre of mass "
            "nearer its middle."
        )

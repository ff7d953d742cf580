"""The URDF of a body with one link."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.transform import Rotation

MASSLESS = '<inertial><mass value="0"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/></inertial>'


def inertial(mass: float, centre: np.ndarray, inertia: np.ndarray) -> str:
    """The <inertial> of a mass in kg, with its centre (3,) in metres and its inertia (3, 3) about that, in kg m²."""
    upper_triangle = combinations_with_replacement(range(3), 2)
    entries = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{inertia[i, j]}"' for i, j in upper_triangle)
    return f'<inertial><origin xyz="{spaced(centre)}"/><mass value="{mass}"/><inertia {entries}/></inertial>'


def origin(position: np.ndarray, rotation: np.ndarray) -> str:
    """The <origin> of a position (3,) in metres and a rotation (3, 3)."""
    rpy = Rotation.from_matrix(rotation, assume_valid=True).as_euler("xyz", suppress_warnings=True)
    return f'<origin xyz="{spaced(position)}" rpy="{spaced(rpy)}"/>'


def collisions(solids: Sequence[str]) -> str:
    """A <collision> for each of the solids, which is a <geometry> and perhaps an <origin>."""
    return "".join(f"<collision>{solid}</collision>" for solid in solids)


def visuals(solids: Sequence[str], rgb: str) -> str:
    """A <visual> for each, in a colour of three numbers from 0 to 1."""
    paint = f'<material name="paint"><color rgba="{rgb} 1"/></material>'
    return "".join(f"<visual>{solid}{paint}</visual>" for solid in solids)


def one_link(content: str) -> str:
    """The text of the URDF, from its link's <inertial>, collisions and visuals."""
    return f'<robot name="body"><link name="body">{content}</link></robot>'


def spaced(numbers: Sequence[float] | np.ndarray) -> str:
    """Numbers as a URDF's attribute."""
    return " ".join(str(number) for number in numbers)

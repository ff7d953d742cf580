"""The URDF of a body with one link."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

MASSLESS = '<inertial><mass value="0"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/></inertial>'


def inertial(mass: float, centre: np.ndarray, inertia: np.ndarray) -> str:
    """The <inertial> of a mass in kg, with its centre (3,) in metres and its inertia (3, 3) about that, in kg m²."""
    upper_triangle = combinations_with_replacement(range(3), 2)
    entries = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{inertia[i, j]}"' for i, j in upper_triangle)
    return f'<inertial><origin xyz="{spaced(centre)}"/><mass value="{mass}"/><inertia {entries}/></inertial>'


def one_link(mass: str, shapes: Sequence[str], rgb: str, looks: Sequence[str] | None = None) -> str:
    """The text of the URDF.

    Args:
        mass: Its <inertial>.
        shapes: The content of each <collision>: a <geometry>, and perhaps an <origin>.
        rgb: Its colour, as three numbers from 0 to 1.
        looks: The content of each <visual>, if that is not `shapes`.
    """
    paint = f'<material name="paint"><color rgba="{rgb} 1"/></material>'
    parts = [f"<collision>{shape}</collision>" for shape in shapes]
    parts += [f"<visual>{shape}{paint}</visual>" for shape in looks or shapes]
    return f'<robot name="body"><link name="body">{mass}{"".join(parts)}</link></robot>'


def spaced(numbers: Sequence[float] | np.ndarray) -> str:
    """Numbers as a URDF's attribute."""
    return " ".join(str(number) for number in numbers)

"""The URDF of a body with one link."""

from collections.abc import Sequence

import numpy as np

MASSLESS = '<inertial><mass value="0"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/></inertial>'


def inertial(mass: float, centre: np.ndarray, inertia: np.ndarray) -> str:
    entries = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{inertia[i, j]}"' for i in range(3) for j in range(i, 3))
    return f'<inertial><origin xyz="{spaced(centre)}"/><mass value="{mass}"/><inertia {entries}/></inertial>'


def one_link(mass: str, shapes: Sequence[str], rgb: str, looks: Sequence[str] | None = None) -> str:
    """It looks like the `shapes` that it collides with, unless `looks` are given."""
    paint = f'<material name="paint"><color rgba="{rgb} 1"/></material>'
    parts = [f"<collision>{shape}</collision>" for shape in shapes]
    parts += [f"<visual>{shape}{paint}</visual>" for shape in looks or shapes]
    return f'<robot name="body"><link name="body">{mass}{"".join(parts)}</link></robot>'


def spaced(numbers: Sequence[float] | np.ndarray) -> str:
    return " ".join(str(number) for number in numbers)

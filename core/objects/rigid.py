"""An individual object: a shape, with its true mass and friction."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..pose import make_pose
from .descriptions import shape_from
from .resting import BARELY_STEADY, steadiness, usual_pose
from .shape import Shape

TABLE_FRICTION = 0.8
FINGER_FRICTION = 0.5
_DIGITS = 9  # significant ones, in JSON


@dataclass(frozen=True, eq=False)
class RigidObject:
    """What is pushed, held, or in the way. Its `shape` is all that a model may know of it."""

    shape: Shape
    name: str
    mass: float  # kg
    centre: np.ndarray  # (3,), of its mass, in metres in the shape's frame
    inertia: np.ndarray  # (3, 3), about that centre, in kg m²
    friction: float | None = None  # against the table; None is TABLE_FRICTION, with the scene's noise on each push
    finger_friction: float = FINGER_FRICTION  # against what the arm holds

    @classmethod
    def of(cls, shape: Shape, name: str = "") -> Self:
        """Of even density, with the usual frictions. Without a name, it is called after its kind."""
        return cls(shape, name or shape.kind, shape.mass, shape.centre_of_mass, shape.inertia)

    def with_mass(self, mass: float) -> Self:
        """Denser or lighter throughout."""
        return replace(self, mass=mass, inertia=self.inertia * (mass / self.mass))

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The principal moments of inertia (3,), and the rotation (3, 3) whose columns are their axes."""
        moments, axes = np.linalg.eigh(self.inertia)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
        return moments, axes

    @cached_property
    def principal_pose(self) -> np.ndarray:
        """(7,): its centre and its principal axes, in the shape's frame."""
        return make_pose(self.centre, self.principal_axes[1])

    @property
    def lying(self) -> np.ndarray:
        """The pose (7,) in which it is laid on the table: its shape's, unless its own centre would tip it from that."""
        pose = self.shape.lying
        if self.centre is self.shape.centre_of_mass or steadiness(self.shape, pose, self.centre) >= BARELY_STEADY:
            return pose
        return usual_pose(self.shape, self.centre)

    def to_json(self) -> str:
        physics = {
            "mass": _rounded(self.mass),
            "centre": _rounded(self.centre),
            "inertia": _rounded(self.inertia),
            "friction": self.friction,
        }
        return json.dumps({"shape": self.shape.description(), "name": self.name, **physics})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        centre = np.array(fields["centre"], dtype=float)
        inertia = np.array(fields["inertia"], dtype=float)
        return cls(shape_from(fields["shape"]), fields["name"], fields["mass"], centre, inertia, fields["friction"])


def _rounded(values: np.ndarray | float) -> object:
    """So that rounding, which differs between machines, does not change a run's identity."""
    largest = np.abs(values).max()
    decimals = _DIGITS - int(np.log10(max(largest, 10.0**-_DIGITS)))
    return (np.round(values, decimals) + 0.0).tolist()

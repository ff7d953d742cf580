"""What every kind of object has in common: convex parts, and all that follows from them."""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from .parts import Moments, Part

AT_ORIGIN = np.array([0, 0, 0, 0, 0, 0, 1.0])  # a pose
MOST_CORNERS = 32


class Shape(ABC):
    """A rigid solid in a frame of its own, in metres. It is frozen, and equal to any other of the same description.

    Its mass, centre and inertia are those at an even density. A RigidObject holds the true ones, which models must not
    read.
    """

    kind: ClassVar[str]
    density: ClassVar[float] = 500.0  # kg/m³, as of pine

    @cached_property
    @abstractmethod
    def parts(self) -> tuple[Part, ...]:
        """Convex parts that together fill it."""

    @cached_property
    @abstractmethod
    def mirrored(self) -> Self:
        """Its mirror image in the plane y = 0."""

    @abstractmethod
    def scaled(self, scale: float) -> Self:
        """Scaled about its origin."""

    def description(self) -> dict[str, Any]:
        """What `to_json` writes."""
        fields: dict[str, Any] = self.__dataclass_fields__  # pyright: ignore[reportAttributeAccessIssue]
        return {"kind": self.kind, **{name: getattr(self, name) for name in fields}}

    def to_json(self) -> str:
        return json.dumps(self.description())

    # Geometry

    @cached_property
    def vertices(self) -> np.ndarray:
        """(V, 3): those of all its parts."""
        return self.packed_parts[0]

    @cached_property
    def packed_parts(self) -> tuple[np.ndarray, np.ndarray]:
        """For compiled loops: the vertices (V, 3) of its parts in turn, and the row (parts,) after each one's last."""
        vertices = [part.vertices for part in self.parts]
        return np.concatenate(vertices, dtype=float), np.cumsum([len(each) for each in vertices])

    @cached_property
    def corners(self) -> np.ndarray:
        """(K, 3): the key points whose mean distance is the corner error. Of many vertices, the farthest apart."""
        vertices = self.vertices
        distances = np.linalg.norm(vertices - self.centre_of_mass, axis=1)
        chosen = [int(distances.round(9).argmax())]
        distances = np.full(len(vertices), np.inf)
        while len(chosen) < MOST_CORNERS:
            distances = np.minimum(distances, np.linalg.norm(vertices - vertices[chosen[-1]], axis=1).round(9))
            if distances.max() == 0:
                break
            chosen.append(int(distances.argmax()))
        return vertices[sorted(chosen)]

    @property
    def extremes(self) -> np.ndarray:
        """(K, 3): the points that the ring of starts keeps clear of."""
        return self.vertices

    @cached_property
    def edge_ends(self) -> np.ndarray:
        """(E, 2): the rows among `vertices` of the ends of each edge that an upright rod can meet."""
        edges = []
        first_row = 0
        for part in self.parts:
            ends = np.stack([part.triangles, np.roll(part.triangles, 1, axis=1)], axis=-1).reshape(-1, 2)
            edges.append(first_row + ends[ends[:, 0] < ends[:, 1]])  # each is there once in either direction
            first_row += len(part.vertices)
        return np.concatenate(edges)

    @property
    def edges(self) -> np.ndarray:
        """(E, 2, 3): those ends themselves."""
        return self.vertices[self.edge_ends]

    @cached_property
    def packed(self) -> np.ndarray:
        """(L,), all that the compiled queries read: the sizes of four arrays, and then those in turn."""
        part_vertices, part_ends = self.packed_parts
        arrays = [part_ends, part_vertices.ravel(), self.vertices.ravel(), self.edge_ends.ravel()]
        return np.concatenate([[len(array) for array in arrays], *arrays], dtype=float)

    @cached_property
    def faces(self) -> list[np.ndarray]:
        """Polygons to draw, each (K, 3) and anticlockwise from outside."""
        return [triangle for part in self.parts for triangle in part.vertices[part.triangles]]

    @property
    def bearings(self) -> np.ndarray:
        """(2, 3): the direction that it faces, and the one to its left."""
        return np.eye(3)[:2]

    @cached_property
    def round_axis(self) -> np.ndarray | None:
        """(3,): if it looks the same however it turns about a line through its centre, that line's direction."""
        return None

    @cached_property
    def lying(self) -> np.ndarray:
        """The pose (7,) in which it is laid on the table, unless a scene draws another."""
        return AT_ORIGIN

    @cached_property
    def anchor(self) -> np.ndarray:
        """(3,): the point that goals are set for. It is the origin, unless that lies far off or off a round axis."""
        centre = self.centre_of_mass
        if np.linalg.norm(centre) > 2 * np.linalg.norm(self.vertices - centre, axis=1).max():
            return centre
        axis = self.round_axis
        return np.zeros(3) if axis is None else centre - (centre @ axis) * axis

    # Mass

    @cached_property
    def moments(self) -> Moments:
        return Moments.together([part.moments for part in self.parts])

    @property
    def mass(self) -> float:
        """In kilograms."""
        return self.density * self.moments.volume

    @property
    def centre_of_mass(self) -> np.ndarray:
        """(3,), in metres."""
        return self.moments.centre

    @cached_property
    def inertia(self) -> np.ndarray:
        """The inertia tensor (3, 3) about the centre of mass, in kg m²."""
        covariance = self.moments.covariance
        return self.mass * (np.trace(covariance) * np.eye(3) - covariance)

    @cached_property
    def radius(self) -> float:
        """How far the corners move as it turns by a radian. They lie √(2/3) as far from an axis as from the centre."""
        return np.sqrt(np.square(self.corners - self.centre_of_mass).sum(axis=1).mean() * 2 / 3)

    @cached_property
    def traits(self) -> np.ndarray:
        """(3,), by which shapes are told apart: the logarithms of its radius and its mass, and its `form`."""
        return np.array([np.log(self.radius), np.log(self.mass), self.form])

    @property
    def form(self) -> float:
        """Below −1, and the lower the flatter or longer it is. A polyflap has its angle instead."""
        thinnest, _, longest = np.linalg.eigvalsh(self.moments.covariance)
        return -1 - float(np.log(longest / thinnest)) / 2

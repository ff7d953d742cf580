"""What the network reads of an object before each step: geometry, and no mechanics. The loops are compiled.

Vectors are in a step's *view*: x is the pusher's heading, z is up, and y is to the left or, in a mirrored view, to
the right. Positions count from the object's centre. Most lengths are in units of its radius r, since a slow push
does the same at any size.
"""

import math

import numpy as np

from ....core.compiling import compiled
from ....core.objects.finger import ROD_SHARE
from ....core.objects.nearest import Vector, cross, dot, length_of, minus, times
from ....core.objects.queries import own_axes, turn, unpacked, way_from_point, way_from_rod

# The columns of a `situation`, which change from step to step. Positions count from the object's first centre.
CENTRE = 0  # 3 columns
QUATERNION = 3  # 4, of any length
TIP = 7  # 3, as the step begins
STRIDE = 10  # 3, the tip's way during the step
HEADING = 13  # of the view, in radians
SITUATION = 14

# The columns of a `body`, which do not change.
OWN_CENTRE = 0  # 3, in the object's frame
COVARIANCE = 3  # 9, of its volume about that centre
RADIUS = 12
BALL_RADIUS = 13
TABLE = 14  # its height, from the first centre
BODY = 15

# The columns of what is sensed: first the view's axes in the object's frame, and then the features.
OWN_AXES = 9
FEATURES = 99

_USUAL_RADIUS = 0.05  # metres
_FINE = 0.005  # metres; tanh(distance / scale) resolves the distances that are smaller than its scale
_COARSE = 0.02
_PROBE = 0.02  # metres along the surface, at which the shape beside the contact is felt
_FOOT_HEIGHT = 0.001  # metres; vertices this much above the lowest count e times less in the footing
_TINY = 1e-9  # keeps a length that divides from being zero
_LIMIT = 5.0  # no feature is larger in size
_COMPASS = np.array([(math.cos(eighth * math.pi / 4), math.sin(eighth * math.pi / 4)) for eighth in range(8)])
# The steeper a direction points down, the lower the part that it measures: all of the shape, its lower part, and
# the patch that it stands on.
_STEEPNESS = (0.0, 1.0, 10.0)


@compiled
def sense(
    situations: np.ndarray, handedness: np.ndarray, bodies: np.ndarray, shapes: np.ndarray, shape_of: np.ndarray
) -> np.ndarray:
    """(B, OWN_AXES + FEATURES). Stored weights depend on the order of the columns.

    Args:
        situations: (B, SITUATION), in SI units and the world's axes.
        handedness: (B,), 1, or −1 for a mirrored view.
        bodies: (B, BODY), in SI units.
        shapes: (U, L), as `Shape.packed`. Where the shape is unknown, L is 0, and so are most features.
        shape_of: (B,), each object's row in `shapes`.
    """
    sensed = np.zeros((len(situations), OWN_AXES + FEATURES))
    rotation = np.empty((3, 3))  # from the object's frame to the view
    vertices = np.empty((shapes.shape[1] // 3, 3))
    point = np.empty((1, 3))
    for row in range(len(situations)):
        situation = situations[row]
        body = bodies[row]
        features = sensed[row]
        radius = body[RADIUS]
        view = (math.cos(situation[HEADING]), math.sin(situation[HEADING]), handedness[row])
        _orient(situation, view, rotation)
        tip = _in_view(view, minus(_vector(situation, TIP), _vector(situation, CENTRE)))
        stride = _in_view(view, _vector(situation, STRIDE))
        height = situation[CENTRE + 2] - body[TABLE]

        column = 0
        for axis in range(3):
            column = _put(features, column, _vector(rotation[axis], 0))
        column = _put(features, column, times(tip, 1 / radius))
        column = _put(features, column, (height / radius, (height + tip[2]) / radius, math.log(radius / _USUAL_RADIUS)))
        column = _put(features, column, times(stride, 1 / _COARSE))
        if shapes.shape[1]:
            part_ends, part_vertices, own_vertices, edge_ends = unpacked(shapes[shape_of[row]])
            turn(own_vertices, rotation, vertices)
            placed = vertices[: len(own_vertices)]
            centre = _turned(rotation, _vector(body, OWN_CENTRE))
            for vertex in range(len(placed)):
                _put(placed[vertex], 0, minus(_vector(placed[vertex], 0), centre))
            solid = (part_ends, part_vertices, rotation, centre, point)
            column, normal, lever = _finger_features(features, column, body, solid, placed, edge_ends, tip, stride)
            column = _table_features(features, column, placed, radius, height, normal, lever)
            _mass_features(features, column, body, rotation)
        for column in range(len(features)):
            features[column] = min(max(features[column], -_LIMIT), _LIMIT)
    return sensed


@compiled
def _finger_features(
    features: np.ndarray,
    column: int,
    body: np.ndarray,
    solid: tuple,
    vertices: np.ndarray,
    edge_ends: np.ndarray,
    tip: Vector,
    stride: Vector,
) -> tuple[int, Vector, Vector]:
    """Write 45 features from `column` on. Returns the next column, and the nearer contact's normal and lever."""
    radius = body[RADIUS]
    ball_radius = body[BALL_RADIUS]

    ball_way = _way_from(solid, tip)
    ball_gap = length_of(ball_way) - ball_radius
    ball_normal = times(ball_way, 1 / (length_of(ball_way) + _TINY))
    ball_lever = times(_plus(tip, ball_way), 1 / radius)
    column = _put_contact(features, column, ball_gap, ball_normal, ball_lever, stride, 1.0)

    rod_way = way_from_rod(vertices, edge_ends, tip)
    rod_distance = math.hypot(rod_way[0], rod_way[1])
    rod_gap = rod_distance - ROD_SHARE * ball_radius
    rod_normal = times((rod_way[0], rod_way[1], 0.0), 1 / (rod_distance + _TINY))
    rod_lever = times(_plus(tip, rod_way), 1 / radius)
    # Beside an upright face the rod is 4 mm further off than the ball, and its nearest edge is any. It then fades.
    rod_share = 0.5 + 0.5 * math.tanh(2 * (ball_gap - rod_gap) / (ROD_SHARE * ball_radius) + 0.5)
    column = _put_contact(features, column, rod_gap, rod_normal, rod_lever, stride, rod_share)

    # Probes along the surface tell where it ends or bends: ahead, to either side, above and below.
    for direction in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)):
        along_surface = minus(direction, times(ball_normal, dot(direction, ball_normal)))
        probe_way = _way_from(solid, _plus(tip, times(along_surface, _PROBE)))
        column = _put(features, column, times(minus(probe_way, ball_way), 2 / _PROBE))

    # Where the ball would be at the step's end, had the object not moved.
    end_way = _way_from(solid, _plus(tip, stride))
    column = _put(features, column, times(end_way, 1 / (length_of(end_way) + _FINE)))
    end_gap = length_of(end_way) - ball_radius
    column = _put(features, column, (math.tanh(end_gap / _FINE), rod_share, 5 * ball_radius / radius))
    if rod_gap < ball_gap:
        return column, rod_normal, rod_lever
    return column, ball_normal, ball_lever


@compiled
def _put_contact(
    features: np.ndarray, column: int, gap: float, normal: Vector, lever: Vector, stride: Vector, weight: float
) -> int:
    """12 features: the gap, how deep the stride would go, the normal, the lever, and the torque of a unit force."""
    depth = dot(stride, normal) - gap
    gaps = (math.tanh(gap / _FINE), math.tanh(gap / _COARSE), 2 * math.tanh(max(depth, 0) / _COARSE))
    column = _put(features, column, gaps)
    column = _put(features, column, times(normal, 1.5 * weight))
    column = _put(features, column, times(lever, weight))
    return _put(features, column, times(cross(lever, normal), 2 * weight))


@compiled
def _table_features(
    features: np.ndarray, column: int, vertices: np.ndarray, radius: float, height: float, normal: Vector, lever: Vector
) -> int:
    """39 features of how the solid stands, from its `vertices` (V, 3). Returns the next column.

    The reach along a direction d is the support function, max over the vertices p of d · (p − (0, 0, z_lowest)).
    The foot is the mean of the vertices with the weights softmax(−z / _FOOT_HEIGHT), which picks the lowest ones.
    """
    lowest = vertices[:, 2].min()
    highest = vertices[:, 2].max()
    level = math.hypot(normal[0], normal[1]) + _TINY
    footing_ahead = 0.0
    for steepness in _STEEPNESS:
        for x, y in _COMPASS:
            features[column] = _reach(vertices, (x, y, -steepness), lowest) / radius - 0.5
            column += 1
        footing_ahead = _reach(vertices, (normal[0] / level, normal[1] / level, -steepness), lowest) / radius
        features[column] = footing_ahead - 0.5
        column += 1

    weights = 0.0
    foot = (0.0, 0.0, 0.0)
    spread = (0.0, 0.0, 0.0)
    for row in range(len(vertices)):
        x, y, z = times(_vector(vertices[row], 0), 1 / radius)
        above_lowest = (vertices[row, 2] - lowest) / _FOOT_HEIGHT
        weight = math.exp(-above_lowest) if above_lowest < 30 else 0.0
        weights += weight
        foot = _plus(foot, times((x, y, z), weight))
        spread = _plus(spread, times((x * x, x * y, y * y), weight))
    column = _put(features, column, times(foot, 1 / weights))
    column = _put(features, column, times(spread, 1 / weights))

    # A push tips the solid if it is high against the footing ahead.
    contact_height = lever[2] - lowest / radius
    tipping = math.atan2(contact_height, footing_ahead)
    column = _put(features, column, (contact_height - 0.5, 2 * tipping - 1.5, math.tanh(5 * footing_ahead)))
    below_top = highest - lever[2] * radius
    table_gap = height + lowest
    return _put(features, column, (highest / radius, math.tanh(below_top / _COARSE), math.tanh(table_gap / _FINE)))


@compiled
def _reach(vertices: np.ndarray, direction: Vector, lowest: float) -> float:
    x, y, z = direction
    most = -np.inf
    for row in range(len(vertices)):
        most = max(most, vertices[row, 0] * x + vertices[row, 1] * y + vertices[row, 2] * z)
    return most - lowest * z


@compiled
def _mass_features(features: np.ndarray, column: int, body: np.ndarray, rotation: np.ndarray) -> None:
    """6 features: the upper triangle of R C Rᵀ, for the covariance C of the solid's volume."""
    for first in range(3):
        for second in range(first, 3):
            entry = 0.0
            for axis in range(3):
                entry += rotation[first, axis] * dot(_vector(body, COVARIANCE + 3 * axis), _vector(rotation[second], 0))
            features[column] = 4 * entry / body[RADIUS] ** 2
            column += 1


@compiled
def _way_from(solid: tuple, place: Vector) -> Vector:
    """The shortest vector from a place to the solid, both in the view."""
    part_ends, part_vertices, rotation, centre, point = solid
    from_origin = _plus(place, centre)
    for axis in range(3):
        point[0, axis] = dot((rotation[0, axis], rotation[1, axis], rotation[2, axis]), from_origin)
    return _turned(rotation, way_from_point(part_ends, part_vertices, point))


@compiled
def _orient(situation: np.ndarray, view: Vector, rotation: np.ndarray) -> None:
    """Write the matrix (3, 3) whose columns are the object's axes, in the view."""
    axes = own_axes(situation[QUATERNION:TIP])
    for axis in range(3):
        rotation[0, axis], rotation[1, axis], rotation[2, axis] = _in_view(view, axes[axis])


@compiled
def _in_view(view: Vector, vector: Vector) -> Vector:
    cos, sin, handedness = view
    return cos * vector[0] + sin * vector[1], handedness * (cos * vector[1] - sin * vector[0]), vector[2]


@compiled
def _turned(rotation: np.ndarray, vector: Vector) -> Vector:
    return (
        dot(_vector(rotation[0], 0), vector),
        dot(_vector(rotation[1], 0), vector),
        dot(_vector(rotation[2], 0), vector),
    )


@compiled
def _vector(values: np.ndarray, first: int) -> Vector:
    return values[first], values[first + 1], values[first + 2]


@compiled
def _put(features: np.ndarray, column: int, vector: Vector) -> int:
    features[column], features[column + 1], features[column + 2] = vector
    return column + 3


@compiled
def _plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]

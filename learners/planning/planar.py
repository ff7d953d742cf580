"""Planning for one flat object, from any distance and to any precision.

A push does the same wherever the object lies. So the model is asked once, about many long pushes, and each of those
cut short is a *move*. A plan is one move or two. Its cost is its pushes and their lengths, and the pushes that the rest
of the way is likely to take: each leaves some share of the error before it, so their number is a logarithm.
"""

import numpy as np
from scipy.spatial import KDTree

from ...core.arguments import checked
from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import AffordlabError, require_range
from ...core.goals import anchor_at
from ...core.objects.shape import Shape
from ...core.pose import wrapped, yaw_rotation
from ...core.pushing.actions import Ring, Strokes
from ...core.resampling import between_frames, frames_at
from ...core.validation import checked_poses
from ..dynamics.contact import first_contact
from ..dynamics.model import Model
from .moves import moves_between, remaining_move

_LINES = 1500
_AIM = np.radians(45)  # to either side of the ring's centre
_DEPTHS = np.geomspace(0.001, 0.16, 36)  # metres past the first contact, at which a line is cut
_FIRM_TOUCH = 0.25  # of the finger's radius, by which a line passes into the object
_RANDOM_FIRST_MOVES = 3000
_DIRECT_FIRST_MOVES = 300  # those that end nearest the goal
_OFFERED = 200
_MODEL_ERROR = 0.1  # of a move's size
_PUSHES_PER_E = 1.0  # that it takes to lower the error e-fold
_PUSHES_PER_METRE = 3.0  # of pushing, which costs as much


class PlanarPlanner:
    """Finds the pushes that slide one object to a pose, on the side on which it usually lies."""

    @checked
    def __init__(self, model: Model, shape: Shape, finger_radius: float | None = None, seed: int = 0) -> None:
        """
        Args:
            model: One that predicts commands.
            shape: The object's.
            finger_radius: In metres. By default, the one that the model was trained with.
            seed: Of the pushes that it considers.
        """
        self._shape = shape
        self._rng = np.random.default_rng(seed)
        self._lying = shape.lying
        finger_radius = model.finger_radius if finger_radius is None else finger_radius
        lines = _lines(shape, finger_radius, self._rng)
        contact = first_contact(Episodes.planned(lines, self._lying, shape, finger_radius=finger_radius))
        is_firm = contact.least_clearance < -_FIRM_TOUCH * finger_radius
        if not is_firm.any():
            raise AffordlabError("The object is too low for the finger, whose lowest push passes over it.")
        lines = lines[is_firm]
        predicted = model.predict_pushes(lines, self._lying, shape, finger_radius)

        moves = moves_between(shape, self._lying, predicted.pose)
        moves[..., 2] = np.unwrap(moves[..., 2])
        lengths = contact.travel[is_firm, None] + _DEPTHS
        moves = between_frames(moves, frames_at(lengths, predicted.pusher_travel()))
        commands = lines[:, None].repeat(len(_DEPTHS), axis=1)
        commands[..., 4] = lengths
        is_kept = lengths <= lines[:, 4:5]
        self._commands = commands[is_kept]
        self._moves = moves[is_kept]
        self._depths = np.broadcast_to(_DEPTHS, lengths.shape)[is_kept]
        # A turn counts as the way that it moves a typical point of the object.
        self._metres = np.array([1, 1, np.sqrt(shape.moments.covariance.diagonal()[:2].sum())])
        self._errors = _MODEL_ERROR * np.linalg.norm(self._moves * self._metres, axis=1)
        self._tree = KDTree(self._moves * self._metres)

    @checked
    def ranked(self, pose: np.ndarray, goal: np.ndarray, tolerance: float = 0.002) -> list[Command]:
        """Pushes that begin the way from `pose` (7,) to within `tolerance` metres of `goal` (7,), the best first."""
        require_range("The tolerance", tolerance, 1e-6)
        pose = checked_poses("The pose", pose)
        goal = checked_poses("The goal", goal)
        if pose.shape != (7,) or goal.shape != (7,):
            raise AffordlabError("The pose and the goal must each be 7 numbers: x, y, z and a quaternion.")
        so_far = moves_between(self._shape, self._lying, pose)
        wanted = remaining_move(moves_between(self._shape, self._lying, goal), so_far)

        _, direct = self._tree.query(wanted * self._metres, min(_DIRECT_FIRST_MOVES, len(self._moves)))
        first = np.union1d(direct, self._rng.integers(len(self._moves), size=_RANDOM_FIRST_MOVES))
        after_first = remaining_move(wanted, self._moves[first]) * self._metres
        after_second, second = self._tree.query(after_first)

        def pushes_left(distance: np.ndarray, error: np.ndarray) -> np.ndarray:
            return _PUSHES_PER_E * np.log1p(np.hypot(distance, error) / tolerance)

        of_one = pushes_left(np.linalg.norm(after_first, axis=1), self._errors[first])
        # The second push is planned afresh, and so mends most of the first one's error.
        error = np.hypot(self._errors[second], _MODEL_ERROR * self._errors[first])
        of_two = 1 + _PUSHES_PER_METRE * self._depths[second] + pushes_left(np.asarray(after_second), error)
        costs = _PUSHES_PER_METRE * self._depths[first] + np.minimum(of_one, of_two)
        return self._as_it_lies(self._commands[first[costs.argsort()[:_OFFERED]]], so_far)

    def _as_it_lies(self, commands: np.ndarray, move: np.ndarray) -> list[Command]:
        """Commands (N, 6) at the object in its usual pose, for the object after a `move` (3,) from there."""
        anchor = anchor_at(self._shape, self._lying)[:2]
        commands[:, :2] = anchor + move[:2] + (commands[:, :2] - anchor) @ yaw_rotation(move[2])[:2, :2].T
        commands[:, 3] = wrapped(commands[:, 3] + move[2])
        return [Command(*command) for command in commands.tolist()]


def _lines(shape: Shape, finger_radius: float, rng: np.random.Generator) -> np.ndarray:
    """The longest and lowest commands (_LINES, 6), from the ring about the shape in its usual pose."""
    ring = Ring.about(shape, shape.lying, finger_radius)
    strokes = Strokes()
    inward = rng.uniform(-np.pi, np.pi, _LINES)
    lines = np.tile([0, 0, ring.heights[0], 0, strokes.lengths[1], strokes.usual_duration], (_LINES, 1))
    lines[:, :2] = ring.start(inward)
    lines[:, 3] = wrapped(inward + rng.uniform(-_AIM, _AIM, _LINES))
    return lines

"""Hand-written rules for each goal. They know the object's geometry, and have learned nothing."""

from typing import NamedTuple

import numpy as np

from ...core.episodes import Episodes
from ...core.goals import NEAR_ENOUGH
from ...core.objects.resting import support_edges
from ...core.outcome import TILT_LEAN
from ...core.pose import place
from ...core.pushing.actions import Strokes
from ...core.pushing.state import SceneState
from ..dynamics.contact import FirstContact, first_contact
from .moves import moves_between

_HEADINGS = np.radians(np.arange(0, 360, 15))
_HEIGHT_COUNT = 6
_MAX_HEIGHT_SHARE = 0.55  # of the object's height; any higher, and the tipping face slips away under the ball
_SIDE_OFFSETS = np.linspace(-0.5, 0.5, 7)  # from the centre of mass, in radii of the ring

# A push meets a face squarely if its line goes this deep, at this cosine or more to the face's normal.
_MIN_PENETRATION = 0.003  # m
_MIN_COSINE = 0.6

_SLIDE_DEPTH = 0.03  # m past the first contact
_MIN_TILT = 1.5 * TILT_LEAN  # rad, to aim for
_MIN_TIPPING_ANGLE = 0.01  # rad, which keeps the leverage finite


class _Lines(NamedTuple):
    """N long pushes from the ring."""

    commands: np.ndarray  # (N, 6)
    contact: FirstContact
    is_square: np.ndarray  # (N,), whether it meets a face squarely

    def ranked(self, scores: np.ndarray, depth: np.ndarray | float, strokes: Strokes) -> np.ndarray:
        """The commands, stopped `depth` metres past the contact: square ones first, and then by highest score."""
        commands = self.commands.copy()
        commands[:, 4] = np.clip(self.contact.travel + depth, *strokes.lengths)
        return commands[np.lexsort([-scores, ~self.is_square])]


def rule_for_outcome(state: SceneState, strokes: Strokes, outcome: str) -> np.ndarray:
    """Commands (N, 6) through the centre of mass, best first.

    A body tips if it is pushed high above a near edge, and slides if low. For a tilt the push stops half way.

    Args:
        state: the object as it lies.
        strokes: the lengths and durations that the arm can push.
        outcome: "flip", "tilt" or "slide".
    """
    lowest, highest = state.ring.heights
    top = max(_MAX_HEIGHT_SHARE * highest, lowest)
    headings, heights = _with_every_heading(np.linspace(lowest, top, _HEIGHT_COUNT))
    lines = _lines(state, strokes, headings, offsets=np.zeros(len(heights)), heights=heights)

    # Only the part of the push that is square to the face and to the edge tips it.
    edge_normals, tipping_angles = support_edges(state.shape, state.pose)
    across_edge = (_directions(headings) + lines.contact.normal[:, :2]) @ edge_normals.T / 2
    leverage_by_edge = heights[:, None] * across_edge / np.tan(np.maximum(tipping_angles, _MIN_TIPPING_ANGLE))
    leverage = leverage_by_edge.max(axis=1)

    if outcome == "slide":
        return lines.ranked(-leverage, _SLIDE_DEPTH, strokes)
    if outcome == "flip":
        return lines.ranked(leverage, strokes.lengths[1], strokes)
    tilt = np.maximum(tipping_angles[leverage_by_edge.argmax(axis=1)] / 2, _MIN_TILT)
    return lines.ranked(leverage, heights * np.tan(tilt), strokes)


def rule_for_pose(state: SceneState, strokes: Strokes, goal: np.ndarray) -> np.ndarray:
    """Low commands (N, 6), best first. Whichever is further off, position or heading, is put right.

    Args:
        state: the object as it lies.
        strokes: the lengths and durations that the arm can push.
        goal: (7,), the pose that it should have.
    """
    ring = state.ring
    headings, offsets = _with_every_heading(_SIDE_OFFSETS)
    heights = np.full(len(offsets), ring.heights[0])
    lines = _lines(state, strokes, headings, offsets=ring.radius * offsets, heights=heights)
    normal = lines.contact.normal[:, :2]
    lever = (lines.contact.tip - _centre_of_mass(state))[:, :2]
    moment = lever[:, 0] * normal[:, 1] - lever[:, 1] * normal[:, 0]

    x, y, yaw = moves_between(state.shape, state.pose, goal)
    distance = np.hypot(x, y)
    arc = abs(yaw) * state.shape.radius
    if distance > NEAR_ENOUGH[0] and distance > arc / 2:
        # It is taken to move half way between the face's normal and the push's heading.
        advance = (normal @ [x, y] + np.cos(headings) * x + np.sin(headings) * y) / 2
        turning_penalty = np.abs(moment) * distance / state.shape.radius
        return lines.ranked(advance - turning_penalty, np.maximum(advance, 0), strokes)
    return lines.ranked(np.sign(yaw) * moment, arc, strokes)


def _with_every_heading(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The headings and the values of all their combinations."""
    return np.repeat(_HEADINGS, len(values)), np.tile(values, len(_HEADINGS))


def _directions(headings: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(headings), np.sin(headings)])


def _lines(
    state: SceneState, strokes: Strokes, headings: np.ndarray, offsets: np.ndarray, heights: np.ndarray
) -> _Lines:
    """The longest pushes at these headings and heights, which pass `offsets` metres left of the centre of mass."""
    ring = state.ring
    count = len(headings)
    ahead = _directions(headings)
    left = np.column_stack([-ahead[:, 1], ahead[:, 0]])

    # From the ring's centre: a point of each line, and the middle of its chord.
    on_line = _centre_of_mass(state)[:2] + offsets[:, None] * left - ring.centre
    chord_middle = on_line - ahead * (on_line * ahead).sum(axis=1, keepdims=True)
    half_chord = np.sqrt(np.maximum(ring.radius**2 - np.square(chord_middle).sum(axis=1, keepdims=True), 0))
    starts = ring.centre + chord_middle - half_chord * ahead

    lengths = np.full(count, strokes.lengths[1])
    durations = np.full(count, strokes.usual_duration)
    commands = np.column_stack([starts, heights, headings, lengths, durations])
    contact = first_contact(Episodes.planned(commands, state.pose, state.shape, finger_radius=state.finger_radius))
    cosine = (contact.normal[:, :2] * ahead).sum(axis=1)
    return _Lines(commands, contact, is_square=(contact.least_clearance < -_MIN_PENETRATION) & (cosine > _MIN_COSINE))


def _centre_of_mass(state: SceneState) -> np.ndarray:
    return place(state.pose, state.shape.centre_of_mass[None])[0]

"""Hand-written rules for each goal. They know the polyflap's geometry, and have learned nothing."""

from itertools import product

import numpy as np

from ...core.goals import NEAR_ENOUGH
from ...core.outcome import TILT_LEAN
from ...core.pose import place
from ...core.pushing.actions import Strokes
from ...core.pushing.state import SceneState
from ...core.resting import support_edges
from ...core.shapes import Shapes
from ..dynamics.contact import FirstContact, first_contact
from .poses import moves_between

_SQUARELY = 0.6  # the least cosine between a push and the face that it meets
_SLIDE = 0.03
_HIGHEST = 0.55  # of its height; any higher, and the tipping plate slips away under the ball
_HEADINGS = np.radians(np.arange(0, 360, 15))


def rule_for_outcome(setup: SceneState, strokes: Strokes, outcome: str) -> np.ndarray:
    """Commands, best first, through the centre of mass.

    A body tips if it is pushed high above a near edge, and slides if low. For a tilt the push stops half way.
    """
    outwards, tipping = support_edges(*setup)
    lowest, highest = setup.ring.heights
    headings, heights = np.array(list(product(_HEADINGS, np.linspace(lowest, max(_HIGHEST * highest, lowest), 6)))).T
    commands, contact, square = _lines(setup, strokes, headings, 0 * heights, heights)
    # Only the part of the push that is square to the plate and to the edge tips it.
    across = (np.column_stack([np.cos(headings), np.sin(headings)]) + contact.normal[:, :2]) @ outwards.T / 2
    leverages = heights[:, None] * across / np.tan(np.maximum(tipping, 0.01))
    leverage, tipping = leverages.max(axis=1), tipping[leverages.argmax(axis=1)]
    depth = {
        "flip": strokes.lengths[1],
        "slide": _SLIDE,
        "tilt": heights * np.tan(np.maximum(tipping / 2, 1.5 * TILT_LEAN)),
    }
    commands[:, 4] = np.clip(contact.travel + depth[outcome], *strokes.lengths)
    return commands[np.lexsort([leverage if outcome == "slide" else -leverage, ~square])]


def rule_for_pose(setup: SceneState, strokes: Strokes, goal: np.ndarray) -> np.ndarray:
    """Low pushes, best first. Whichever is further off, place or heading, is put right."""
    x, y, yaw = moves_between(setup.pose, goal)
    ring, distance = setup.ring, np.hypot(x, y)
    headings, asides = np.array(list(product(_HEADINGS, np.linspace(-0.5, 0.5, 7)))).T
    commands, contact, square = _lines(
        setup, strokes, headings, ring.radius * asides, np.full(len(asides), ring.heights[0])
    )
    lever = (contact.tip - _centre_of_mass(setup))[:, :2]
    moment = lever[:, 0] * contact.normal[:, 1] - lever[:, 1] * contact.normal[:, 0]
    if distance > NEAR_ENOUGH[0] and distance > abs(yaw) * setup.polyflap.radius / 2:
        along = contact.normal[:, :2] @ [x, y] + np.cos(headings) * x + np.sin(headings) * y
        merit, depth = along / 2 - np.abs(moment) * distance / setup.polyflap.radius, np.maximum(along / 2, 0)
    else:
        merit, depth = np.sign(yaw) * moment, abs(yaw) * setup.polyflap.radius
    commands[:, 4] = np.clip(contact.travel + depth, *strokes.lengths)
    return commands[np.lexsort([-merit, ~square])]


def _lines(
    setup: SceneState, strokes: Strokes, headings: np.ndarray, asides: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, FirstContact, np.ndarray]:
    """Long pushes from the ring that pass the centre of mass so far to its left; and which meet a face squarely."""
    ring, ahead = setup.ring, np.column_stack([np.cos(headings), np.sin(headings)])
    passing = _centre_of_mass(setup)[:2] + asides[:, None] * ahead[:, ::-1] * [-1, 1] - ring.centre
    abreast = passing - ahead * (passing * ahead).sum(axis=1, keepdims=True)
    back = np.sqrt(np.maximum(ring.radius**2 - np.square(abreast).sum(axis=1, keepdims=True), 0))
    rest = np.tile([strokes.lengths[1], strokes.usual_duration], (len(ahead), 1))
    commands = np.column_stack([ring.centre + abreast - back * ahead, heights, headings, rest])
    contact = first_contact(Shapes.of(setup.polyflap, len(ahead)), np.tile(setup.pose, (len(ahead), 1)), commands)
    square = (contact.least_clearance < -0.003) & ((contact.normal[:, :2] * ahead).sum(axis=1) > _SQUARELY)
    return commands, contact, square


def _centre_of_mass(setup: SceneState) -> np.ndarray:
    return place(setup.pose, setup.polyflap.centre_of_mass[None])[0]

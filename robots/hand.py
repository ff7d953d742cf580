"""Which way an arm's hand points, and where it ends. Lengths are in metres."""

import numpy as np
from scipy.spatial.transform import Rotation

from .solids import transformed

_ASIDE = 0.02  # from the last joint or its axis, beyond which a link's place tells how the hand points
_LOPSIDED = 0.25  # of a hand's width; if its middle is further from the axis, it sticks out to one side
_ALIGNED = np.cos(np.radians(20))  # a hand that points so near to an axis of its link points along it
_PARALLEL = 0.99  # the cosine between two axes


def end_of_hand(
    axes: np.ndarray, origin: np.ndarray, tip: np.ndarray, flange: np.ndarray, hand: np.ndarray, wrist: np.ndarray
) -> np.ndarray:
    """A frame (4, 4) just beyond everything that the last joint moves, with z pointing out of the arm.

    A tip link's own z axis may point anywhere. So may the last joint's, in or out, and it is no guide where the
    joint swings the hand rather than rolling it. All is in the last joint's frame, unless it says otherwise.

    Args:
        axes: (2, 3), those of the last two joints, each in its own frame.
        origin: (4, 4), the last joint's frame in the one before, at angle 0.
        tip: (3,), the origin of the tip link.
        flange: Points (K, 3) of the last joint's own link and of the tip link.
        hand: Points (L, 3) of all that the last joint moves.
        wrist: Points (M, 3) of the body before it, in that body's frame.
    """
    axis = axes[1]
    to_last = np.linalg.inv(origin)
    hand = np.vstack([hand, tip])
    # Two joints in a row that turn the same way bend the arm, so the second cannot roll the hand.
    must_swing = abs(to_last[:3, :3] @ axes[0] @ axis) > _PARALLEL
    ends_the_forearm = np.linalg.norm(_across(to_last[:3, 3], axis)) < _ASIDE < abs(to_last[:3, 3] @ axis)

    frame = np.eye(4)
    if np.linalg.norm(_across(tip, axis)) > max(0 if must_swing else abs(tip @ axis), _ASIDE):
        outward = _unit(_across(tip, axis))
        through = tip
    elif must_swing and _sticks_out(hand, axis):
        outward, through = _middle_line(hand, axis)
    elif not ends_the_forearm and np.linalg.norm(tip) < _ASIDE and _sticks_out(flange, axis):
        outward, through = _middle_line(flange, axis)
    else:
        hand_lies = _middle(hand @ axis)
        wrist_lies = _middle(transformed(wrist, to_last) @ axis)
        outward = axis if hand_lies >= wrist_lies else -axis
        through = np.zeros(3)
    frame[:3, :3] = Rotation.align_vectors([outward], [[0.0, 0.0, 1.0]])[0].as_matrix()
    frame[:3, 3] = _across(through, outward) + outward * (hand @ outward).max()
    return frame


def _sticks_out(points: np.ndarray, axis: np.ndarray) -> bool:
    """Whether points (K, 3) lie to one side of the axis, rather than around it or along it."""
    aside = _across(_middle(points), axis)
    distance = np.linalg.norm(aside)
    if distance <= max(abs(_middle(points) @ axis), _ASIDE / 4):
        return False
    return bool(distance > _LOPSIDED * np.ptp(points @ _unit(aside)))


def _middle_line(points: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The direction (3,) in which points (K, 3) stick out from the axis, and their middle (3,)."""
    outward = _unit(_across(_middle(points), axis))
    nearest = np.abs(outward).argmax()
    if abs(outward[nearest]) > _ALIGNED:
        outward = _unit(_across(np.sign(outward[nearest]) * np.eye(3)[nearest], axis))
    return outward, _middle(points)


def _middle(values: np.ndarray) -> np.ndarray:
    return (values.min(axis=0) + values.max(axis=0)) / 2


def _across(vector: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The part of a vector at right angles to a unit vector."""
    return vector - (vector @ direction) * direction


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)

"""The steps that need ikpy: reading an arm's chain, and finding a posture from nothing."""

import io
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from ikpy.chain import Chain
from ikpy.urdf.URDF import get_urdf_parameters
from scipy.spatial.transform import Rotation

from ..core.errors import UnreachableError
from ..core.finger import ROD_LENGTH
from .arm import Arm
from .line_following import solve
from .urdf import chain_of, joint_limit, link_vertices, simulation_urdf

_POSTURE_GUESSES = 6


def load_arm(urdf_path: Path) -> Arm:
    """Read an arm, and mount the finger along its last joint's axis, just beyond the last link."""
    text = urdf_path.read_text(encoding="utf-8")
    robot = ElementTree.fromstring(text)
    links, joints = chain_of(robot)
    moving = [joint for joint in joints if joint.get("type") != "fixed"]
    origins, axes, last_link_frame = [], [], np.eye(4)
    for link in _ikpy_links(text):
        last_link_frame = last_link_frame @ link.get_link_frame_matrix(0.0)
        if link.has_rotation:
            origins.append(last_link_frame)
            axes.append(np.array(link.rotation) / np.linalg.norm(link.rotation))
            last_link_frame = np.eye(4)

    # An axis may point into the arm or out of it; the finger goes away from the joint before.
    outward = axes[-1] if origins[-1][:3, :3] @ axes[-1] @ origins[-1][:3, 3] >= 0 else -axes[-1]
    outward = last_link_frame[:3, :3].T @ outward
    flange = (link_vertices(robot, links[-1], urdf_path.parent) @ outward).max()
    turn = Rotation.align_vectors([outward], [[0.0, 0.0, 1.0]])[0]
    tip = np.eye(4)
    tip[:3, :3], tip[:3, 3] = turn.as_matrix(), outward * (flange + ROD_LENGTH)

    lower, upper, max_speed, max_torque = (
        np.array([joint_limit(joint, kind) for joint in moving]) for kind in ("lower", "upper", "velocity", "effort")
    )
    return Arm(
        urdf_path=urdf_path,
        simulation_urdf=simulation_urdf(robot, urdf_path.parent, tip[:3, 3], turn.as_euler("xyz")),
        joint_names=tuple(joint.attrib["name"] for joint in moving),
        lower=lower,
        upper=upper,
        max_speed=max_speed,
        max_torque=max_torque,
        origins=np.array(origins),
        axes=np.array(axes),
        tip_in_last_joint=last_link_frame @ tip,
    )


def ikpy_chain(arm: Arm) -> Chain:
    """The arm up to the finger's tip. Only its revolute joints are active."""
    links = _ikpy_links(arm.simulation_urdf)
    return Chain(links, active_links_mask=[link.has_rotation for link in links])


def find_posture(arm: Arm, tip: np.ndarray) -> np.ndarray:
    """Joint angles that hold the finger straight down at `tip`: clear of the table, and far from the limits."""
    chain, middle, span = ikpy_chain(arm), (arm.lower + arm.upper) / 2, arm.upper - arm.lower
    guesses = middle + span * np.random.default_rng(0).uniform(-0.1, 0.1, (_POSTURE_GUESSES, len(span)))
    postures = []
    for guess in guesses:
        start = chain.active_to_full(guess, np.zeros(len(chain.links)))
        effort = chain.inverse_kinematics(tip, [0, 0, -1], orientation_mode="Z", initial_position=start)
        try:
            # ikpy returns its best effort without a word, so the answer is checked.
            posture = solve(arm, tip, np.asarray(chain.active_from_full(effort)))
        except UnreachableError:
            continue
        if arm.frames(posture)[:, 2, 3].min() >= 0:
            postures.append(posture)
    if not postures:
        raise UnreachableError(f"The arm in {arm.urdf_path} cannot hold its finger down at {tip.round(3)} m.")
    return min(postures, key=lambda posture: np.square((posture - middle) / span).sum())


def _ikpy_links(urdf: str) -> list[Any]:
    root = chain_of(ElementTree.fromstring(urdf))[0][0]
    return get_urdf_parameters(io.StringIO(urdf), base_elements=[root], symbolic=False)

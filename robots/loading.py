"""From a URDF file to an arm."""

from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import transform_points

from ..core.errors import AffordlabError
from .arm import POINTS_ALONG_AN_EDGE, Arm
from .rewriting import for_pybullet, in_boxes, mend_joints
from .solids import locate_meshes, solids_of
from .urdf import arm_joints, attribute, furthest_link, number, numbers, origin_of, paths_to_links, read_urdf

_THROUGH_A_BOX = np.array(list(product(np.linspace(0, 1, POINTS_ALONG_AN_EDGE), repeat=3)))  # a grid in the unit cube
_TABLE_TOP = 0.001  # metres; a fixed shape that is no higher is a table
_ASIDE = 0.02  # metres from the last joint's axis, beyond which that joint may swing the hand


class _Mount(NamedTuple):
    """Where a link is fixed."""

    body: int  # 0 for the base, or else the number from 1 of the last joint that moves it
    frame: np.ndarray  # (4, 4), in that body's


def load_arm(path: Path, tip: str | None = None) -> Arm:
    """The arm that moves the link `tip`, or else all its turning joints. Any other joint is fixed at 0."""
    try:
        robot = read_urdf(path)
        paths = paths_to_links(robot)
        tip = furthest_link(paths) if tip is None else tip
        moving = arm_joints(paths, tip)
        locate_meshes(robot, path.parent)
        mend_joints(robot, moving)
        return _arm(robot, paths, moving, tip)
    except AffordlabError as error:
        raise AffordlabError(f"{path}: {error}") from error


def _arm(robot: Element, paths: dict[str, list[Element]], moving: list[Element], tip: str) -> Arm:
    mounts = {link: _mount(path, moving) for link, path in paths.items()}
    origins = np.array([mounts[attribute(joint, "parent", "link")].frame @ origin_of(joint) for joint in moving])
    axes = np.array([numbers(joint, "axis", "xyz") for joint in moving])
    if not axes.any(axis=1).all():
        raise AffordlabError("One of its joints has the axis 0 0 0.")
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)

    solids = {}
    bodies = [[np.zeros((1, 3))] for _ in range(len(moving) + 1)]
    for link in robot.findall("link"):
        name = link.attrib["name"]
        body, frame = mounts[name]
        solids[name] = solids_of(link)
        if body == 0:
            # A table of the user's own would rub against the polyflap beside ours.
            solids[name] = [solid for solid in solids[name] if transform_points(solid, frame)[:, 2].max() > _TABLE_TOP]
        for solid in solids[name]:
            grid = solid.min(axis=0) + np.ptp(solid, axis=0) * _THROUGH_A_BOX
            bodies[body].append(transform_points(grid, frame))
    points = tuple(map(np.concatenate, bodies))
    wrist = transform_points(points[-2], np.linalg.inv(origins[-1]))
    return Arm(
        drawn_urdf=for_pybullet(robot),
        simulation_urdf=for_pybullet(in_boxes(robot, solids)),
        joint_names=tuple(joint.attrib["name"] for joint in moving),
        last_link=attribute(moving[-1], "child", "link"),
        lower=_limits(moving, "lower"),
        upper=_limits(moving, "upper"),
        max_speed=_limits(moving, "velocity"),
        max_torque=_limits(moving, "effort"),
        origins=origins,
        axes=axes,
        points=points,
        tip_in_last_joint=_end_of_hand(axes[-1], mounts[tip].frame[:3, 3], points[-1], wrist),
    )


def _mount(path: list[Element], moving: list[Element]) -> _Mount:
    """Of the link that the joints in `path` lead to."""
    body = 0
    frame = np.eye(4)
    for joint in path:
        if joint in moving:
            body += 1
            frame = np.eye(4)
        else:
            frame = frame @ origin_of(joint)
    return _Mount(body, frame)


def _limits(joints: list[Element], kind: str) -> np.ndarray:
    return np.array([number(joint, "limit", kind) for joint in joints])


def _end_of_hand(axis: np.ndarray, tip: np.ndarray, hand: np.ndarray, wrist: np.ndarray) -> np.ndarray:
    """A frame (4, 4) just beyond everything that the last joint moves, with z pointing out of the arm.

    A tip link's own z axis may point anywhere. So may the last joint's, in or out, and it is no guide where the
    joint swings the hand rather than rolling it. All is in the last joint's frame, in metres.

    Args:
        axis: (3,), the last joint's.
        tip: (3,), the origin of the tip link.
        hand: Points (K, 3) of what the last joint moves.
        wrist: Points (M, 3) of the body before it.
    """
    hand = np.vstack([hand, tip])
    if np.linalg.norm(np.cross(tip, axis)) > max(abs(tip @ axis), _ASIDE):
        outward = tip / np.linalg.norm(tip)
    else:
        hand_lies = np.percentile(hand @ axis, [0, 100]).mean()
        wrist_lies = np.percentile(wrist @ axis, [0, 100]).mean()
        outward = axis if hand_lies >= wrist_lies else -axis
    frame = np.eye(4)
    frame[:3, :3] = Rotation.align_vectors([outward], [[0.0, 0.0, 1.0]])[0].as_matrix()
    frame[:3, 3] = outward * (hand @ outward).max()
    return frame

"""From a URDF file to an arm."""

from functools import reduce
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import transform_points

from ..core.errors import AffordlabError
from .arm import Arm
from .rewriting import for_pybullet, in_boxes, mend_joints
from .solids import locate_meshes, solids_of
from .urdf import arm_joints, attribute, furthest_link, number, numbers, origin_of, paths_to_links, read_urdf

_THROUGH_A_BOX = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))
_ASIDE = 0.02  # metres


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
    joint_origins = {joint: origin_of(joint) for joint in robot.findall("joint")}

    def carried(joints: list[Element]) -> tuple[int, np.ndarray]:
        """How many of them move, and where they end in the frame of the last that does."""
        moved = [index for index, joint in enumerate(joints) if joint in moving]
        fixed = joints[moved[-1] + 1 :] if moved else joints
        return len(moved), reduce(np.matmul, (joint_origins[joint] for joint in fixed), np.eye(4))

    origins = np.array([carried(paths[attribute(j, "parent", "link")])[1] @ origin_of(j) for j in moving])
    axes = np.array([numbers(joint, "axis", "xyz") for joint in moving])
    if not axes.any(axis=1).all():
        raise AffordlabError("One of its joints has the axis 0 0 0.")
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)

    solids = {link.get("name", ""): solids_of(link) for link in robot.findall("link")}
    bodies = [[np.zeros((1, 3))] for _ in range(len(moving) + 1)]
    for link, shapes in solids.items():
        body, frame = carried(paths[link])
        # A table of the user's own would rub against the polyflap beside ours.
        shapes[:] = [points for points in shapes if body or transform_points(points, frame)[:, 2].max() > 0.001]
        bodies[body] += [transform_points(s.min(axis=0) + np.ptp(s, axis=0) * _THROUGH_A_BOX, frame) for s in shapes]
    points = tuple(map(np.concatenate, bodies))
    lower, upper, max_speed, max_torque = (
        np.array([number(joint, "limit", kind) for joint in moving])
        for kind in ("lower", "upper", "velocity", "effort")
    )
    wrist = transform_points(points[-2], np.linalg.inv(origins[-1]))
    return Arm(
        drawn_urdf=for_pybullet(robot),
        simulation_urdf=for_pybullet(in_boxes(robot, solids)),
        joint_names=tuple(joint.attrib["name"] for joint in moving),
        last_link=attribute(moving[-1], "child", "link"),
        lower=lower,
        upper=upper,
        max_speed=max_speed,
        max_torque=max_torque,
        origins=origins,
        axes=axes,
        points=points,
        tip_in_last_joint=_end_of_hand(axes[-1], carried(paths[tip])[1][:3, 3], points[-1], wrist),
    )


def _end_of_hand(axis: np.ndarray, tip: np.ndarray, hand: np.ndarray, wrist: np.ndarray) -> np.ndarray:
    """A frame just beyond everything that the last joint moves, with z pointing out of the arm.

    A tip link's own z axis may point anywhere. So may the last joint's, in or out, and it is no guide where the
    joint swings the hand rather than rolling it.
    """
    hand = np.vstack([hand, tip])
    if np.linalg.norm(np.cross(tip, axis)) > max(abs(tip @ axis), _ASIDE):
        outward = tip / np.linalg.norm(tip)
    else:
        hand_lies, wrist_lies = (np.percentile(body @ axis, [0, 100]).mean() for body in (hand, wrist))
        outward = axis if hand_lies >= wrist_lies else -axis
    frame = np.eye(4)
    frame[:3, :3] = Rotation.align_vectors([outward], [[0.0, 0.0, 1.0]])[0].as_matrix()
    frame[:3, 3] = outward * (hand @ outward).max()
    return frame

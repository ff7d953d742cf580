"""A URDF rewritten for the simulator: only the arm's joints move, and every link has a possible inertia."""

import copy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.errors import AffordlabError
from ..core.finger import BALL_RADIUS, ROD_RADIUS
from .urdf import as_text, number

FINGER = "affordlab_finger"  # its link, and the joint that carries it
# For joints whose URDF states no limit, or 0 as CAD exporters do.
_DEFAULT_LIMITS = {"velocity": 2.0, "effort": 100.0}
_LEAST_MASS, _LEAST_INERTIA = 0.01, 1e-5


def mend(robot: Element, moving: list[Element]) -> None:
    for joint in robot.findall("joint"):
        if joint in moving:
            _complete_limits(joint)
        else:
            joint.set("type", "fixed")
            joint[:] = [part for part in joint if part.tag in ("parent", "child", "origin")]
    for link in robot.findall("link"):
        _mend_inertia(link)


def in_boxes(robot: Element, solids: dict[str, list[np.ndarray]]) -> str:
    """With a box for each shape, and no looks: the world is rebuilt for every push, and meshes load slowly."""
    robot = copy.deepcopy(robot)
    robot[:] = [part for part in robot if part.tag != "material"]
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
        for points in solids[link.attrib["name"]]:
            low, high, collision = points.min(axis=0), points.max(axis=0), SubElement(link, "collision")
            SubElement(collision, "origin", xyz=as_text((low + high) / 2))
            SubElement(SubElement(collision, "geometry"), "box", size=as_text(high - low))
    return ElementTree.tostring(robot, encoding="unicode")


def with_finger(urdf: str, link: str, tip: np.ndarray, rod: float) -> str:
    """The finger's own frame is `tip` (4, 4) in that of `link`, with z pointing down the rod."""
    robot, middle = ElementTree.fromstring(urdf), f'<origin xyz="0 0 {-rod / 2}"/>'
    finger = f"""<link name="{FINGER}">
      <inertial>
        {middle}<mass value="0.05"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-6" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <collision><geometry><sphere radius="{BALL_RADIUS}"/></geometry></collision>
      <collision>{middle}<geometry><capsule radius="{ROD_RADIUS}" length="{rod}"/></geometry></collision>
    </link>"""
    robot.append(ElementTree.fromstring(finger))
    mount = SubElement(robot, "joint", name=FINGER, type="fixed")
    SubElement(mount, "parent", link=link)
    SubElement(mount, "child", link=FINGER)
    turn = Rotation.from_matrix(tip[:3, :3]).as_euler("xyz", suppress_warnings=True)
    SubElement(mount, "origin", xyz=as_text(tip[:3, 3]), rpy=as_text(turn))
    return ElementTree.tostring(robot, encoding="unicode")


def _complete_limits(joint: Element) -> None:
    limits = {name: abs(number(joint, "limit", name, "0")) or default for name, default in _DEFAULT_LIMITS.items()}
    for name, full_turn in (("lower", -2 * np.pi), ("upper", 2 * np.pi)):
        limits[name] = full_turn if joint.get("type") == "continuous" else number(joint, "limit", name, "0")
    if limits["lower"] >= limits["upper"]:
        raise AffordlabError(f"Its joint {joint.get('name')} cannot turn: give it a lower limit below its upper one.")
    joint.set("type", "revolute")
    joint[:] = [part for part in joint if part.tag != "limit"]
    SubElement(joint, "limit", {name: repr(value) for name, value in limits.items()})
    if joint.find("axis") is None:
        SubElement(joint, "axis", xyz="1 0 0")


def _mend_inertia(link: Element) -> None:
    """Bullet gives a link without one a whole kilogram, and zeroes one that breaks the triangle inequality."""
    mass = max(number(link, "inertial/mass", "value", "0"), _LEAST_MASS)
    names = [["i" + "".join(sorted(row + column)) for column in "xyz"] for row in "xyz"]
    inertia = np.array([[number(link, "inertial/inertia", name, "0") for name in row] for row in names])
    smallest, middle, largest = np.linalg.eigvalsh(inertia)
    inertia += np.eye(3) * max(0, _LEAST_INERTIA - smallest, 1.01 * (largest - middle - smallest))
    origin = link.findall("inertial/origin")
    link[:] = [part for part in link if part.tag != "inertial"]
    inertial = SubElement(link, "inertial")
    inertial.extend(origin)
    SubElement(inertial, "mass", value=repr(mass))
    SubElement(inertial, "inertia", dict(zip(np.ravel(names).tolist(), map(str, inertia.ravel()), strict=True)))

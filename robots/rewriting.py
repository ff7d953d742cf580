"""A URDF rewritten for the simulator: only the arm's joints move, and every link has a possible inertia."""

import copy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ..core.errors import AffordlabError
from .bounding import Box
from .fusing import MOST_UNFUSED_LINKS, fuse_fixed_links
from .urdf import as_text, inertia_of, number, set_inertial, set_origin

HELD = "affordlab_held"  # the link of what the arm holds, and the joint that carries it
_TABLE = "affordlab_table"  # the link above which a lowered arm stands, and the joint that lowers it
# For joints whose URDF states no limit, or 0 as CAD exporters do.
_DEFAULT_LIMITS = {"velocity": 2.0, "effort": 100.0}  # rad/s, and N m
_LEAST_MASS = 0.01  # kg
_LEAST_INERTIA = 1e-5  # kg m²


def mend_joints(robot: Element, moving: list[Element]) -> None:
    """Give the joints in `moving` all their limits, and fix every other joint at 0."""
    for joint in robot.findall("joint"):
        if joint in moving:
            _complete_limits(joint)
        else:
            joint.set("type", "fixed")
            joint[:] = [part for part in joint if part.tag in ("parent", "child", "origin")]


def for_pybullet(robot: Element) -> str:
    """The text of the URDF, with no more links than PyBullet has room for, each with a possible inertia."""
    robot = copy.deepcopy(robot)
    # Only where it must be: fusing changes the rounding, and so the frames, of an arm that fits.
    if len(robot.findall("link")) > MOST_UNFUSED_LINKS:
        fuse_fixed_links(robot)
    # After fusing, or hundreds of massless frames would weigh kilograms.
    for link in robot.findall("link"):
        _mend_inertia(link)
    return ElementTree.tostring(robot, encoding="unicode")


def lower_root(robot: Element, root: str, frame: np.ndarray) -> None:
    """Put a new root link before the link `root`, which gets the `frame` (4, 4) in it."""
    robot.insert(0, Element("link", name=_TABLE))
    joint = SubElement(robot, "joint", name=_TABLE, type="fixed")
    SubElement(joint, "parent", link=_TABLE)
    SubElement(joint, "child", link=root)
    set_origin(joint, frame)


def in_boxes(robot: Element, boxes: dict[str, list[Box]]) -> Element:
    """A copy with boxes for shapes, and no looks: the world is rebuilt for every push, and meshes load slowly.

    `boxes` holds them for each link's name.
    """
    robot = copy.deepcopy(robot)
    robot[:] = [part for part in robot if part.tag != "material"]
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
        for frame, size in boxes.get(link.attrib["name"], []):
            collision = SubElement(link, "collision")
            if np.array_equal(frame[:3, :3], np.eye(3)):
                SubElement(collision, "origin", xyz=as_text(frame[:3, 3]))
            else:
                set_origin(collision, frame)
            SubElement(SubElement(collision, "geometry"), "box", size=as_text(size))
    return robot


def with_true_shape(urdf: str, original: str, link: str) -> str:
    """The text of a URDF in boxes, in which one link has the collision shapes of the `original` text again."""
    robot = ElementTree.fromstring(urdf)
    boxed, true = (
        next(each for each in tree.iterfind("link") if each.get("name") == link)
        for tree in (robot, ElementTree.fromstring(original))
    )
    boxed[:] = [*boxed.findall("inertial"), *true.findall("collision")]
    return ElementTree.tostring(robot, encoding="unicode")


def with_link(urdf: str, parent: str, frame: np.ndarray, content: str) -> str:
    """The text of the URDF, with the link HELD fixed to it.

    Args:
        urdf: The text without it.
        parent: The name of the link that carries it.
        frame: (4, 4), its own frame in that link's.
        content: Its <inertial> and its shapes.
    """
    robot = ElementTree.fromstring(urdf)
    robot.append(ElementTree.fromstring(f'<link name="{HELD}">{content}</link>'))
    mount = SubElement(robot, "joint", name=HELD, type="fixed")
    SubElement(mount, "parent", link=parent)
    SubElement(mount, "child", link=HELD)
    set_origin(mount, frame)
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
    inertia = inertia_of(link)
    smallest, middle, largest = np.linalg.eigvalsh(inertia)
    inertia += np.eye(3) * max(0, _LEAST_INERTIA - smallest, 1.01 * (largest - middle - smallest))
    set_inertial(link, mass, inertia)

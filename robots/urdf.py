"""Reading a URDF, and rewriting it with a finger and with shapes that are quick to load."""

import copy
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import trimesh

from ..core.errors import AffordlabError
from ..core.finger import BALL_RADIUS, ROD_LENGTH, ROD_RADIUS

FINGER_LINK = "affordlab_finger"

# The link's own frame is the tip, with z pointing down the rod, away from the arm.
_FINGER = f"""
<link name="{FINGER_LINK}">
  <inertial>
    <origin xyz="0 0 {-ROD_LENGTH / 2}"/> <mass value="0.05"/>
    <inertia ixx="1e-4" iyy="1e-4" izz="1e-6" ixy="0" ixz="0" iyz="0"/>
  </inertial>
  <collision><geometry><sphere radius="{BALL_RADIUS}"/></geometry></collision>
  <collision>
    <origin xyz="0 0 {-ROD_LENGTH / 2}"/>
    <geometry><capsule radius="{ROD_RADIUS}" length="{ROD_LENGTH}"/></geometry>
  </collision>
</link>"""


def chain_of(robot: Element) -> tuple[list[str], list[Element]]:
    """The names of the links, and the joints between them, from the root to the end of an unbranched arm."""
    joints = robot.findall("joint")
    joint_from = {_attribute(joint, "parent", "link"): joint for joint in joints}
    roots = set(joint_from) - {_attribute(joint, "child", "link") for joint in joints}
    if len(roots) != 1 or len(joint_from) != len(joints):
        raise AffordlabError(f"The arm '{robot.get('name')}' must be one chain of links, with no branches.")
    links = [roots.pop()]
    while links[-1] in joint_from:
        links.append(_attribute(joint_from[links[-1]], "child", "link"))
    return links, [joint_from[link] for link in links[:-1]]


def joint_limit(joint: Element, kind: str) -> float:
    return float(_attribute(joint, "limit", kind))


def link_vertices(robot: Element, link: str, folder: Path) -> np.ndarray:
    """The vertices (K, 3) of a link's collision meshes, in its frame, after the frame's own origin."""
    collisions = robot.findall(f"link[@name='{link}']/collision")
    meshes = [_mesh_vertices(c, folder) for c in collisions if c.find("geometry/mesh") is not None]
    return np.concatenate([np.zeros((1, 3)), *meshes])


def simulation_urdf(robot: Element, folder: Path, tip_xyz: np.ndarray, tip_rpy: np.ndarray) -> str:
    """The arm with its finger, no visuals, and boxes for meshes: the world is rebuilt for every push."""
    robot = copy.deepcopy(robot)
    last_link = chain_of(robot)[0][-1]
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
        for collision in link.findall("collision"):
            if collision.find("geometry/mesh") is not None:
                vertices = _mesh_vertices(collision, folder)
                low, high = vertices.min(axis=0), vertices.max(axis=0)
                collision.clear()
                SubElement(collision, "origin", xyz=_text((low + high) / 2))
                SubElement(SubElement(collision, "geometry"), "box", size=_text(high - low))
    robot.append(ElementTree.fromstring(_FINGER))
    mount = SubElement(robot, "joint", name=f"{FINGER_LINK}_mount", type="fixed")
    SubElement(mount, "parent", link=last_link)
    SubElement(mount, "child", link=FINGER_LINK)
    SubElement(mount, "origin", xyz=_text(tip_xyz), rpy=_text(tip_rpy))
    return ElementTree.tostring(robot, encoding="unicode")


def _mesh_vertices(collision: Element, folder: Path) -> np.ndarray:
    mesh = trimesh.load_mesh(folder / _attribute(collision, "geometry/mesh", "filename"), process=False)
    scaled = mesh.vertices * _numbers(collision, "geometry/mesh", "scale", "1 1 1")
    rotation = trimesh.transformations.euler_matrix(*_numbers(collision, "origin", "rpy", "0 0 0"))[:3, :3]
    return scaled @ rotation.T + _numbers(collision, "origin", "xyz", "0 0 0")


def _attribute(element: Element, child: str, name: str, default: str | None = None) -> str:
    found = element.find(child)
    value = default if found is None else found.get(name, default)
    if value is None:
        raise AffordlabError(f"The URDF's <{element.tag} name='{element.get('name')}'> lacks <{child} {name}>.")
    return value


def _numbers(element: Element, child: str, name: str, default: str) -> np.ndarray:
    return np.array(_attribute(element, child, name, default).split(), dtype=float)


def _text(numbers: np.ndarray) -> str:
    return " ".join(repr(float(number)) for number in numbers)

"""Reading a URDF as its maker ships it, and finding the arm in it."""

import math
import re
from itertools import dropwhile
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder
from xml.parsers import expat

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.errors import AffordlabError

MOST_BYTES = 10_000_000
MOST_LINKS = 1000
FEWEST_JOINTS = 5
MOST_JOINTS = 7
_TURNING = ("revolute", "continuous")
_INERTIA_NAMES = [["ixx", "ixy", "ixz"], ["ixy", "iyy", "iyz"], ["ixz", "iyz", "izz"]]


def read_urdf(path: Path) -> Element:
    """The file's <robot>, with only its links, joints and materials. One that is no plain URDF is refused."""
    whole = _parse(path)
    robot = Element(whole.tag, name="arm")
    # Transmissions and simulators' plug-ins are of no use here, and name joints of their own.
    robot.extend(part for part in whole if part.tag in ("link", "joint", "material"))
    has_macros = any(part.tag.startswith("xacro:") for part in whole.iter())
    if has_macros or any(map(_has_substitutions, robot.iter())):
        raise AffordlabError(f"It is an unexpanded xacro. Expand it first: xacro {path.name} > arm.urdf")
    if robot.tag != "robot" or not 0 < len(robot.findall("link")) <= MOST_LINKS:
        raise AffordlabError(f"It must hold a <robot> of 1 to {MOST_LINKS:,} links.")
    for kind in ("link", "joint"):
        names = [part.get("name") for part in robot.findall(kind)]
        for place, name in enumerate(names):
            if not name or name in names[:place]:
                fault = f"two are called {name}" if name else f"number {place + 1} has none"
                raise AffordlabError(f"Each of its {kind}s needs a name of its own, but {fault}.")
    # Drop what belongs to other namespaces, and give every material a name.
    for place, part in enumerate(list(robot.iter())):
        part[:] = [child for child in part if ":" not in child.tag]
        part.attrib = {name: value for name, value in part.attrib.items() if ":" not in name and name != "xmlns"}
        if part.tag == "material":
            part.set("name", part.get("name") or f"material {place}")
    return robot


def _parse(path: Path) -> Element:
    """Without namespaces, which URDFs use freely and often do not declare."""
    if path.stat().st_size > MOST_BYTES:
        raise AffordlabError(f"It is over {MOST_BYTES:,} bytes, too large for an arm's URDF.")
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    try:
        parser.Parse(path.read_bytes().lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise AffordlabError(f"It is not XML in UTF-8 ({error}).") from error
    return builder.close()


def _has_substitutions(element: Element) -> bool:
    """Whether an attribute holds xacro's ${...} or $(...)."""
    return any(re.search(r"\$[{(]", value) for value in element.attrib.values())


def paths_to_links(robot: Element) -> dict[str, list[Element]]:
    """For each link, the root first, the joints that lead to it."""
    links = [link.get("name", "") for link in robot.findall("link")]
    joints = robot.findall("joint")
    parents = [attribute(joint, "parent", "link") for joint in joints]
    children = [attribute(joint, "child", "link") for joint in joints]
    unknown = {*parents, *children} - set(links)
    if unknown:
        raise AffordlabError(f"Its joints name links that it lacks: {', '.join(sorted(unknown))}.")
    roots = [link for link in links if link not in children]
    reached = roots[:1]
    paths: dict[str, list[Element]] = {root: [] for root in reached}
    for link in reached:  # which grows, breadth first
        for joint, parent, child in zip(joints, parents, children, strict=True):
            if parent == link and child not in paths:
                paths[child] = [*paths[link], joint]
                reached.append(child)
    if not len(links) == len(paths) == len(joints) + 1:
        strays = [link for link in links if link not in paths or children.count(link) > 1]
        raise AffordlabError(
            f"Its links must form one tree. Without a parent: {', '.join(roots) or 'none'}. "
            f"With two, or not joined to the root: {', '.join(strays)}."
        )
    return paths


def furthest_link(paths: dict[str, list[Element]]) -> str:
    """The link that the most turning joints lead to; of several, the first."""
    return max(paths, key=lambda link: sum(joint.get("type") in _TURNING for joint in paths[link]))


def arm_joints(paths: dict[str, list[Element]], tip: str) -> list[Element]:
    """The joints that move the link `tip`. A rail, a lift or a mobile base under the arm is not among them."""
    if tip not in paths:
        problem = f"It has no link '{tip}'" if tip else "Name the link at the end of the arm, before any jaw"
        raise AffordlabError(f"{problem}. Give --tip one of: {', '.join(paths)}.")
    from_first_turning = dropwhile(lambda joint: joint.get("type") not in _TURNING, paths[tip])
    moving = [joint for joint in from_first_turning if joint.get("type") != "fixed"]
    for joint in moving:
        mimics = joint.find("mimic") is not None
        if mimics or joint.get("type") not in _TURNING:
            fault = "mimics another" if mimics else f"is {joint.get('type')}"
            raise AffordlabError(
                f"The joint {joint.get('name')}, on the way to {tip}, {fault}, but an arm's joints must turn, each "
                "by its own motor. If it is a gripper's, give a --tip before it."
            )
    if not FEWEST_JOINTS <= len(moving) <= MOST_JOINTS:
        names = ", ".join(joint.attrib["name"] for joint in moving)
        raise AffordlabError(
            f"{len(moving)} turning joints lead to {tip} ({names or 'none'}): too "
            f"{'few' if len(moving) < FEWEST_JOINTS else 'many'}, since an arm needs {FEWEST_JOINTS} to {MOST_JOINTS}. "
            f"Its links, for --tip, are: {', '.join(paths)}."
        )
    return moving


def origin_of(element: Element) -> np.ndarray:
    """The frame (4, 4) that an element's <origin> states."""
    frame = np.eye(4)
    frame[:3, :3] = Rotation.from_euler("xyz", numbers(element, "origin", "rpy", "0 0 0")).as_matrix()
    frame[:3, 3] = numbers(element, "origin", "xyz", "0 0 0")
    return frame


def set_origin(element: Element, frame: np.ndarray) -> None:
    """Replace an element's <origin> with the frame (4, 4)."""
    element[:] = [part for part in element if part.tag != "origin"]
    rpy = Rotation.from_matrix(frame[:3, :3]).as_euler("xyz", suppress_warnings=True)
    SubElement(element, "origin", xyz=as_text(frame[:3, 3]), rpy=as_text(rpy))


def inertia_of(link: Element) -> np.ndarray:
    """The inertia (3, 3) that a link states, in kg m², in the frame of its <inertial>. Absent entries are 0."""
    return np.array([[number(link, "inertial/inertia", name, "0") for name in row] for row in _INERTIA_NAMES])


def set_inertial(link: Element, mass: float, inertia: np.ndarray) -> Element:
    """Give a link a mass in kg and an inertia (3, 3) in kg m², at the origin that it had. Returns its <inertial>."""
    inertial = Element("inertial")
    inertial.extend(link.findall("inertial/origin"))
    SubElement(inertial, "mass", value=repr(mass))
    entries = zip(np.ravel(_INERTIA_NAMES).tolist(), map(str, inertia.ravel()), strict=True)
    SubElement(inertial, "inertia", dict(entries))
    link[:] = [inertial, *(part for part in link if part.tag != "inertial")]
    return inertial


def attribute(element: Element, child: str, name: str, default: str | None = None) -> str:
    """The attribute `name` of the element's `child`. Without a default, its absence is refused."""
    found = element.find(child)
    value = default if found is None else found.get(name, default)
    if value is None:
        raise AffordlabError(f"Its {_quoted(element)} lacks <{child} {name}>.")
    return value


def numbers(element: Element, child: str, name: str, default: str | None = None, count: int = 3) -> np.ndarray:
    """As `attribute`, for one that must hold `count` finite numbers."""
    text = attribute(element, child, name, default)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        raise AffordlabError(f"Its {_quoted(element)} has <{child} {name}='{text[:60]}'>, not {count} number(s).")
    return np.array(values)


def number(element: Element, child: str, name: str, default: str | None = None) -> float:
    """As `attribute`, for one that must hold one finite number."""
    return float(numbers(element, child, name, default, 1)[0])


def as_text(values: np.ndarray) -> str:
    """Numbers as an attribute, with every digit."""
    return " ".join(repr(float(value)) for value in values)


def _quoted(element: Element) -> str:
    return f"<{element.tag} name='{element.get('name')}'>" if element.get("name") else f"<{element.tag}>"

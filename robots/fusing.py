"""Fusing the links that fixed joints hold together, since a body of PyBullet's has room for few links."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from .urdf import attribute, inertia_of, number, origin_of, paths_to_links, set_inertial, set_origin

MOST_UNFUSED_LINKS = 127  # PyBullet's 128, less the finger


def fuse_fixed_links(robot: Element) -> None:
    """Leave only the root and the links of moving joints. Each takes over the shapes and masses fixed to it."""
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    # For each link, the link that it becomes part of, and its frame (4, 4) in that one's.
    placements: dict[str, tuple[str, np.ndarray]] = {}
    for name, path in paths_to_links(robot).items():
        placements[name] = (name, np.eye(4))
        if not path:
            continue
        joint = path[-1]
        body, parent_frame = placements[attribute(joint, "parent", "link")]
        frame = parent_frame @ origin_of(joint)
        if joint.get("type") == "fixed":
            placements[name] = (body, frame)
            _move_shapes(links[name], links[body], frame)
            robot.remove(links[name])
            robot.remove(joint)
        else:
            joint[:] = [part for part in joint if part.tag != "parent"]
            SubElement(joint, "parent", link=body)
            set_origin(joint, frame)
    for body in robot.findall("link"):
        parts = [(links[name], frame) for name, (owner, frame) in placements.items() if links[owner] is body]
        _sum_inertias(body, parts)


def _move_shapes(link: Element, body: Element, frame: np.ndarray) -> None:
    for shape in [*link.findall("visual"), *link.findall("collision")]:
        set_origin(shape, frame @ origin_of(shape))
        body.append(shape)


def _sum_inertias(body: Element, parts: list[tuple[Element, np.ndarray]]) -> None:
    """The parallel axis theorem: I = Σ R Iᵢ Rᵀ + mᵢ (|d|² 1 − d dᵀ), with d from the common centre of mass to part i's.

    Args:
        body: The link whose <inertial> is replaced.
        parts: Links, `body` among them, each with its frame (4, 4) in that of `body`.
    """
    masses = []
    centres = []
    inertia = np.zeros((3, 3))
    for link, link_frame in parts:
        inertial = link.find("inertial")
        if inertial is None:
            continue
        frame = link_frame @ origin_of(inertial)
        masses.append(max(number(inertial, "mass", "value", "0"), 0))
        centres.append(frame[:3, 3])
        inertia += frame[:3, :3] @ inertia_of(link) @ frame[:3, :3].T
    if sum(masses) == 0:
        return
    centre_of_mass = np.average(centres, axis=0, weights=masses)
    for mass, centre in zip(masses, centres, strict=True):
        offset = centre - centre_of_mass
        inertia += mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    inertial_frame = np.eye(4)
    inertial_frame[:3, 3] = centre_of_mass
    set_origin(set_inertial(body, sum(masses), inertia), inertial_frame)

"""From a URDF file to an arm."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import pybullet_data

from ..core.errors import AffordlabError
from ..core.pushing.config import BUNDLED_ARMS
from .arm import Arm, Boxes, reach_of
from .bounding import Box, box_around, fixed_boxes, swivelling_boxes
from .hand import end_of_hand
from .rewriting import for_pybullet, in_boxes, lower_root, mend_joints
from .solids import CORNERS, locate_meshes, points_of, remove_safety_margins, solid_shapes, transformed
from .urdf import arm_joints, attribute, furthest_link, number, numbers, origin_of, paths_to_links, read_urdf

_LONGEST_LINK = 5.0  # metres
_VERTICAL = 1 - 1e-6  # the least z of a vertical axis; it allows for a URDF's rounding of π


class _Mount(NamedTuple):
    """Where a link is fixed."""

    body: int  # 0 for the base, or else the number from 1 of the last joint that moves it
    frame: np.ndarray  # (4, 4), in that body's


def bundled_arm(name: str) -> Path:
    """The URDF of one of BUNDLED_ARMS."""
    return Path(pybullet_data.getDataPath(), BUNDLED_ARMS[name])


def load_arm(path: Path, tip: str | None = None) -> Arm:
    """The arm that moves the link `tip`, or else all its turning joints, over a table at its root link's z = 0."""
    return read_arm(path, tip).over_table(0)


def read_arm(path: Path, tip: str | None = None) -> "ArmFile":
    """The arm that moves the link `tip`, or else all its turning joints. Any other joint is fixed at 0."""
    with _blaming(path):
        robot = read_urdf(path)
        paths = paths_to_links(robot)
        tip = furthest_link(paths) if tip is None else tip
        moving = arm_joints(paths, tip)
        mounts = {link: _mount(joints, moving) for link, joints in paths.items()}
        links = {link.attrib["name"]: link for link in robot.findall("link")}
        remove_safety_margins(robot)
        for body in range(len(moving) + 1):
            locate_meshes([link for name, link in links.items() if mounts[name].body == body], path.parent)
        mend_joints(robot, moving)
        origins = np.array([mounts[attribute(joint, "parent", "link")].frame @ origin_of(joint) for joint in moving])
        _require_metres(moving, origins)
        axes = np.array([_axis(joint) for joint in moving])
        solids = {}
        for name, link in links.items():
            with _blaming(f"in its link {name}"):
                solids[name] = [points_of(shape) for shape in solid_shapes(link)]
        return ArmFile(path, robot, moving, tip, mounts, origins, axes, solids)


@dataclass(frozen=True, eq=False)
class ArmFile:
    """A URDF that is read and mended, before the table's height is known. Its world is its root link."""

    path: Path
    robot: Element
    moving: list[Element]  # the arm's joints
    tip: str
    mounts: dict[str, _Mount]  # for each link
    origins: np.ndarray  # (joints, 4, 4), as an Arm's
    axes: np.ndarray  # (joints, 3), as an Arm's
    solids: dict[str, list[np.ndarray]]  # for each link, points (K, 3) around each of its solid shapes

    @property
    def foot_height(self) -> float:
        """The z of the underside of the link that carries the first joint, in metres."""
        points = np.concatenate(self.solids[self._foot] or [np.zeros((1, 3))])
        return float(transformed(points, self.mounts[self._foot].frame)[:, 2].min())

    def over_table(self, height: float) -> Arm:
        """The arm in a world whose z = 0, the table's top, lies `height` metres above the root link."""
        lowered = np.eye(4)
        lowered[2, 3] = -height
        origins = self.origins.copy()
        origins[0] = lowered @ origins[0]
        robot = copy.deepcopy(self.robot)
        with _blaming(self.path):
            boxes = {link.attrib["name"]: self._bound(link, lowered) for link in robot.findall("link")}
            if height:
                lower_root(robot, next(iter(self.mounts)), lowered)
            drawn_urdf = for_pybullet(robot)
            simulation_urdf = for_pybullet(in_boxes(robot, boxes))
        return Arm(
            drawn_urdf=drawn_urdf,
            simulation_urdf=simulation_urdf,
            joint_names=tuple(joint.attrib["name"] for joint in self.moving),
            last_link=self._last_link,
            lower=self._limits("lower"),
            upper=self._limits("upper"),
            max_speed=self._limits("velocity"),
            max_torque=self._limits("effort"),
            origins=origins,
            axes=self.axes,
            base_x=self.mounts[self._foot].frame[:3, 0].copy(),
            boxes=self._in_bodies(boxes, lowered),
            box_links=tuple(name for name in boxes for _ in boxes[name]),
            tip_in_last_joint=self._end_of_hand(),
        )

    @property
    def _foot(self) -> str:
        return attribute(self.moving[0], "parent", "link")

    @property
    def _last_link(self) -> str:
        return attribute(self.moving[-1], "child", "link")

    @cached_property
    def _swivelling_frames(self) -> list[np.ndarray]:
        """The frames (4, 4), at angles of 0, of the base and of each body that only vertical joints turn."""
        frames = [np.eye(4)]
        for origin, axis in zip(self.origins, self.axes, strict=True):
            frame = frames[-1] @ origin
            if abs(frame[2, :3] @ axis) < _VERTICAL:
                break
            frames.append(frame)
        return frames

    def _bound(self, link: Element, lowered: np.ndarray) -> list[Box]:
        """The boxes of a link. Its shapes under the table are removed from it, since ours stands in their place."""
        name = link.attrib["name"]
        body, frame = self.mounts[name]
        if body >= len(self._swivelling_frames):
            return [box_around(points) for points in self.solids[name]]
        in_world = lowered @ self._swivelling_frames[body] @ frame
        if body > 0:
            return [box for points in self.solids[name] for box in swivelling_boxes(points, in_world)]
        boxes = []
        for shape, points in zip(solid_shapes(link), self.solids[name], strict=True):
            above = fixed_boxes(shape, points, in_world, reach_of(self.origins))
            if not above:
                link.remove(shape)
            boxes += above
        if not boxes:
            link[:] = link.findall("inertial")
        return boxes

    def _in_bodies(self, boxes: dict[str, list[Box]], lowered: np.ndarray) -> Boxes:
        """Each link's boxes, in the frames of the joints that move them."""
        bodies = []
        frames = []
        sizes = []
        for name in boxes:
            body, frame = self.mounts[name]
            for box in boxes[name]:
                bodies.append(body)
                frames.append(frame @ box.frame if body else lowered @ frame @ box.frame)
                sizes.append(box.size)
        return Boxes(np.array(bodies, dtype=int), np.reshape(frames, (-1, 4, 4)), np.reshape(sizes, (-1, 3)) / 2)

    def _end_of_hand(self) -> np.ndarray:
        last = len(self.moving)
        hand = [name for name, mount in self.mounts.items() if mount.body == last]
        wrist = [name for name, mount in self.mounts.items() if mount.body == last - 1]
        has_flange = self.solids[self._last_link] or self.solids[self.tip]
        return end_of_hand(
            self.axes[-2:],
            self.origins[-1],
            tip=self.mounts[self.tip].frame[:3, 3],
            flange=self._corners([self._last_link, self.tip] if has_flange else hand),
            hand=self._corners(hand),
            wrist=self._corners(wrist),
        )

    def _corners(self, links: list[str]) -> np.ndarray:
        """The origin of their body and the corners (K, 3) of the links' boxes. If they have none, their origins."""
        corners = []
        for name in links:
            for points in self.solids[name]:
                in_link = points.min(axis=0) + np.ptp(points, axis=0) * (CORNERS + 0.5)
                corners.append(transformed(in_link, self.mounts[name].frame))
        return np.vstack([np.zeros(3), *(corners or [self.mounts[name].frame[:3, 3] for name in links])])

    def _limits(self, kind: str) -> np.ndarray:
        return np.array([number(joint, "limit", kind) for joint in self.moving])


@contextmanager
def _blaming(where: Path | str) -> Iterator[None]:
    """Put `where` before the message of a refusal."""
    try:
        yield
    except AffordlabError as error:
        raise AffordlabError(f"{where}: {error}") from error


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


def _require_metres(moving: list[Element], origins: np.ndarray) -> None:
    for joint, origin in zip(moving[1:], origins[1:], strict=True):
        length = np.linalg.norm(origin[:3, 3])
        if length > _LONGEST_LINK:
            raise AffordlabError(
                f"Its joint {joint.get('name')} is {length:g} m from the one before. A URDF's lengths are in metres."
            )


def _axis(joint: Element) -> np.ndarray:
    """As a unit vector (3,)."""
    axis = numbers(joint, "axis", "xyz")
    if not axis.any():
        raise AffordlabError(f"Its joint {joint.get('name')} has the axis 0 0 0. Give it the one that it turns about.")
    return axis / np.linalg.norm(axis)

"""The table, an object, the finger and the arm, set in place to be photographed. Nothing is simulated."""

from typing import Self

import numpy as np

from ...core.camera import Camera
from ...core.objects.finger import ROD_LENGTH, Finger
from ...core.objects.shape import AT_ORIGIN, Shape
from ...core.pictures import PARTS, Picture
from ...core.pose import make_pose
from ...robots.arm import Arm
from ..bodies import OBJECT_COLOUR, add_likeness, add_table
from ..studio import Studio

_FINGER_COLOUR = "0.3 0.3 0.33"
_DECIMALS = 5  # of metres, radians and quaternions. A finer tremble shows in no picture, and is worth no new one.


class Stage:
    """One camera's view. The arm's meshes are loaded once, and a picture is taken only if something has moved."""

    def __init__(self, camera: Camera, arm: Arm | None, scale: float, table_height: float | None = 0.0) -> None:
        """
        Args:
            camera: It never moves.
            arm: With its tip at the finger's, or None to show no arm.
            scale: Of the scene, with which the finger's rod shrinks.
            table_height: Of its top, in metres, or None to show no table.
        """
        self._camera = camera
        self._arm = arm
        self._rod_length = scale * ROD_LENGTH
        # The table fills most pixels and casts no shadow, so it is drawn once and put behind each picture.
        self._table = None if table_height is None else _picture_of_table(camera, table_height)
        self._studio = Studio()
        self._bodies: dict[str, int] = {}  # these three by the name of the part
        self._shapes: dict[str, Shape] = {}
        self._positions: dict[str, list[float]] = {}
        self._picture: Picture | None = None
        if arm is not None:
            self._bodies["arm"] = self._studio.load_quietly(arm.drawn_urdf)
            self._joints = self._studio.indices(self._bodies["arm"], arm.joint_names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._studio.close()

    @property
    def has_arm(self) -> bool:
        return self._arm is not None

    def set_object(self, shape: Shape, pose: np.ndarray) -> None:
        """Show this object at `pose` (7,), in place of any other."""
        self._set("object", shape, pose)

    def set_finger(self, tip: np.ndarray, radius: float) -> None:
        """Show the finger upright and alone, with a ball of this radius about `tip` (3,), in metres."""
        self._set("finger", Finger(radius, self._rod_length), np.append(tip, AT_ORIGIN[3:]))

    def set_arm(self, angles: np.ndarray, finger_radius: float) -> None:
        """Put the arm's joints at `angles` (joints,), in radians, and the finger at its end."""
        assert self._arm is not None
        if self._moves_to("arm", angles):
            self._studio.set_joint_states(self._bodies["arm"], self._joints, self._positions["arm"])
        tip = self._arm.frames(np.array(self._positions["arm"]))[-1]
        # The tip's z points out of the arm, and the finger's up its rod.
        self._set("finger", Finger(finger_radius, self._rod_length), make_pose(tip[:3, 3], tip[:3, :3] * [1, -1, -1]))

    def picture(self) -> Picture:
        """What the camera sees. While nothing moves it is the same Picture, so its arrays must not be changed."""
        if self._picture is None:
            picture = _picture_of(self._studio, self._camera, self._bodies)
            self._picture = picture if self._table is None else picture.with_nearer_parts_of(self._table)
        return self._picture

    def _set(self, part: str, shape: Shape, pose: np.ndarray) -> None:
        if self._shapes.get(part) != shape:
            if part in self._bodies:
                self._studio.remove(self._bodies[part])
                del self._positions[part]
            colour = OBJECT_COLOUR if part == "object" else _FINGER_COLOUR
            self._bodies[part] = add_likeness(self._studio, shape, colour)
            self._shapes[part] = shape
            self._studio.delete_files()
        if self._moves_to(part, pose):
            self._studio.set_pose(self._bodies[part], self._positions[part])

    def _moves_to(self, part: str, position: np.ndarray) -> bool:
        """Note a pose or joint angles, and say whether they are new."""
        rounded = position.round(_DECIMALS).tolist()
        if self._positions.get(part) == rounded:
            return False
        self._positions[part] = rounded
        self._picture = None
        return True


def _picture_of_table(camera: Camera, height: float) -> Picture:
    with Studio() as studio:
        table = add_table(studio)
        studio.set_pose(table, [*camera.target[:2], height, *AT_ORIGIN[3:]])
        return _picture_of(studio, camera, {"table": table})


def _picture_of(studio: Studio, camera: Camera, bodies: dict[str, int]) -> Picture:
    """`bodies` are the studio's, by the name of their part."""
    colour, depth, seen = studio.render_layers(camera)
    labels = np.zeros(seen.shape, np.uint8)
    for part, body in bodies.items():
        labels[seen == body] = PARTS.index(part)
    return Picture(colour, depth, labels)

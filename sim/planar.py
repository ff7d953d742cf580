"""A world in the plane, in its own units, as a Robot."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import shapely

from ..core.arguments import checked
from ..core.command import Command, planned_path
from ..core.errors import AffordlabError, UnreachableError, require_range
from ..core.goals import pose_on_table
from ..core.objects.finger import BALL_RADIUS
from ..core.objects.shape import AT_ORIGIN, Shape
from ..core.objects.solids import Prism
from ..core.pose import place
from ..core.pushing.actions import LOWEST_TIP
from ..core.pushing.config import FINGER_RADII, SceneConfig
from ..core.pushing.routes import route_round
from ..core.resampling import poses_at
from ..core.robot import Recording

_MARGIN = 0.006  # metres, by which the finger clears the object on its way
_RECORDED_ROWS = 200
_LINE_SPACING = 0.0005  # metres, at which a push's line is searched for the object


class PlanarRobot(ABC):
    """A round finger that pushes one flat object, and cannot be lifted. Write `observe` and `move`, and any `reset`.

    Those two, and all that is given here, are in the world's own unit. The pushes must be slow enough that the object
    stops when the finger does, since their speeds and durations are not kept to.
    """

    @checked
    def __init__(
        self,
        outline: Sequence[tuple[float, float]],
        finger_radius: float,
        unit: float = 1.0,
        bounds: tuple[float, float, float, float] = (-math.inf, -math.inf, math.inf, math.inf),
        stride: float | None = None,
    ) -> None:
        """
        Args:
            outline: The object's corners, in its own frame.
            finger_radius: Of the finger.
            unit: In metres. If the world has no true size, choose it so that the object is about 0.1 m across.
            bounds: The least x and y of the finger's centre, and then the most.
            stride: The longest move within a push, after which the object is observed. By default, 4 mm.
        """
        require_range("The finger's radius times the unit, in metres,", finger_radius * unit, *FINGER_RADII)
        if stride is not None and not 0 < stride < math.inf:
            raise AffordlabError(f"The stride is {stride}, but must be a length above 0.")
        if len(outline) < 3 or not shapely.Polygon(outline).is_valid:
            raise AffordlabError("The outline needs 3 corners or more, in order, so that it does not cross itself.")
        self.unit = unit
        self.stride = 0.004 / unit if stride is None else stride
        self.scene = SceneConfig(finger_radius=(finger_radius * unit,))
        self._radius = finger_radius * unit
        self._outline = unit * np.array(outline)
        self._bounds = unit * np.reshape(bounds, (2, 2))
        # As high as the lowest push, so that every push has that one height.
        self.shape = Prism.of(self._outline, LOWEST_TIP + self._radius - BALL_RADIUS)

    @abstractmethod
    def observe(self) -> Sequence[float] | np.ndarray:
        """The finger's x and y, and then the object's x, y and yaw in radians."""

    @abstractmethod
    def move(self, x: float, y: float) -> None:
        """Move the finger's centre there in a straight line, and stop."""

    def pose_of(self, x: float, y: float, yaw: float) -> np.ndarray:
        """As affordlab's pose (7,), in metres."""
        return pose_on_table(AT_ORIGIN, self.unit * x, self.unit * y, yaw)

    def look(self) -> tuple[Shape, np.ndarray]:
        return self.shape, self._state()[1]

    def execute(self, command: Command) -> Recording:
        """The finger goes round the object, joins the command's line just before it touches, and follows that."""
        finger, pose = self._state()
        outline = shapely.Polygon(place(pose, np.pad(self._outline, ((0, 0), (0, 1))))[:, :2])
        direction = np.array([math.cos(command.angle), math.sin(command.angle)])

        def on_line(travel: np.ndarray) -> np.ndarray:
            return np.array(command[:2]) + travel[:, None] * direction

        searched = np.arange(0, command.length, _LINE_SPACING)
        is_near = shapely.distance(shapely.points(on_line(searched)), outline) < self._radius + _MARGIN
        joined = searched[max(is_near.argmax() - 1, 0)] if is_near.any() else command.length
        strides = math.ceil((command.length - joined) / (self.stride * self.unit))
        travels = np.linspace(joined, command.length, strides + 1)
        tips = on_line(travels)
        if (tips != tips.clip(*self._bounds)).any():
            raise UnreachableError("That push would take the finger out of its bounds.")
        if outline.distance(shapely.Point(tips[0])) < self._radius:
            raise UnreachableError("That push starts inside the object.")
        for corner in route_round(outline, finger, tips[0], self._radius, _MARGIN, self._bounds):
            self.move(*corner / self.unit)

        poses = [self._state()[1]]
        for tip in tips[1:]:
            self.move(*tip / self.unit)
            poses.append(self._state()[1])
        # Each observation gets the time at which the command would have had the finger there.
        time = np.linspace(0, command.duration, _RECORDED_ROWS)
        travel = (planned_path(np.array(command), time)[:, :2] - command[:2]) @ direction
        return Recording(time, poses_at(travel, travels, np.array(poses)))

    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        """The finger (2,) and the object's pose (7,), in metres."""
        observed = np.asarray(self.observe(), dtype=float)
        if observed.shape != (5,):
            raise AffordlabError(
                "observe() must return five numbers: the finger's x and y, and the object's x, y, yaw."
            )
        return self.unit * observed[:2], self.pose_of(*observed[2:])

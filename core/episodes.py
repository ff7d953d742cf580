"""Recorded pushes and predicted ones, as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar

import numpy as np

from .command import FRAME_TIMES, Command, planned_path
from .errors import AffordlabError, NoSuchEpisodeError, require_range
from .objects.batches import Shapes
from .objects.finger import BALL_RADIUS
from .objects.shape import Shape
from .origin import Origin
from .schema import ANGLE, LENGTH, MASS, TIME, declared_columns, stored

Kind = TypeVar("Kind", bound="Episodes")

OBJECT_COLUMNS = [f"object_{name}" for name in ("x", "y", "z", "qx", "qy", "qz", "qw")]
TIP_COLUMNS = ["tip_x", "tip_y", "tip_z"]
CENTRE_COLUMNS = ["centre_x", "centre_y", "centre_z"]
COMMAND_COLUMNS = [f"command_{name}" for name in Command._fields]


@dataclass(frozen=True, eq=False)
class Episodes:
    """N episodes of F frames each, in SI units. What was not recorded is None.

    A dataset's columns are declared here, and only here. Storage, validation, fingerprints, the manifest's units and
    exports all follow a field's metadata. A force at each frame would be one more field:

        force: np.ndarray | None = field(default=None, metadata=stored(per_frame=True, units={"force": "N"}))
    """

    # (N,), the episodes' numbers
    ids: np.ndarray
    # (N,); a group's episodes stay in one fold
    group: np.ndarray = field(metadata=stored(per_frame=False, dtype=str))
    # (N, F), from 0
    time: np.ndarray = field(metadata=stored(per_frame=True, units=TIME))
    # (N, F, 7), of the object
    pose: np.ndarray = field(metadata=stored(per_frame=True, names=OBJECT_COLUMNS, units=LENGTH))
    # (N, F, 3)
    tip: np.ndarray | None = field(default=None, metadata=stored(per_frame=True, names=TIP_COLUMNS, units=LENGTH))
    # (N, F), unwrapped
    tip_yaw: np.ndarray | None = field(default=None, metadata=stored(per_frame=True, units=ANGLE))
    # (N, F, joints)
    joint_pos: np.ndarray | None = field(default=None, metadata=stored(per_frame=True, per_joint=True, units=ANGLE))
    # (N, F, joints)
    joint_vel: np.ndarray | None = field(
        default=None, metadata=stored(per_frame=True, per_joint=True, units=ANGLE | TIME)
    )
    # (N, 6), the fields of Command
    command: np.ndarray | None = field(
        default=None, metadata=stored(per_frame=False, names=COMMAND_COLUMNS, units=LENGTH | ANGLE | TIME)
    )
    # (N,), each one of OUTCOMES
    outcome: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, dtype=str))
    # (N,), whether the tip fell off its line
    jammed: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, dtype=bool))
    # Each episode's shape
    shapes: Shapes | None = None
    # The arm and its scene
    origin: Origin | None = None
    # (N,), a name for the individual object
    object: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, dtype=str, if_absent=""))
    # The true physics, which `opening` hides from models. Each is (N,), and NaN where it is unknown.
    mass: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, units=MASS, if_absent=np.nan))
    friction: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, if_absent=np.nan))
    finger_friction: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, if_absent=np.nan))
    # (N, 3), of the mass, in the object's frame
    centre: np.ndarray | None = field(
        default=None, metadata=stored(per_frame=False, names=CENTRE_COLUMNS, units=LENGTH, if_absent=np.nan)
    )
    # (N,), of the finger's ball
    finger_radius: np.ndarray | None = field(
        default=None, metadata=stored(per_frame=False, units=LENGTH, if_absent=BALL_RADIUS)
    )
    # (N, members, ...), what a model has drawn from earlier pushes of each one's object. It is never stored.
    evidence: np.ndarray | None = field(default=None, repr=False)

    @staticmethod
    def planned(
        commands: np.ndarray,
        start_pose: np.ndarray,
        shape: Shape,
        times: np.ndarray = FRAME_TIMES,
        finger_radius: float = BALL_RADIUS,
        name: str = "",
    ) -> "Episodes":
        """The openings of pushes that have not been carried out.

        Args:
            commands: (N, 6), the fields of Command.
            start_pose: The object's pose for each push (N, 7), or one for all (7,).
            shape: The object's.
            times: (F,) or (N, F), of the frames, in seconds.
            finger_radius: Of its ball, in metres.
            name: The object's.
        """
        ids = np.arange(len(commands))
        time = np.broadcast_to(times, (len(commands), times.shape[-1])).copy()
        pose = np.broadcast_to(start_pose[..., None, :], (*time.shape, 7))
        shapes = Shapes.of(shape, len(commands))
        radii = np.full(len(commands), finger_radius)
        names = np.full(len(commands), name)
        return Episodes(
            ids, ids.astype(str), time, pose, command=commands, shapes=shapes, object=names, finger_radius=radii
        ).opening()

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: int | slice | np.ndarray | list[int]) -> Self:
        """A number gives Episodes of that one, so every array keeps its axes."""
        if isinstance(which, tuple):
            raise NoSuchEpisodeError("Episodes have one axis. To choose frames, index an array such as .pose.")
        try:
            rows = np.arange(len(self))[which].ravel()
        except (IndexError, TypeError, ValueError) as error:
            raise NoSuchEpisodeError(f"These are {len(self):,} episodes: {error}.") from None
        which = which if isinstance(which, slice) else rows  # a slice shares the arrays
        shapes = None if self.shapes is None else self.shapes[which]
        return replace(self, shapes=shapes, **{name: array[which] for name, array in self._arrays().items()})

    @property
    def frames(self) -> int:
        return self.time.shape[1]

    @property
    def are_endpoints(self) -> bool:
        """Whether they hold only how each push began and ended."""
        return self.frames == 2

    @property
    def frame_interval(self) -> np.ndarray:
        """(N,), the seconds from one frame to the next."""
        return self.time[:, -1] / (self.frames - 1)

    @property
    def ball_radius(self) -> np.ndarray | float:
        """`finger_radius` or, where that was not recorded, the usual finger's."""
        return BALL_RADIUS if self.finger_radius is None else self.finger_radius

    def widened_like(self, others: Sequence["Episodes"]) -> Self:
        """With stand-ins for those settings of the scene that it lacks and any of the others has."""
        stand_ins = {}
        for column in COLUMNS:
            is_lacking = column.if_absent is not None and getattr(self, column.field) is None
            if is_lacking and any(getattr(other, column.field) is not None for other in others):
                size = (len(self), len(column.names)) if column.has_last_axis else len(self)
                stand_ins[column.field] = np.full(size, column.if_absent)
        return replace(self, **stand_ins) if stand_ins else self

    def chunks(self, size: int = 256) -> Iterator[Self]:
        """The episodes in order, `size` at a time."""
        require_range("The size of a chunk", size, 1)
        return (self[start : start + size] for start in range(0, len(self), size))

    @staticmethod
    def concatenate(parts: Sequence[Kind]) -> Kind:
        """The episodes of all parts in order, with their numbers and groups unchanged."""
        one_of_each_layout = list({tuple(part._arrays()): part for part in parts}.values())
        parts = [part.widened_like(one_of_each_layout) for part in parts]
        if not parts or any(part._layout() != parts[0]._layout() for part in parts):
            raise AffordlabError("Only one or more Episodes with the same fields and frames can be joined.")
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()}
        shapes = [part.shapes for part in parts if part.shapes is not None]
        origin = Origin.shared_by([part.origin for part in parts])
        return replace(parts[0], shapes=Shapes.concatenate(shapes) if shapes else None, origin=origin, **arrays)

    def pusher_path(self) -> np.ndarray:
        """The path (N, F, 3) that a predictor may know beforehand: as commanded or, failing that, as logged."""
        if self.command is not None:
            return planned_path(self.command, self.time)
        return self.tip if self.tip is not None else _first_frame_held(self.pose[..., :3])

    def pusher_travel(self) -> np.ndarray:
        """How far (N, F) the pusher has come along that path."""
        path = self.pusher_path()
        return np.linalg.norm(np.diff(path, axis=1, prepend=path[:, :1]), axis=-1).cumsum(axis=1)

    def measured(self) -> "Episodes":
        """As plain Episodes, without what a Prediction adds."""
        return Episodes(**{field.name: getattr(self, field.name) for field in fields(Episodes)})

    def opening(self) -> "Episodes":
        """All that a rollout is given: the first frame, held throughout, and the pusher's path.

        A column that is not named here is left out, so that a new one cannot leak to a model.
        """
        return Episodes(
            ids=self.ids,
            group=self.group,
            time=self.time,
            pose=_first_frame_held(self.pose),
            tip=self.pusher_path(),
            tip_yaw=self.tip_yaw,
            joint_pos=None if self.joint_pos is None else _first_frame_held(self.joint_pos),
            joint_vel=None if self.joint_vel is None else _first_frame_held(self.joint_vel),
            command=self.command,
            shapes=self.shapes,
            origin=self.origin,
            object=self.object,
            finger_radius=self.finger_radius,
            evidence=self.evidence,
        )

    def _layout(self) -> tuple[dict[str, tuple[int, ...]], bool]:
        """The shape of one episode in each array, and whether there are shapes."""
        return {name: array.shape[1:] for name, array in self._arrays().items()}, self.shapes is not None

    def _arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


COLUMNS = declared_columns(Episodes)


@dataclass(frozen=True, eq=False)
class Prediction(Episodes):
    """Episodes as a model predicts them, and how sure it is. What it cannot say is None."""

    radius: np.ndarray | None = None  # (N, F), in metres, which the error stays within nine times in ten
    probability: np.ndarray | None = None  # (N, 4), of each of OUTCOMES
    familiar: np.ndarray | None = None  # (N,); false where the shape or the push lies far outside its training
    samples: np.ndarray | None = None  # (N, S, F, 7), whole futures drawn at random, if any were asked for

    @classmethod
    def of(cls, episodes: Episodes, **certainty: Any) -> Self:
        """The poses of `episodes` as a prediction, with the fields above that are given."""
        return cls(**vars(replace(episodes, evidence=None)) | certainty)


def _first_frame_held(values: np.ndarray) -> np.ndarray:
    return np.repeat(values[:, :1], values.shape[1], axis=1)

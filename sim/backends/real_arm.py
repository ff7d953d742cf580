"""A user's robot as a backend. Each push is on disk before the next begins, and is never made again."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...core.command import Command, planned_path
from ...core.episodes import Episodes
from ...core.errors import AffordlabError, UnreachableError
from ...core.objects.batches import Shapes
from ...core.objects.descriptions import shape_from_json
from ...core.objects.finger import BALL_RADIUS
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from ...core.outcome import JAM_DISTANCE, predicted_outcomes
from ...core.pushing.state import SceneState
from ...core.resampling import poses_at, values_at
from ...core.robot import Recording, Robot
from ...datasets.columns import from_table, to_table
from ...datasets.folder import read_json, write_json
from ...datasets.shards import read_shard, write_shard
from ..planar import PlanarRobot
from ..pushing.scene import Scene
from .backend import Backend, Pushed, Request
from .simulator import Simulator

TRIES = 5
_LONGEST_HOLE = 0.35  # seconds without a measurement
_LONGEST_RECORDING = 120  # seconds
_QUATERNION_TOLERANCE = 0.1  # of its length, from 1
_WIDTHS = {"pose": 7, "tip": 3}

Result = TypeVar("Result")


def backend_for(scene: Scene, robot: Robot | None, folder: Path) -> Backend:
    """The simulator or, if there is a robot, a backend that keeps its pushes in the run's `folder`."""
    return Simulator(scene) if robot is None else RealArm(robot, scene, folder)


def identity_of(scene: Scene, robot: Robot | None, scheduler: str | None = None) -> dict[str, Any]:
    """The settings that keep a robot's pushes apart from the simulator's, and from another kind of robot's."""
    if robot is None:
        return scene.identity
    if not all(callable(getattr(robot, method, None)) for method in ("look", "execute")):
        raise AffordlabError("A robot needs the methods look() and execute(command).")
    if scheduler is not None:
        raise AffordlabError("A robot is driven from this process, so leave the scheduler out.")
    if scene.config.draws_physics or scene.config.mass or scene.config.friction:
        raise AffordlabError(
            "A robot's world has its own physics. Leave mass, frictions, ranges and pushes_per_object out."
        )
    if isinstance(robot, PlanarRobot) and robot.scene.finger_radius != scene.config.finger_radius:
        raise AffordlabError("The scene has another finger than the robot. Pass scene=robot.scene.")
    return scene.identity | {"robot": type(robot).__name__}


class RealArm(Backend):
    """A push that is asked for again, as when an experiment resumes, is answered from its file."""

    def __init__(self, robot: Robot, scene: Scene, folder: Path) -> None:
        self._robot = robot
        self._times = scene.times
        self._finger_radius = scene.config.finger_radius[0]
        self._folder = folder / "robot"
        self._columns: list[str] | None = None  # those of the first push, which every other must have

    def first_sight(self) -> SceneState:
        """How the object lay when the experiment began."""
        path = self._folder / "setup.json"
        return self._sight(path, is_over=path.exists())

    def sight_before(self, name: str) -> SceneState:
        """How the object lies, after a reset, for the push of that name; or how it lay, if that has been made."""
        return self._sight(self._folder / f"{name}.json", is_over=(self._folder / f"{name}.parquet").exists())

    def _sight(self, path: Path, is_over: bool) -> SceneState:
        if not is_over:
            state = self._with_retries(lambda: self._look(reset=True))
            write_json(path, {"polyflap": state.shape.to_json(), "pose": state.pose.tolist()})
        stored = read_json(path)
        return self._state(shape_from_json(stored["polyflap"]), np.array(stored["pose"]))

    def push(self, requests: Sequence[Request]) -> Pushed:
        episodes = Episodes.concatenate([self._push(request) for request in requests])
        assert episodes.shapes is not None
        return Pushed(episodes, list(map(self._state, episodes.shapes.each, episodes.pose[:, -1])))

    def _state(self, shape: Shape, pose: np.ndarray) -> SceneState:
        return SceneState(RigidObject.of(shape), pose, self._finger_radius)

    def _push(self, request: Request) -> Episodes:
        path = self._folder / f"{request.name}.parquet"
        rng = request.rng.spawn(1)[0]

        def attempt() -> Episodes:
            # After a failure the object may lie elsewhere, so the push is chosen again, from the same random numbers.
            state = self._look(reset=not (request.continues or request.was_seen))
            commands = request.choose(state, copy.deepcopy(rng))
            return self.first_reachable(commands, lambda command: self._execute(state, command, request.episode))

        if not path.exists():
            write_shard(path, to_table(self._with_retries(attempt)))
        episode = from_table(read_shard(path), len(self._times))
        columns = to_table(episode).column_names
        self._columns = self._columns or columns
        differing = set(self._columns) ^ set(columns)
        if differing:
            raise AffordlabError(
                f"{path} differs from the pushes before it in {', '.join(sorted(differing))}. Record the same for "
                "every push, and delete that file."
            )
        return episode

    def _with_retries(self, attempt: Callable[[], Result]) -> Result:
        failure = None
        for _ in range(TRIES):
            try:
                return attempt()
            except _RobotError as error:
                failure = error.__cause__
        raise AffordlabError(
            f"The robot failed {TRIES} times running, at last with {type(failure).__name__}: {failure}. Its finished "
            "pushes are kept; mend it and repeat the call."
        ) from failure

    def _look(self, reset: bool) -> SceneState:
        if reset and hasattr(self._robot, "reset"):
            _call_robot(self._robot.reset)  # pyright: ignore[reportAttributeAccessIssue]
        match _call_robot(self._robot.look):
            case (Shape() as shape, seen):
                pose = _numbers(seen, "pose")
                if pose.shape == (7,):
                    if not _are_poses(pose):
                        raise _RobotError from ValueError(f"look() gave {pose}, which is no pose")
                    return self._state(shape, pose)
        raise AffordlabError(
            "The robot's look() must return a Shape, such as a Polyflap, and its pose: x, y, z, qx, qy, qz, qw."
        )

    def _execute(self, state: SceneState, command: Command, number: int) -> Episodes:
        recording = _call_robot(self._robot.execute, Command(*map(float, command)))
        arrays = _in_frames(recording, self._times, command.duration)
        if self._finger_radius != BALL_RADIUS:
            arrays["finger_radius"] = np.array([self._finger_radius])
        ids = np.array([number])
        shapes = Shapes.of(state.shape)
        commands = np.array([command], dtype=float)
        episode = Episodes(ids, ids.astype(str), self._times[None], command=commands, shapes=shapes, **arrays)
        if episode.tip is not None:
            off_line = np.linalg.norm(episode.tip - planned_path(commands, episode.time), axis=-1)
            episode = replace(episode, jammed=off_line.max(axis=1) > JAM_DISTANCE)
        return replace(episode, outcome=predicted_outcomes(shapes, episode.pose))


class _RobotError(Exception):
    """Raised from whatever the robot raised."""


def _call_robot(method: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return method(*arguments)
    except UnreachableError:
        raise
    except Exception as error:
        raise _RobotError from error


def _in_frames(recording: Recording, frame_times: np.ndarray, duration: float) -> dict[str, Any]:
    """The arrays of one episode. After its last row, a recording stands still."""
    if not isinstance(recording, Recording) or (recording.joint_pos is None and recording.joint_vel is not None):
        raise AffordlabError("The robot's execute() must return a Recording, with joint_pos wherever it has joint_vel.")
    time = _numbers(recording.time, "time").ravel()
    if (np.abs(time) > _LONGEST_RECORDING).any():
        raise AffordlabError(f"The robot's times reach {np.nanmax(time):g}, but must be seconds since the push began.")
    arrays = {}
    for name, values in recording._asdict().items():
        if name != "time" and values is not None:
            arrays[name] = _resampled(name, _numbers(values, name), time, frame_times, duration)[None]
    return arrays


def _resampled(name: str, rows: np.ndarray, time: np.ndarray, frame_times: np.ndarray, duration: float) -> np.ndarray:
    """One field of a recording at `frame_times` (F,): (F, D), from `rows` (rows, D) measured at `time` (rows,)."""
    if rows.ndim != 2 or rows.shape != (len(time), _WIDTHS.get(name, rows.shape[1])):
        wanted = f"({len(time)}, {_WIDTHS.get(name, 'joints')})"
        raise AffordlabError(f"The robot recorded {name} of shape {rows.shape}, where {wanted} belongs.")
    is_valid = _are_poses(rows) if name == "pose" else np.isfinite(rows).all(axis=1)
    measured = np.isfinite(time) & is_valid
    logged, first = np.unique(time[measured], return_index=True)
    gaps = np.diff(np.r_[0, logged.clip(0, frame_times[-1]), duration])
    if len(logged) < 2 or gaps.max() > _LONGEST_HOLE:
        raise _RobotError from ValueError(f"its recording lacks the {name} for over {_LONGEST_HOLE} s of the push")
    interpolate = poses_at if name == "pose" else values_at
    return interpolate(frame_times, logged, rows[measured][first])


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (ValueError, TypeError) as error:
        raise AffordlabError(f"The robot's {name} must be an array of numbers, with NaN where it has none.") from error


def _are_poses(pose: np.ndarray) -> Any:
    return np.isfinite(pose).all(axis=-1) & (np.abs(np.linalg.norm(pose[..., 3:], axis=-1) - 1) < _QUATERNION_TOLERANCE)

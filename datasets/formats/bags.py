"""ROS 1 and ROS 2 bags: a table for each topic of poses or joints, and for each frame that moves on /tf."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from operator import attrgetter
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import AffordlabError
from .headings import arm_joints_in_order, is_gripper
from .table import CELLS_AT_ONCE, MOST_BYTES, Block, Column, Table, extra_module, require_size
from .transforms import Transform, TransformTree

_KIND = "a ROS bag"
_LARGEST_CHUNK = 200_000_000  # bytes, unpacked
_LARGEST_MESSAGE = 2_000_000  # bytes, on a topic that is read
_FIRST_MESSAGES = 200  # which tell a topic's frame or joints
_ZSTD = b"\x28\xb5\x2f\xfd"

_TF = "tf2_msgs/msg/TFMessage"
_OLD_TF = "tf/msg/tfMessage"
_JOINTS = "sensor_msgs/msg/JointState"
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def _fields(position: str, orientation: str | None = None) -> Callable[[Any], Sequence[float]]:
    quaternion = [orientation + axis for axis in "xyzw"] if orientation else []
    return attrgetter(*(position + axis for axis in "xyz"), *quaternion)


# For each type, what takes x, y, z from a message, and qx, qy, qz, qw if it has them.
_POSE_OF: dict[str, Callable[[Any], Sequence[float]]] = {
    "geometry_msgs/msg/Point": _fields(""),
    "geometry_msgs/msg/PointStamped": _fields("point."),
    "geometry_msgs/msg/Pose": _fields("position.", "orientation."),
    "geometry_msgs/msg/PoseStamped": _fields("pose.position.", "pose.orientation."),
    "geometry_msgs/msg/PoseWithCovarianceStamped": _fields("pose.pose.position.", "pose.pose.orientation."),
    "nav_msgs/msg/Odometry": _fields("pose.pose.position.", "pose.pose.orientation."),
    "geometry_msgs/msg/Transform": _fields("translation.", "rotation."),
    "geometry_msgs/msg/TransformStamped": _fields("transform.translation.", "transform.rotation."),
    "geometry_msgs/msg/Pose2D": lambda pose: (pose.x, pose.y, 0, 0, 0, np.sin(pose.theta / 2), np.cos(pose.theta / 2)),
}


class _Topic(NamedTuple):
    name: str
    type: str


@contextmanager
def open_bag(path: Path) -> Iterator[list[Table]]:
    """`path` is a .bag, .mcap or .db3 file, or a ROS 2 bag's folder."""
    extra_module("rosbags.highlevel", "ros", path, _KIND)
    with ExitStack() as stack:
        with _explaining(path):
            tables = _tables(_Bag(path, stack))
        yield tables


def _tables(bag: "_Bag") -> list[Table]:
    tree = TransformTree(bag.path, _transforms(bag))
    tables = []
    for topic in sorted(+bag.counts):
        if topic.type in _POSE_OF:
            tables.append(_pose_table(bag, topic, tree))
        elif topic.type == _JOINTS and (table := _joint_table(bag, topic)):
            tables.append(table)
    for frame in tree.moving_frames():
        columns = _pose_columns(frame, _POSE, is_minor=True)
        read = partial(_frame_blocks, tree, frame)
        tables.append(Table(bag.path, _KIND, columns, read, frame, frame=_root_if_any(tree, frame)))
    if not tables:
        topics = [f"{topic.name} ({topic.type}, {count:,} messages)" for topic, count in sorted(bag.counts.items())]
        raise AffordlabError(
            f"{bag.path} has no poses, no joint states and no frame that moves on /tf. Its topics are: "
            f"{', '.join(topics) or 'none'}. Record the object as a geometry_msgs/PoseStamped."
        )
    return tables


def _transforms(bag: "_Bag") -> Iterator[Transform]:
    pose_of = _POSE_OF["geometry_msgs/msg/TransformStamped"]
    for topic in bag.counts:
        if topic.type in (_TF, _OLD_TF) and topic.name.lstrip("/") in ("tf", "tf_static"):
            is_static = topic.name.endswith("static")
            for _, received, message in bag.messages(topic):
                for link in message.transforms:
                    child = link.child_frame_id.lstrip("/")
                    yield Transform(_frame(link), child, _time(link, received), pose_of(link), is_static)


def _frame_blocks(tree: TransformTree, frame: str, wanted: Sequence[int]) -> Iterator[Block]:
    times = tree.times(frame)
    origin = np.array([[0.0, 0, 0, 0, 0, 0, 1]])
    for start in range(0, len(times), CELLS_AT_ONCE // 8):
        some = times[start : start + CELLS_AT_ONCE // 8]
        rows = np.column_stack([some, tree.in_root(frame, some, origin)])
        yield _block(rows, start + 1 + np.arange(len(rows)), wanted)


def _pose_table(bag: "_Bag", topic: _Topic, tree: TransformTree) -> Table:
    columns = _pose_columns(topic.name, _POSE[:3] if "/Point" in topic.type else _POSE)
    require_size(bag.path, bag.counts[topic], len(columns))
    frames = (_frame(message) for _, _, message in islice(bag.messages(topic), _FIRST_MESSAGES))
    frame = next(filter(None, frames), "")
    read = partial(_pose_blocks, bag, topic, tree, frame)
    return Table(bag.path, _KIND, columns, read, topic.name, frame=_root_if_any(tree, frame))


def _pose_columns(body: str, quantities: Sequence[str], is_minor: bool = False) -> list[Column]:
    pose = [Column(f"{body}.{name}", "m" if name in _POSE[:3] else None, body, name, is_minor) for name in quantities]
    return [Column("time", "s", "", "time", is_minor), *pose]


def _root_if_any(tree: TransformTree, frame: str) -> str | None:
    try:
        return tree.root(frame) or None
    except AffordlabError:  # a fault in this part of the tree is told only if the table is read
        return None


def _pose_blocks(bag: "_Bag", topic: _Topic, tree: TransformTree, first: str, wanted: Sequence[int]) -> Iterator[Block]:
    """Rows of a time and a pose, in the root of the topic's `first` frame."""
    root = tree.root(first)
    messages = _pose_rows(bag, topic)
    sent = placed = 0
    while some := list(islice(messages, CELLS_AT_ONCE // 8)):
        numbers = np.array([row for _, row in some], dtype=float)
        lines = numbers[:, 0].astype(int)
        rows = numbers[:, 1:]
        rows_by_frame = defaultdict(list)
        for index, (frame, _) in enumerate(some):
            rows_by_frame[frame].append(index)
        for frame, own in rows_by_frame.items():
            if root and not frame:  # as a tracker sends before it has seen anything
                rows[own, 1:] = np.nan
            elif tree.root(frame) == root:
                sent += np.isfinite(rows[own, 1:4]).all(axis=1).sum()
                with np.errstate(invalid="ignore", over="ignore"):
                    rows[own, 1:] = tree.in_root(frame, rows[own, 0], rows[own, 1:])
            else:
                raise AffordlabError(
                    f"In {bag.path}, {topic.name} changes from the frame '{first}' to '{frame}' at message "
                    f"{lines[own[0]]:,}, and /tf does not join them. Record /tf and /tf_static too."
                )
        placed += np.isfinite(rows[:, 1]).sum()
        yield _block(rows, lines, wanted)
    if sent and not placed:
        raise AffordlabError(
            f"In {bag.path}, /tf does not say where the frame {first} is at any time of {topic.name}. "
            "Check that their stamps come from one clock."
        )


def _pose_rows(bag: "_Bag", topic: _Topic) -> Iterator[tuple[str, tuple[float, ...]]]:
    """Each message's frame; and its number, time and pose, with a zero quaternion if it is a point."""
    pose_of = _POSE_OF[topic.type]
    body = ""
    for number, received, message in bag.messages(topic):
        child = getattr(message, "child_frame_id", "").lstrip("/")
        body = body or child
        if child not in ("", body):
            raise AffordlabError(f"In {bag.path}, {topic.name} mixes the bodies {body} and {child}. Give each a topic.")
        yield _frame(message), (number, _time(message, received), *pose_of(message), 0, 0, 0, 0)[:9]


def _joint_table(bag: "_Bag", topic: _Topic) -> Table | None:
    """The arm is the most joints that one message names, a gripper's aside."""
    best: tuple[bool, int, bool, list[str]] = (False, 0, False, [])
    for number, _, message in bag.messages(topic):
        arm = [name for name in message.name if not is_gripper(name)]
        if len(message.position) == len(message.name):
            has_velocities = len(message.velocity) == len(message.name)
            best = max(best, (bool(arm), len(arm or message.name), has_velocities, arm_joints_in_order(message.name)))
        if number >= _FIRST_MESSAGES and best[0]:
            break
    is_arm, _, has_velocities, names = best
    if not names:
        return None
    columns = [Column("time", "s", "", "time", not is_arm)]
    for quantity in ("joint_pos", "joint_vel") if has_velocities else ("joint_pos",):
        columns += [Column(name, "rad", topic.name, f"{quantity}_{i}", not is_arm) for i, name in enumerate(names)]
    require_size(bag.path, bag.counts[topic], len(columns))
    return Table(bag.path, _KIND, columns, partial(_joint_blocks, bag, topic, names), topic.name)


def _joint_blocks(bag: "_Bag", topic: _Topic, names: list[str], wanted: Sequence[int]) -> Iterator[Block]:
    rows = _joint_rows(bag, topic, names)
    while some := list(islice(rows, CELLS_AT_ONCE // (2 + 2 * len(names)))):
        numbers = np.array(some)
        yield _block(numbers[:, 1:], numbers[:, 0].astype(int), wanted)


def _joint_rows(bag: "_Bag", topic: _Topic, names: list[str]) -> Iterator[list[float]]:
    """Of each message that names all these joints: its number, its time, their positions and their velocities."""
    for number, received, message in bag.messages(topic):
        if set(names).issubset(message.name):
            row = [number, _time(message, received)]
            for values in (message.position, message.velocity):
                by_name = dict(zip(message.name, values.tolist(), strict=False))
                row += [by_name.get(name, np.nan) for name in names]
            yield row


def _block(rows: np.ndarray, lines: np.ndarray, wanted: Sequence[int]) -> Block:
    return Block({index: rows[:, index] for index in wanted}, lines)


def _frame(message: Any) -> str:
    return message.header.frame_id.lstrip("/") if hasattr(message, "header") else ""


def _time(message: Any, received: float) -> float:
    """In seconds: the stamp, where the publisher set one."""
    if not hasattr(message, "header"):
        return received
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9 or received


class _Bag:
    """A bag's messages, from rosbags' reader of each of its files.

    Its AnyReader is not used: that unpacks without limit, and gives up on a bag for one unreadable definition.
    The types read here are standard, so the definitions in the bag are not needed.
    """

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.counts: Counter[_Topic] = Counter()
        self._stack = stack
        self._zstd = import_module("rosbags.rosbag2.reader").zstd  # whose home depends on Python's version
        self._bytes = 0
        self._readers = [self._open(file) for file in (_files_of(path) if path.is_dir() else [path])]
        for reader in self._readers:
            for connection in reader.connections:
                self.counts[_Topic(connection.topic, connection.msgtype)] += connection.msgcount
        is_ros1 = any(isinstance(reader, import_module("rosbags.rosbag1").Reader) for reader in self._readers)
        self._deserialise = _deserialiser(is_ros1)

    def messages(self, topic: _Topic) -> Iterator[tuple[int, float, Any]]:
        """Each one's number from 1, the time at which it was received in seconds, and the message."""
        number = 0
        with _explaining(self.path):
            for reader in self._readers:
                connections = [each for each in reader.connections if (each.topic, each.msgtype) == topic]
                for _, nanoseconds, raw in reader.messages(connections) if connections else ():
                    number += 1
                    yield number, nanoseconds / 1e9, self._deserialise(self._unpacked(raw, topic), topic.type)
            if number < self.counts[topic]:
                raise ValueError(f"its index finds {number:,} of the {self.counts[topic]:,} messages on {topic.name}")

    def _unpacked(self, raw: bytes, topic: _Topic) -> bytes:
        if raw[:4] == _ZSTD:
            raw = self._zstd.ZstdDecompressor().decompress(raw, _LARGEST_MESSAGE + 1)
        if len(raw) > _LARGEST_MESSAGE:
            raise ValueError(f"a message on {topic.name} is over {_LARGEST_MESSAGE // 10**6} MB")
        return raw

    def _open(self, file: Path) -> Any:
        if _start_of(file).startswith(_ZSTD):
            file = self._unpacked_file(file)
        start = _start_of(file)
        if start.startswith(b"#ROSBAG"):
            reader = self._opened("rosbag1", "Reader", file)
            chunks = list(_ros1_chunk_sizes(reader))
        elif start.startswith(b"\x89MCAP"):
            reader = self._opened("rosbag2.storage_mcap", "McapReader", file)
            chunks = [chunk.uncompressed_size for chunk in reader.chunks]
        else:
            reader = self._opened("rosbag2.storage_sqlite3", "Sqlite3Reader", file)
            reader.dbconn.limit(import_module("apsw").SQLITE_LIMIT_LENGTH, 2 * _LARGEST_MESSAGE)
            chunks = []
        if max(chunks, default=0) > _LARGEST_CHUNK:
            raise AffordlabError(
                f"{self.path} has a chunk that unpacks to {max(chunks) // 10**6:,} MB, over "
                f"{_LARGEST_CHUNK // 10**6} MB. Copy only the topics needed into a new bag."
            )
        self._bytes += max(sum(chunks), file.stat().st_size)
        self._require_size(self._bytes)
        return reader

    def _opened(self, module: str, name: str, file: Path) -> Any:
        reader = getattr(import_module(f"rosbags.{module}"), name)(file)
        reader.open()
        self._stack.callback(reader.close)
        return reader

    def _unpacked_file(self, file: Path) -> Path:
        """A temporary copy. It is measured first, so that one too large never fills the disk."""
        unpacked = Path(self._stack.enter_context(TemporaryDirectory())) / "unpacked"
        with self._zstd.open(file) as source, unpacked.open("wb") as target:
            while source.read(2**20):
                self._require_size(self._bytes + source.tell())
            source.seek(0)
            shutil.copyfileobj(source, target)
        return unpacked

    def _require_size(self, size: int) -> None:
        if size > MOST_BYTES:
            raise AffordlabError(
                f"{self.path} unpacks to over {MOST_BYTES // 10**9} GB. Copy only the topics needed into a new bag."
            )


def _files_of(folder: Path) -> list[Path]:
    metadata = import_module("ruamel.yaml").YAML(typ="safe").load(folder / "metadata.yaml")
    # Early versions of ROS 2 put the folder's name before each file's.
    files = [folder / PurePath(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]]
    for file in files:
        if not file.is_file():
            raise AffordlabError(f"{folder} lacks {file.name}, which its metadata.yaml names. Copy the whole bag.")
    return files


def _start_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(8)


def _ros1_chunk_sizes(reader: Any) -> Iterator[int]:
    """In bytes, unpacked, as the chunks' headers state them."""
    header = import_module("rosbags.rosbag1.reader").Header
    for position in reader.chunks:
        reader.bio.seek(position)
        yield header.read(reader.bio).get_uint32("size")


def _deserialiser(is_ros1: bool) -> Callable[[bytes, str], Any]:
    typesys = import_module("rosbags.typesys")
    if not is_ros1:
        return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE).deserialize_cdr
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC)
    for name in (_TF, _OLD_TF):
        store.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store.deserialize_ros1


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except AffordlabError:
        raise
    except MemoryError as error:
        raise AffordlabError(f"{path} is damaged, or unpacks to more than fits in memory.") from error
    except Exception as error:  # rosbags passes on whatever its asserts, decompressors and SQLite raise
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise AffordlabError(
            f"{path} is a truncated, damaged or unsupported ROS bag ({cause}). If its recording was cut short, mend "
            "it with rosbag reindex, ros2 bag reindex or mcap recover."
        ) from error

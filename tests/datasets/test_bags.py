import shutil
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform, Rotation

import affordlab
from affordlab.cli.main import main
from affordlab.core.errors import AffordlabError
from affordlab.datasets.formats import bags, transforms
from affordlab.datasets.formats.opening import open_recording

rosbag1 = pytest.importorskip("rosbags.rosbag1")
rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")

START = 1_700_000_000  # s
DELAY = 0.02  # s, from a stamp to its message's arrival
TF = "tf2_msgs/msg/TFMessage"
ROS1 = typesys.get_typestore(typesys.Stores.ROS1_NOETIC)
ROS1.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
ROS2 = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
FORMS = ["ros1", "ros1-bz2", "ros1-lz4", "sqlite3", "sqlite3-file", "sqlite3-message", "mcap", "mcap-storage"]
CAMERA = RigidTransform.from_components([0.4, -0.2, 0.9], Rotation.from_euler("xyz", [2.8, 0.2, 1.0]))
BASE = RigidTransform.from_components([-0.5, 0.1, 0.0], Rotation.from_euler("z", -0.7))
STILL = RigidTransform.identity()


def build(store, kind, fields):
    """A message from nested dictionaries; what they leave out is zero or empty."""
    values = {}
    for name, (node, detail) in store.fielddefs[kind][1]:
        if node.name == "NAME":
            values[name] = build(store, detail, fields.get(name, {}))
        elif node.name == "BASE":
            values[name] = fields.get(name, "" if detail[0] == "string" else 0)
        elif name == "transforms":
            values[name] = [build(store, detail[0][1], each) for each in fields[name]]
        else:
            values[name] = fields[name] if name == "name" else np.array(fields.get(name, [0] * detail[1]), float)
    return store.types[kind](**values)


def write(folder, messages, form="ros1"):
    """`messages` are (time, topic, type, fields), where the fields may be raw bytes, or None for no message."""
    storage, _, compression = form.partition("-")
    if storage == "ros1":
        path, store, serialise = folder / "push.bag", ROS1, ROS1.serialize_ros1
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        path, store, serialise = folder / "push", ROS2, ROS2.serialize_cdr
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, kind, fields in sorted(messages, key=lambda message: message[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            if fields is not None:
                raw = fields if isinstance(fields, bytes) else serialise(build(store, kind, fields), kind)
                writer.write(connections[topic], START * 10**9 + round((time + DELAY) * 1e9), raw)
    return path


def header(time, frame=""):
    seconds, nanoseconds = divmod(START * 10**9 + round(time * 1e9), 10**9)
    return {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame}


def parts(pose, names=("position", "orientation")):
    values = dict(zip("xyz", pose.translation, strict=True)), dict(zip("xyzw", pose.rotation.as_quat(), strict=True))
    return dict(zip(names, values, strict=True))


def stamped(time, topic, frame, pose):
    return time, topic, "geometry_msgs/msg/PoseStamped", {"header": header(time, frame), "pose": parts(pose)}


def link(time, parent, child, pose):
    transform = parts(pose, ("translation", "rotation"))
    return {"header": header(time, parent), "child_frame_id": child, "transform": transform}


def tf(time, parent, child, pose, topic="/tf"):
    return time, topic, TF, {"transforms": [link(time, parent, child, pose)]}


def joints(time, names, position, velocity=()):
    fields = {"header": header(time), "name": names, "position": position, "velocity": velocity}
    return time, "/joint_states", "sensor_msgs/msg/JointState", fields


def turning(time):
    """At a steady speed and rate of turn, which interpolation gives exactly."""
    rotation = Rotation.from_rotvec(np.multiply.outer(time, [2.0, -3.0, 6.0]))
    return RigidTransform.from_components(np.multiply.outer(time, [0.1, 0.2, -0.1]), rotation)


def rows_of(table):
    """(messages, columns), with times counted from START."""
    wanted = range(len(table.columns))
    rows = np.vstack([np.column_stack([block.cells[index] for index in wanted]) for block in table.read(wanted)])
    rows[:, 0] -= START
    return rows


def read_all(path):
    with open_recording(path) as tables:
        return {table.name: (table, rows_of(table)) for table in tables}


def assert_poses(rows, expected):
    found = RigidTransform.from_components(rows[:, 1:4], Rotation.from_quat(rows[:, 4:]))
    assert np.abs(found.as_matrix() - expected.as_matrix()).max() < 1e-5


def seen_by_a_camera(count=20):
    poses = [stamped(time, "/block", "camera", CAMERA.inv() * turning(time)) for time in np.arange(count) / 10]
    picture = (0.5, "/image", "sensor_msgs/msg/Image", b"cannot be deserialised")
    silent = (0, "/silent", "geometry_msgs/msg/PoseStamped", None)
    return [*poses, picture, silent, tf(0, "/world", "/camera", CAMERA, "/tf_static")]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bag_gives_poses_in_the_root(tmp_path, form):
    ((table, rows),) = read_all(write(tmp_path, seen_by_a_camera(), form)).values()
    assert (table.name, table.frame) == ("/block", "world")
    assert [column.quantity for column in table.columns] == ["time", "x", "y", "z", "qx", "qy", "qz", "qw"]
    assert rows[:, 0] == pytest.approx(np.arange(20) / 10, abs=1e-6)
    assert_poses(rows, turning(np.arange(20) / 10))


@pytest.mark.parametrize("form", ["sqlite3", "sqlite3-message", "mcap"])
def test_a_bare_file_is_read_whatever_its_name(tmp_path, form):
    (file,) = write(tmp_path, seen_by_a_camera(), form).glob("push.*")
    assert_poses(read_all(file.rename(tmp_path / "log.dat"))["/block"][1], turning(np.arange(20) / 10))


def test_a_bag_in_two_files_without_definitions_is_one_recording(tmp_path):
    path = write(tmp_path, seen_by_a_camera(), "sqlite3")
    shutil.copy(path / "push.db3", path / "later.db3")
    for name, dropped in (("push.db3", ">"), ("later.db3", "<=")):
        with closing(sqlite3.connect(path / name)) as database:
            database.executescript(
                f"DELETE FROM messages WHERE timestamp {dropped} {START + 1}000000000;"
                "DROP TABLE message_definitions; DROP TABLE schema;"
            )
    (path / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [a/push.db3, later.db3]}")
    assert_poses(read_all(path)["/block"][1], turning(np.arange(20) / 10))
    (path / "later.db3").unlink()
    with pytest.raises(AffordlabError, match=r"lacks later\.db3"):
        read_all(path)


@pytest.mark.parametrize("form", ["ros1", "mcap"])
def test_every_type_of_pose(tmp_path, form):
    pose, head = parts(BASE), {"header": header(1, "map")}
    fields = {
        "Point": pose["position"],
        "PointStamped": {**head, "point": pose["position"]},
        "Pose": pose,
        "Pose2D": {"x": -0.5, "y": 0.1, "theta": -0.7},
        "PoseStamped": {"pose": pose},  # with neither a stamp nor a frame
        "PoseWithCovarianceStamped": {**head, "pose": {"pose": pose}},
        "Transform": parts(BASE, ("translation", "rotation")),
        "TransformStamped": link(1, "/map", "block", BASE),
    }
    messages = [(1, f"/{kind}", f"geometry_msgs/msg/{kind}", each) for kind, each in fields.items()]
    messages.append((1, "/Odometry", "nav_msgs/msg/Odometry", {**head, "pose": {"pose": pose}}))
    tables = read_all(write(tmp_path, messages, form))
    for _, topic, _, each in messages:
        table, (row,) = tables[topic]
        quaternion = [] if "Point" in topic else BASE.rotation.as_quat()
        assert row == pytest.approx([1 if "header" in each else 1 + DELAY, *BASE.translation, *quaternion], abs=1e-6)
        assert table.frame == ("map" if "header" in each else None)
        assert {column.body for column in table.columns[1:]} == {topic}


def test_a_table_streams_and_can_be_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(bags, "CELLS_AT_ONCE", 64)
    with open_recording(write(tmp_path, seen_by_a_camera(), "sqlite3")) as (table,):
        abandoned = table.read([2])
        assert list(next(abandoned).cells) == [2]
        assert np.concatenate([block.lines for block in table.read([0])]).tolist() == list(range(1, 21))
        assert_poses(rows_of(table), turning(np.arange(20) / 10))


def test_a_moving_camera_is_interpolated_but_not_through_a_gap(tmp_path):
    measured = [time for time in np.arange(2, 31) / 10 if not 1.0 < time < 2.0]
    messages = [tf(time, "base", "wrist", turning(time)) for time in measured]
    for message in messages[::2]:  # the same rotation, by the other quaternion
        rotation = message[3]["transforms"][0]["transform"]["rotation"]
        rotation.update({axis: -value for axis, value in rotation.items()})
    messages.append((0.0, *tf(2.5, "base", "wrist", turning(2.5))[1:]))  # out of order, and repeated
    messages.append((0.5, "/tf", TF, {"transforms": [{"header": header(0.55, "base"), "child_frame_id": "wrist"}]}))
    messages += [tf(0, "wrist", "camera", CAMERA, "/tf_static"), tf(1, "world", "base", BASE)]
    times = np.array([0.1, 0.2, 0.53, 1.0, 1.5, 2.0, 2.47, 3.0, 3.1])
    messages += [stamped(time, "/block", "camera", BASE) for time in times]
    table, rows = read_all(write(tmp_path, messages))["/block"]
    is_known = ~np.isin(times, [0.1, 1.5, 3.1])
    assert table.frame == "world"
    assert np.isnan(rows[~is_known, 1:]).all()
    assert_poses(rows[is_known], BASE * turning(times[is_known]) * CAMERA * BASE)


def test_frames_that_move_are_minor_tables(tmp_path):
    messages = [tf(time, "world", "base", BASE) for time in (0, 1)]
    messages += [tf(time, "base", "arm", turning(time)) for time in (0, 0.1, 0.2)]
    messages += [tf(time, "arm", "wrist", turning(-time / 2)) for time in (0, 0.05, 0.2)]
    tables = read_all(write(tmp_path, [*messages, tf(0, "wrist", "tool0", CAMERA, "/tf_static")]))
    table, rows = tables["tool0"]
    times = np.array([0, 0.05, 0.1, 0.2])
    assert list(tables) == ["arm", "tool0", "wrist"]
    assert table.frame == "world"
    assert all(column.is_minor for column in table.columns)
    assert rows[:, 0] == pytest.approx(times, abs=1e-6)
    assert_poses(rows, BASE * turning(times) * turning(-times / 2) * CAMERA)


def test_a_topic_may_change_frames_within_one_tree(tmp_path):
    messages = [stamped(-1, "/block", "", STILL), *seen_by_a_camera(2), stamped(0.2, "/block", "world", turning(0.2))]
    rows = read_all(write(tmp_path, messages))["/block"][1]
    assert np.isnan(rows[0, 1:]).all()
    assert_poses(rows[1:], turning(np.arange(3) / 10))


def test_a_position_survives_a_quaternion_that_was_never_set(tmp_path):
    message = stamped(0, "/tip", "camera", BASE)
    del message[3]["pose"]["orientation"]
    (row,) = read_all(write(tmp_path, [message, *seen_by_a_camera(1)]))["/tip"][1]
    assert row[1:] == pytest.approx([*CAMERA.apply(BASE.translation), 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ([tf(0, "a", "b", BASE), tf(0, "b", "a", BASE)], "cycle: a → b → a"),
        ([tf(0, "b", "a", BASE), tf(0, "c", "a", BASE)], "frame a more than one parent: b and c"),
        ([stamped(1, "/other", "b", BASE)], "from the frame 'a' to 'b' at message 2"),
    ],
)
def test_a_fault_in_the_frames_is_refused_only_where_it_matters(tmp_path, fault, cause):
    path = write(tmp_path, [*seen_by_a_camera(), stamped(0, "/other", "a", BASE), *fault])
    with open_recording(path) as (block, other):
        assert len(rows_of(block)) == 20
        with pytest.raises(AffordlabError, match=cause):
            rows_of(other)


def test_a_topic_on_another_clock_than_tf_is_refused(tmp_path):
    messages = [stamped(0, "/block", "camera", BASE), tf(50, "world", "camera", BASE), tf(51, "world", "camera", STILL)]
    with pytest.raises(AffordlabError, match="where the frame camera is at any time of /block"):
        read_all(write(tmp_path, messages))


def test_two_bodies_on_one_topic_are_refused(tmp_path):
    messages = [(0, "/bodies", "geometry_msgs/msg/TransformStamped", link(0, "map", body, BASE)) for body in "ab"]
    with pytest.raises(AffordlabError, match="mixes the bodies a and b"):
        read_all(write(tmp_path, messages))


def test_the_arms_joints_come_in_one_order_without_the_grippers(tmp_path, monkeypatch):
    monkeypatch.setattr(bags, "_FIRST_MESSAGES", 1)
    gripper = [f"knuckle_{number}" for number in range(4)]
    messages = [
        joints(0, gripper, [9] * 4),
        joints(1, ["joint_10", "joint_2", "finger"], [1, 2, 9], [3, 4, 9]),
        joints(2, gripper, [9] * 4),
        joints(3, ["joint_2", "joint_10"], [5, 6]),
    ]
    with open_recording(write(tmp_path, messages)) as (table,):
        assert [column.name for column in table.columns[1:]] == ["joint_2", "joint_10"] * 2
        assert [column.quantity for column in table.columns[2:4]] == ["joint_pos_1", "joint_vel_0"]
        assert next(table.read([0])).lines.tolist() == [2, 4]
        np.testing.assert_equal(rows_of(table), [[1, 2, 1, 4, 3], [3, 5, 6, np.nan, np.nan]])


def test_a_bag_without_poses_is_refused_with_its_topics(tmp_path):
    with pytest.raises(AffordlabError, match=r"/image \(sensor_msgs/msg/Image, 1 .* /silent \(.*PoseStamped, 0 "):
        read_all(write(tmp_path, seen_by_a_camera(0)))


@pytest.mark.parametrize("form", FORMS)
def test_a_truncated_bag_is_refused(tmp_path, form):
    path = write(tmp_path, seen_by_a_camera(3), form)
    (file,) = path.glob("push.*") if path.is_dir() else [path]
    content = file.read_bytes()
    for kept in (20, len(content) // 2, len(content) - 20):
        file.write_bytes(content[:kept])
        with pytest.raises(AffordlabError, match="truncated"):
            read_all(path)


def test_an_unindexed_bag_is_refused(tmp_path):
    path = write(tmp_path, seen_by_a_camera(3))
    before, field, after = path.read_bytes().partition(b"index_pos=")
    path.write_bytes(before + field + bytes(8) + after[8:])
    with pytest.raises(AffordlabError, match="not indexed"):
        read_all(path)


def test_a_damaged_message_is_refused_when_it_is_read(tmp_path):
    path = write(tmp_path, [*seen_by_a_camera(3), (1, "/block", "geometry_msgs/msg/PoseStamped", b"\0\1\0\0")], "mcap")
    with open_recording(path) as (table,), pytest.raises(AffordlabError, match=r"damaged.*PoseStamped"):
        rows_of(table)


@pytest.mark.parametrize("form", ["ros1-bz2", "mcap-storage", "sqlite3-file"])
def test_a_bag_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, form):
    monkeypatch.setattr(bags, "MOST_BYTES", 500_000)
    path = write(tmp_path, [*seen_by_a_camera(3), (1, "/image", "sensor_msgs/msg/Image", bytes(600_000))], form)
    with pytest.raises(AffordlabError, match="unpacks to over"):
        read_all(path)


def test_too_many_transforms_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(transforms, "_MOST_TRANSFORMS", 2)
    with pytest.raises(AffordlabError, match="over 2 transforms"):
        read_all(write(tmp_path, [tf(time, "world", "block", turning(time)) for time in range(3)]))


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import rosbags.highlevel
from affordlab.core.errors import AffordlabError
from affordlab.datasets.formats.bags import open_bag

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        with open_bag(Path(path)) as tables:
            list(tables[0].read([0]))
    except AffordlabError as error:
        print(error)
"""


def zstd_of_zeros(size):
    """A Zstandard frame of run-length blocks, each of which unpacks to 128 KiB."""
    block, last = ((2**17 << 3 | 0b10 | is_last).to_bytes(3, "little") + b"\0" for is_last in (0, 1))
    return b"\x28\xb5\x2f\xfd\x00\x38" + block * (size // 2**17) + last


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_huge_chunks_and_messages_are_refused_under_a_cap_on_memory(tmp_path):
    for name in ("chunk", "message", "blob"):
        (tmp_path / name).mkdir()
    chunk = write(tmp_path / "chunk", seen_by_a_camera(1), "ros1-lz4")
    before, field, after = chunk.read_bytes().partition(b"size=")
    chunk.write_bytes(before + field + struct.pack("<I", 3 * 10**9) + after[4:])
    pose = (0, "/block", "geometry_msgs/msg/PoseStamped")
    message = write(tmp_path / "message", [(*pose, zstd_of_zeros(3 * 10**9))], "sqlite3")
    blob = write(tmp_path / "blob", [(*pose, bytes(5_000_000))], "sqlite3")
    command = [sys.executable, "-c", UNDER_A_CAP, chunk, message, blob]
    refusals = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for refusal, cause in zip(refusals, ["unpacks to 3,000 MB", "/block is over 2 MB", "too big"], strict=True):
        assert cause in refusal


def block_at(time):
    """It rests for a second, and is then pushed along x."""
    moved = np.maximum(time - 1, 0)
    position = np.multiply.outer(moved, [0.05, 0, 0]) + np.array([0.3, 0.1, 0])
    return RigidTransform.from_components(position, Rotation.from_rotvec(np.multiply.outer(moved, [0, 0, 0.2])))


def tip_at(time):
    return RigidTransform.from_translation(np.multiply.outer(time, [0.05, 0, 0]) + np.array([0.2, 0.1, 0.02]))


def a_push(block="/vicon/block/block", tip="/tip_pose", is_joined=True):
    """The block in a camera's frame from 0 to 3 s, and the tip in the base's, from before that until 2.8 s."""
    messages = [stamped(time, block, "camera", CAMERA.inv() * block_at(time)) for time in np.arange(91) / 30]
    messages += [stamped(time, tip, "base", BASE.inv() * tip_at(time)) for time in np.arange(-25, 141) / 50]
    messages.append(tf(0, "world", "camera", CAMERA, "/tf_static"))
    return messages + [tf(0, "world", "base", BASE, "/tf_static")] * is_joined


def assert_is_the_push(dataset):
    episodes = dataset.load()
    (time,), (pose,), (tip,) = episodes.time, episodes.pose, episodes.tip
    assert time[-1] == pytest.approx(3, abs=1e-5)
    assert pose[:, :3] == pytest.approx(block_at(time).translation, abs=5e-4)
    assert pose[:, 3:] == pytest.approx(block_at(time).rotation.as_quat(), abs=2e-3)
    assert tip[time < 2.8] == pytest.approx(tip_at(time[time < 2.8]).translation, abs=5e-4)


@pytest.mark.parametrize("form", ["ros1", "mcap"])
def test_import_brings_the_object_and_the_tip_into_one_frame(tmp_path, form):
    log_format = affordlab.LogFormat(map=("object=/vicon/block/block", "tip=/tip_pose"))
    assert_is_the_push(affordlab.import_logs(tmp_path / "out", [write(tmp_path, a_push(), form)], log_format))


def test_import_needs_no_flag_where_the_topics_are_plain(tmp_path):
    path = write(tmp_path, a_push("/brick/pose", "/finger/pose"))
    assert_is_the_push(affordlab.import_logs(tmp_path / "out", [path]))


def test_inspect_lists_the_topics(tmp_path, capsys):
    assert main(["inspect", str(write(tmp_path, a_push()))]) == 0
    report = capsys.readouterr().out
    assert "/vicon/block/block" in report
    assert "/tip_pose" in report


def test_an_unknown_topic_is_refused_with_the_topics(tmp_path, refused):
    message = refused("import", tmp_path / "out", write(tmp_path, a_push()), "--map", "object=/cube")
    assert all(topic in message for topic in ("/cube", "/vicon/block/block", "/tip_pose"))


def test_two_candidates_for_the_object_are_refused(tmp_path, refused):
    message = refused("import", tmp_path / "out", write(tmp_path, a_push("/brick/pose", "/can/pose")))
    assert all(word in message for word in ("/brick/pose", "/can/pose", "--map"))


def test_frames_that_tf_does_not_join_are_refused(tmp_path, refused):
    message = refused("import", tmp_path / "out", write(tmp_path, a_push(is_joined=False)))
    assert all(word in message for word in ("world", "base", "/tf"))


def test_import_names_the_missing_extra(tmp_path, refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.highlevel", None)
    assert "needs the extra 'ros'" in refused("import", tmp_path / "out", write(tmp_path, seen_by_a_camera(3)))


def test_import_writes_nothing_from_a_truncated_bag(tmp_path, refused):
    path = write(tmp_path, seen_by_a_camera())
    path.write_bytes(path.read_bytes()[:6000])
    assert "truncated" in refused("import", tmp_path / "out", path)
    assert not (tmp_path / "out").exists()

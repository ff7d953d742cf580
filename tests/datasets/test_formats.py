"""One known push, saved as labs save it, comes back the same or is refused with the true cause."""

import gzip
import json
import pickle
import resource
import shlex
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError, LogFormat, PushDataset, import_logs, inspect
from affordlab.cli.main import main
from affordlab.core.pose import angle_between

TIME = np.arange(201) / 100
UNIX = 1_700_000_000
Y_UP = Rotation.from_euler("x", -90, degrees=True)


def position_at(time):
    return np.array([0.3, -0.1, 0.02]) + np.outer(np.sin(time * np.pi / 4) ** 2, [0.1, 0.06, 0])


def rotation_at(time, tips=True):
    return Rotation.from_euler("xyz", np.outer(time, [0.1 * tips, -0.15 * tips, 0.6]))


def tip_at(time):
    return position_at(time) - [0.04, 0.01, 0]


POSITION, ROTATION, TIP = position_at(TIME), rotation_at(TIME), tip_at(TIME)
POSE = np.hstack([POSITION, ROTATION.as_quat()])


def lines(*columns, separator=","):
    return "".join(separator.join(f"{value:.16g}" for value in row) + "\n" for row in np.column_stack(columns))


def motive(path, turn=Y_UP):
    level = (turn * rotation_at(TIME, tips=False) * turn.inv()).as_quat()
    kinds, names = ["Rigid Body"] * 14 + ["Rigid Body Marker"] * 3, ["cube"] * 7 + ["finger"] * 7 + ["cube:M1"] * 3
    whats, axes = (["Rotation"] * 4 + ["Position"] * 3) * 2 + ["Position"] * 3, "XYZWXYZ" * 2 + "XYZ"
    header = [["", "Type", *kinds], ["", "Name", *names], ["", "", *whats], ["Frame", "Time (Seconds)", *axes]]
    title = "Format Version,1.23,Export Frame Rate,100,Rotation Type,Quaternion,Length Units,Centimeters\n\n"
    place, tip = 100 * turn.apply(POSITION), 100 * turn.apply(TIP)
    rows = lines(100 * TIME, TIME, level, place, level, tip, place + 1)
    path.write_text(title + "".join(",".join(row) + "\n" for row in header) + rows)


def vicon(path):
    header = "Objects\n100\n,,Global Angle cube:cube,,,,,\nFrame,Sub Frame,RX,RY,RZ,TX,TY,TZ\n,,deg,deg,deg,mm,mm,mm\n"
    path.write_text(header + lines(1 + 100 * TIME, 0 * TIME, ROTATION.as_rotvec(degrees=True), 1000 * POSITION))


def qualisys(path):
    words = ["X", "Y", "Z", "Roll", "Pitch", "Yaw", "Residual", *(f"Rot[{n}]" for n in range(9))]
    header = "NO_OF_FRAMES\t201\nFREQUENCY\t100\nBODY_NAMES\tpusher\tcube\n" + "\t".join([*words, "", *words]) + "\n"
    matrix, unread = ROTATION.as_matrix().mT.reshape(-1, 9), np.full((201, 4), 7)
    bodies = [lines(1000 * own, unread, matrix, separator="\t").splitlines() for own in (TIP, POSITION)]
    bodies[1][50] = "\t".join(["0"] * 16)  # as it writes a dropout
    path.write_text(header + "".join(f"{tip}\t\t{cube}\t\n" for tip, cube in zip(*bodies, strict=True)))


def rostopic(path, values=POSE, frame="world"):
    fields = [*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw")][: values.shape[1]]
    table = pd.DataFrame(values, columns=[f"field.pose.{field}" for field in fields])
    stamps = UNIX * 10**9 + np.arange(201) * 10**7
    late = np.random.default_rng(0).integers(0, 9 * 10**6, 201)
    start = pd.DataFrame({"%time": stamps + late, "field.header.stamp": stamps, "field.header.frame_id": frame})
    start.join(table).to_csv(path, index=False)


def plotjuggler(path):
    times = np.arange(-3, 90) * 0.0231
    cube = pd.DataFrame(POSE, UNIX + TIME, [f"/cube/pose/{p}" for p in ("x", "y", "z", "qx", "qy", "qz", "qw")])
    finger = pd.DataFrame(tip_at(times), UNIX + times, [f"/finger/point/{axis}" for axis in "xyz"])
    pd.concat([cube, finger]).sort_index().to_csv(path, index_label="__time")


def tum(path):
    path.write_text("# ground truth\n" + lines(UNIX + TIME, POSE, separator=" "))


def euroc(path):
    header = "#timestamp [ns],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []"
    header += ",v_RS_R_x [m s^-1],v_RS_R_y [m s^-1],v_RS_R_z [m s^-1]\n"
    path.write_text(header + lines(1e9 * TIME, POSITION, ROTATION.as_quat(scalar_first=True), TIP))


def euler(path):
    path.write_text(
        "sec,nanosec,x,y,z,roll,pitch,yaw\n"
        + lines(UNIX + TIME // 1, TIME % 1 * 1e9, POSITION, ROTATION.as_euler("xyz"))
    )


def parquet(path):
    state = [{"pose": row} for row in POSE.tolist()]
    stamps = pd.to_datetime(UNIX * 1000 + np.arange(201) * 10, unit="ms")
    pq.write_table(
        pa.table({"stamp": stamps, "cube": state, "tip_position": TIP.tolist(), "image": [b"x"] * 201}), path
    )


def arrays():
    times = np.arange(501) / 250
    return {"cube/time": TIME, "cube/position": POSITION, "cube/quat_wxyz": ROTATION.as_quat(scalar_first=True)} | {
        "tip/time": times,
        "tip/position": np.asfortranarray(tip_at(times)),
    }


def npz(path):
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays(), notes=np.array([{}], dtype=object))


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.update(arrays() | {"cube/position": 1000 * POSITION, "camera": np.zeros((201, 8, 8, 3))})
        file["cube/position"].attrs["units"] = "millimetres"


def in_json(path):
    path.write_text(json.dumps({name: values.tolist() for name, values in arrays().items()}))


def long_form(path):
    cube = pd.DataFrame(POSE, columns=["x", "y", "z", "qx", "qy", "qz", "qw"]).assign(time=TIME, body="cube")
    finger = cube.assign(x=TIP[:, 0], y=TIP[:, 1], body="finger")
    pd.concat([finger, cube]).sort_values("time", kind="stable").to_csv(path, index=False)


def rostopic_tf(path):
    parts = [*(f"translation.{axis}" for axis in "xyz"), *(f"rotation.{axis}" for axis in "xyzw")]
    names = ["header.stamp", "header.frame_id", "child_frame_id", *(f"transform.{part}" for part in parts)]
    rows = ["%time," + ",".join(f"field.transforms0.{name}" for name in names)]
    for time, pose, tip in zip(TIME, POSE, TIP, strict=True):
        stamp = UNIX * 10**9 + round(time * 1e9)
        for child, values in (("tool0", [*tip, 0, 0, 0, 1]), ("cube", pose)):
            rows.append(",".join(map(str, [stamp, stamp, "world", child, *values])))
    path.write_text("\n".join(rows))


def nexus(path):
    vicon(path)
    forces = "Devices\n1000\n,,Plate - Force,,\nFrame,Sub Frame,Fx,Fy,Fz\n,,N,N,N\n" + "1,0,1,2,3\n" * 2500
    markers = "Trajectories\n100\n,,cube:M1,,,Finger:Tip,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n,,mm,mm,mm,mm,mm,mm\n"
    markers += lines(1 + 100 * TIME, 0 * TIME, 1000 * POSITION + 5, 1000 * TIP)
    path.write_text("\n".join([forces, path.read_text(), markers]))


def units_in_the_title(path):
    header = "# units: cm\nt/s,x,y,z,roll/°,pitch °,yaw (deg),goal_x,goal_y,tool_fx,tool_fy,tool_tx,tool_ty\n"
    angles = ROTATION.as_euler("xyz", degrees=True)
    path.write_text(header + lines(TIME, 100 * POSITION, angles, np.ones((201, 6))), encoding="utf-8")


def matrices(path):
    pose = np.tile(np.eye(4), (201, 1, 1))
    pose[:, :3, :3], pose[:, :3, 3] = ROTATION.as_matrix(), 100 * POSITION
    with path.open("wb") as file:
        np.savez(file, time=TIME[:, None], object_pose=pose, tip_pos=100 * TIP, units="cm")


def assert_is_the_push(dataset, has_tip, tips=True):
    episodes, time = dataset.load(), np.linspace(0, 2, 70)
    pose = np.hstack([position_at(time), rotation_at(time, tips).as_quat()])
    np.testing.assert_allclose(episodes.time, [time], atol=1e-5)
    np.testing.assert_allclose(episodes.pose[0, :, :3], pose[:, :3], atol=2e-5)
    assert angle_between(episodes.pose[0], pose).max() < 1e-4
    assert (episodes.tip is not None) == has_tip
    if has_tip:
        np.testing.assert_allclose(episodes.tip[0], tip_at(time), atol=2e-5)


WITH_TIP = (motive, qualisys, plotjuggler, parquet, npz, hdf5, in_json, long_form, rostopic_tf, nexus, matrices)


@pytest.mark.parametrize("write", [*WITH_TIP, vicon, rostopic, tum, euroc, euler, units_in_the_title])
def test_the_command_that_inspect_suggests_reads_it_right(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "my take")
    program, *arguments = shlex.split(inspect("my take")[-1].title)
    assert program == "affordlab" and main(arguments) == 0
    assert ("--map" in arguments) == (write is parquet)
    assert_is_the_push(PushDataset("runs/imported"), write in WITH_TIP, tips=write is not motive)


def test_motives_up_axis_is_borne_out_or_asked_for(tmp_path):
    motive(tmp_path / "y.csv")
    assert_is_the_push(import_logs(tmp_path / "y", tmp_path / "y.csv"), has_tip=True, tips=False)
    motive(tmp_path / "z.csv", Rotation.identity())
    with pytest.raises(AffordlabError, match="as if z were up"):
        import_logs(tmp_path / "z", tmp_path / "z.csv")
    assert_is_the_push(import_logs(tmp_path / "z", tmp_path / "z.csv", LogFormat(up="z")), has_tip=True, tips=False)


def test_files_are_joined_by_their_clocks(tmp_path, refused):
    cube, other, robot = (tmp_path / name for name in ("a.csv", "b.csv", "robot.txt"))
    rostopic(cube)
    rostopic(other, np.hstack([TIP, POSE[:, 3:]]))
    robot.write_text("time tip_x tip_y tip_z\n" + lines(777 + TIME, TIP, separator=" "))
    out = tmp_path / "data"
    assert "recorded at the same time" in refused("import", out, cube, other)
    assert "2 candidates for the object: a.csv, b.csv" in refused("import", out, cube, other, "--join")
    assert f"--offset tip={UNIX - 777}.000" in refused("import", out, cube, robot, "--join")
    for number, (file, settings) in enumerate(
        [
            (other, {"map": ["object=a.csv", "tip=b"]}),
            (robot, {"offset": "tip=start"}),
            (robot, {"offset": {"tip": UNIX - 777}}),
        ]
    ):
        assert_is_the_push(import_logs(tmp_path / str(number), [cube, file], LogFormat(join=True, **settings)), True)
    rostopic(other, TIP, frame="base")
    assert "no /tf joins them" in refused("import", out, cube, other, "--join", "--map", "tip=b.csv")


@pytest.mark.parametrize(
    ("write", "flags", "cause"),
    [
        (vicon, ["--rate", 120], "states 100 Hz, but --rate is 120"),
        (vicon, ["--length-unit", "m"], "in mm, but --length-unit is m"),
        (vicon, ["--map", "object=brick"], "nothing called 'brick'. It has: cube"),
        (rostopic, ["--time-unit", "s"], "in ns, but --time-unit is s"),
        (parquet, [], "does not state what the numbers of cube_pose are"),
        (parquet, ["--map", "object=cube.pose[0:5]"], "names 5 numbers"),
        (
            euroc,
            ["--columns", "time", *(f"object_{p}" for p in ["x", "y", "z", "qx", "qy", "qz", "qw"]), *["skip"] * 3],
            "q_RS_w",
        ),
    ],
)
def test_a_flag_that_contradicts_the_file_is_refused(write, flags, cause, tmp_path, refused):
    write(tmp_path / "log")
    assert cause in refused("import", tmp_path / "data", tmp_path / "log", *flags)


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ([1e9, 1, 1, 1], "--time-unit ns"),
        ([1e3, 1, 1, 1], "--time-unit ms"),
        ([1, 1000, 1000, 1], "--length-unit mm"),
        ([1, 100, 100, 1], "--length-unit cm"),
        ([1, 1, 1000, 1], r"finger is 260 m from the object.*mm"),
        ([1, 1, 1, 180 / np.pi], "--angle-unit deg"),
    ],
)
def test_what_no_tabletop_gives_is_refused_with_the_likely_unit(factors, cause, tmp_path):
    columns = [
        factor * values for factor, values in zip(factors, (TIME, POSITION[:, :2], TIP[:, :2], 0.3 * TIME), strict=True)
    ]
    (tmp_path / "log.csv").write_text("time,object_x,object_y,tip_x,tip_y,object_yaw\n" + lines(*columns))
    with pytest.raises(AffordlabError, match=cause):
        import_logs(tmp_path / "data", tmp_path / "log.csv")


def test_clocks_that_began_together_do_not_wait_for_the_first_measurement(tmp_path):
    hidden = np.where(TIME[:, None] < 0.3, np.nan, 1000 * POSITION)
    (tmp_path / "cube.csv").write_text("time,x,y,z\n" + lines(1000 * TIME, hidden))
    names = " ".join(f"actual_TCP_pose_{number}" for number in range(6))
    (tmp_path / "rtde.csv").write_text(f"timestamp {names}\n" + lines(777 + TIME, TIP, 0 * TIP, separator=" "))
    flags = LogFormat(join=True, offset="tip=start", length_unit="mm", time_unit="ms")
    episodes = import_logs(tmp_path / "data", tmp_path.glob("*.csv"), flags).load()
    np.testing.assert_allclose(episodes.tip[0], tip_at(np.linspace(0.3, 2, 70)), atol=2e-5)


def test_arrays_are_put_on_no_clock_by_guess(tmp_path, refused):
    file, out = tmp_path / "log.npz", tmp_path / "data"
    np.savez(file, time=TIME, cube_pos=POSITION, cube_yaw=TIME[1:])
    assert "cube_yaw has other rows" in refused("import", out, file)
    np.savez(file, time=TIME, cube_pose=POSITION)
    assert "object_planar" in refused("import", out, file)
    np.savez(file, time=TIME, cube_pos=POSITION.T)
    assert "cube_pos (3, 201)" in refused("import", out, file)
    np.savez(file, robot_time=np.arange(201) / 50, mocap_time=TIME, cube_pos=POSITION, tcp_pos=tip_at(2 * TIME))
    assert "object_time=NAME" in refused("import", out, file)
    episodes = import_logs(out, file, LogFormat(map={"object_time": "mocap_time", "tip_time": "robot_time"})).load()
    np.testing.assert_allclose(episodes.tip[0], tip_at(np.linspace(0, 2, 70)), atol=2e-5)


def test_episodes_in_groups_or_by_their_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.datasets.formats.array_tables.CELLS_AT_ONCE", 300)
    paths = [POSITION[: 201 - 10 * number] + number / 50 for number in range(11)]
    with h5py.File(tmp_path / "demos.h5", "w") as file:
        file.attrs["fps"] = 100
        for number, path in enumerate(paths):
            file[f"data/demo_{number}/obs/cube_pos"] = path
    np.savez(tmp_path / "ends.npz", cube_pos=np.vstack(paths), episode_ends=np.cumsum(list(map(len, paths))), fps=100)
    for name in ("demos.h5", "ends.npz"):
        episodes = import_logs(tmp_path / name[:4], tmp_path / name).load()
        np.testing.assert_allclose(episodes.pose[:, -1, :3], [path[-1] for path in paths], atol=1e-6)
        np.testing.assert_allclose(episodes.time[:, -1], 2 - np.arange(11) / 10, atol=1e-6)


def test_columns_overrule_a_guess_and_a_remark_is_no_unit(tmp_path):
    (tmp_path / "bare.txt").write_text(lines(TIME, POSITION, ROTATION.as_quat(scalar_first=True), separator=" "))
    names = ["time", *(f"object_{part}" for part in ("x", "y", "z", "qw", "qx", "qy", "qz"))]
    assert_is_the_push(import_logs(tmp_path / "bare", tmp_path / "bare.txt", LogFormat(names)), has_tip=False)
    header = "time (UTC),x [map],y [map],z [map],qx,qy,qz,qw\n"
    (tmp_path / "log.csv").write_text(header + lines(TIME, POSE))
    assert_is_the_push(import_logs(tmp_path / "remarked", tmp_path / "log.csv"), has_tip=False)


def test_frame_numbers_need_a_rate(tmp_path, refused):
    (tmp_path / "log.csv").write_text("frame,x,y,z,rx,ry,rz\n" + lines(100 * TIME + 5, POSITION, ROTATION.as_rotvec()))
    assert "--rate" in refused("import", tmp_path / "data", tmp_path / "log.csv")
    assert_is_the_push(import_logs(tmp_path / "data", tmp_path / "log.csv", LogFormat(rate=100)), has_tip=False)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (pickle.dumps(Trap()), "a pickle"),
        (gzip.compress(b"time,x,y"), "compressed"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"header:\n  stamp:\n    sec: 1\n    nanosec: 0\n---\n", "YAML"),
        (b'[{"time": 1, "x": 2}]', "JSON, but not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_as_what_it_is(content, what, tmp_path, refused):
    (tmp_path / "log.csv").write_bytes(content)
    assert what in refused("import", tmp_path / "data", tmp_path / "log.csv")
    assert what in refused("inspect", tmp_path / "log.csv")


def test_nothing_in_an_archive_is_unpickled(tmp_path, refused):
    np.savez(tmp_path / "log.npz", time=TIME, object_x=np.array([Trap()] * 201), object_y=TIME)
    assert "pickled" in refused("import", tmp_path / "data", tmp_path / "log.npz")


@pytest.mark.parametrize("write", [parquet, npz, hdf5, in_json])
def test_a_cut_file_is_named(write, tmp_path, refused):
    write(tmp_path / "log")
    (tmp_path / "log").write_bytes((tmp_path / "log").read_bytes()[:-900])
    assert str(tmp_path / "log") in refused("import", tmp_path / "data", tmp_path / "log")


def test_a_missing_extra_says_what_to_install(tmp_path, refused, monkeypatch):
    hdf5(tmp_path / "log.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install h5py" in refused("import", tmp_path / "data", tmp_path / "log.h5")


def test_small_files_that_unpack_to_huge_ones_are_refused_under_a_cap_on_memory(tmp_path):
    names = ("time", "object_x", "object_y")
    for file_name, rows in (("huge.h5", 10**11), ("long.h5", 3 * 10**8)):
        with h5py.File(tmp_path / file_name, "w") as file:
            for name in names:
                file.create_dataset(name, (rows,), "f8", chunks=(10**5,), fillvalue=1 + names.index(name))
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        for name in names:
            with archive.open(f"{name}.npy", "w") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    wide = pa.ListArray.from_arrays([0, 3_000_000], np.zeros(3_000_000))
    pq.write_table(pa.table({"time": [0.0], "state": wide}), tmp_path / "wide.parquet")
    program = (
        "import sys; from affordlab.cli.main import main; print([main(['import', 'out', f]) for f in sys.argv[1:]])"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, "huge.h5", "huge.npz", "wide.parquet", "long.h5"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
    )
    assert result.stdout == "[2, 2, 2, 2]\n"
    causes = ["over 400,000,000 rows", "over 400,000,000 rows", "over 1,000", "over 500,000 rows"]
    assert all(cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True))


CASES = {
    "motive-title/take.csv": {"up": "z"},
    "motive-millimetres/take.csv": {"up": "z"},
    "lerobot-parquet/episode_000000.parquet": {"map": ["object=observation.state[0:7]", "tip=observation.state[7:]"]},
    "two-topics/[bf]*.csv": {"join": True},
    "two-topics/[br]*.csv": {"join": True, "offset": "tip=start"},
} | {
    case: {}
    for case in (
        *("motive-y-up/take.csv", "vicon-frames/trial.csv", "qualisys-6d/no_*", "qualisys-6d/with_*"),
        *("euler-angles/log.csv", "euroc-w-first/data.csv", "rostopic-nanoseconds/brick.csv", "sec-nanosec/brick.csv"),
        *("plotjuggler-sparse/export.csv", "plotjuggler-sparse/drifting.csv", "stamps-out-of-order/log.csv"),
        *("mit-push/push.h5", "mit-push/push.npz", "mit-push/push.json"),
    )
}


@pytest.mark.parametrize("case", CASES)
def test_the_reference_cases(case, shared, tmp_path):
    files = list((shared / "cases/logs").glob(case))
    expected = pd.read_csv(files[0].with_name("expected.csv")).to_numpy()
    episodes = import_logs(tmp_path / "data", files, LogFormat(**CASES[case])).load()
    axes = 2 if case.startswith("mit-push") else 3
    np.testing.assert_allclose(episodes.time, [expected[:, 0]], atol=1e-4)
    np.testing.assert_allclose(episodes.pose[0, :, :axes], expected[:, 1 : 1 + axes], atol=5e-4)
    if not case.startswith(("motive-millimetres", "sec-nanosec")):  # which hold no orientation
        assert np.degrees(angle_between(episodes.pose[0], expected[:, 1:8])).max() < 0.5
    if case.startswith(("lerobot", "two-topics", "plotjuggler", "mit-push")):
        np.testing.assert_allclose(episodes.tip[0, :, :axes], expected[:, 8 : 8 + axes], atol=5e-4)
    if CASES[case]:
        with pytest.raises(AffordlabError, match=r"--up|--map|--join"):
            import_logs(tmp_path / "without flags", files)

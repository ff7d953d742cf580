import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affordlab import DatasetCamera, LogFormat, SceneConfig, collect, export, import_logs, inspect, merge
from affordlab.cli.main import main
from affordlab.core.command import planned_path

SIZE = (64, 48)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """Enough episodes for two videos."""
    return collect(tmp_path_factory.mktemp("short"), 11, SceneConfig(frames=7, frame_rate=3), workers=1)


def read(folder, name):
    return json.loads((folder / "meta" / f"{name}.json").read_text())


def files_of(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_tables_agree_with_each_other_and_with_the_episodes(dataset, episodes, tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.datasets.lerobot_export._FRAMES_IN_A_FILE", 7000)
    folder = export(dataset, tmp_path / "out", "lerobot")
    info = read(folder, "info")
    frames = pd.read_parquet(folder / "data")
    listing = pd.read_parquet(folder / "meta/episodes")
    assert (info["fps"], info["total_episodes"], info["total_frames"]) == (30, 120, len(frames))
    assert list(info["features"]) == list(frames) and list(frames["index"]) == list(range(len(frames)))
    assert list(listing["data/file_index"]) == [0] * 100 + [1] * 20
    tasks = pd.read_parquet(folder / "meta/tasks.parquet").index
    for number in (0, 99, 100, 119):
        row = listing.iloc[number]
        file = info["data_path"].format(chunk_index=row["data/chunk_index"], file_index=row["data/file_index"])
        own = pd.read_parquet(folder / file).set_index("index").loc[row.dataset_from_index : row.dataset_to_index - 1]
        state = np.hstack([episodes.tip[number], episodes.joint_pos[number]])
        goals = planned_path(episodes.command[number], np.arange(1, 71) / 30)
        expected = {"observation.state": state, "observation.environment_state": episodes.pose[number], "action": goals}
        for name, values in expected.items():
            np.testing.assert_allclose(np.stack(own[name]), values, atol=1e-6)
        assert tasks[own.task_index.iloc[0]] == row.tasks[0]
        assert ("flips" in row.tasks[0]) == (episodes.outcome[number] == "flip")
    for name, statistics in read(folder, "stats").items():
        values = np.vstack(frames[name]).astype(float)
        expected = [values.min(0), values.max(0), values.mean(0), values.std(0), np.quantile(values, 0.9, axis=0)]
        np.testing.assert_allclose(
            [statistics[key] for key in ("min", "max", "mean", "std", "q90")], expected, atol=1e-6
        )
    np.testing.assert_array_equal(import_logs(tmp_path / "again", [folder]).load().pose, episodes.pose)


def test_a_video_shows_each_frame_at_its_time_with_any_workers(short, tmp_path):
    av = pytest.importorskip("av")
    flags = ["--format", "lerobot", "--camera", "top", "side", "--size", *map(str, SIZE), "--workers", "1"]
    assert main(["export", str(short.path), str(tmp_path / "one"), *flags]) == 0
    folder = export(short, tmp_path / "two", "lerobot", ["top", "side"], SIZE, workers=2)
    assert files_of(folder) == files_of(tmp_path / "one")
    listing = pd.read_parquet(folder / "meta/episodes")
    key = "observation.images.side"
    with DatasetCamera(short, "side", SIZE) as camera:
        truth = np.array([[picture.colour for picture in camera.pictures(number)] for number in range(len(short))])
    np.testing.assert_allclose(read(folder, "cameras")[key]["extrinsics"], camera.extrinsics)
    np.testing.assert_allclose(np.ravel(read(folder, "stats")[key]["mean"]), truth.mean((0, 1, 2, 3)) / 255, atol=0.03)
    for number in (0, 9, 10):
        row = listing.iloc[number]
        place = {name: row[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
        with av.open(str(folder / read(folder, "info")["video_path"].format(video_key=key, **place))) as video:
            at_time = {round(frame.time, 4): frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)}
        decoded = at_time[round(row[f"videos/{key}/from_timestamp"] + 2 / 3, 4)]
        errors = np.abs(truth - decoded.astype(float)).mean(axis=(2, 3, 4))
        assert errors[number, 2] == errors.min() < 5


def test_a_rate_that_lerobot_cannot_state_is_refused(short, tmp_path, refused):
    for name, factors, cause in (("odd", 3 / 3.5, "at 3.5"), ("two", [1] * 10 + [0.5], "at 3 and at 6")):
        dataset = merge(tmp_path / name, [short])
        (shard,) = dataset.shards()
        dataset.write(replace(shard, time=shard.time * np.reshape(factors, (-1, 1))))
        assert cause in refused("export", dataset.path, tmp_path / "out", "--format", "lerobot")
    assert not (tmp_path / "out").exists()


def test_a_refused_or_failed_export_leaves_nothing(short, tmp_path, refused, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("kept")
    lerobot = ["export", short.path, tmp_path / "out", "--format", "lerobot"]
    assert "already holds files" in refused("export", short.path, tmp_path / "mine", "--format", "lerobot")
    assert "--format lerobot" in refused("export", short.path, tmp_path / "all.csv", "--camera", "top")
    monkeypatch.setitem(sys.modules, "av", None)
    assert "extra 'video'" in refused(*lerobot, "--camera", "top")
    monkeypatch.setattr("affordlab.datasets.lerobot_export.write_json", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(short, tmp_path / "out", "lerobot")
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "notes.txt"]


def test_a_foreign_folder_is_read_with_map_and_only_if_whole(tmp_path, refused):
    time = np.arange(40) / 20
    for name in ("meta", "data/chunk-000"):
        (tmp_path / "theirs" / name).mkdir(parents=True)
    (tmp_path / "theirs/meta/info.json").write_text('{"codebase_version": "v3.0", "fps": 20, "total_frames": 80}')
    for number in range(2):
        state = [[0.4 + t / 20, 0.1 + number / 10, 0, 0, 0, 0, 1] for t in time]
        table = pd.DataFrame({"observation.state": state, "timestamp": time, "episode_index": number})
        table.to_parquet(tmp_path / f"theirs/data/chunk-000/file-00{number}.parquet")
    assert "--map" in inspect(tmp_path / "theirs")[-1].title
    episodes = import_logs(tmp_path / "data", [tmp_path / "theirs"], LogFormat(map="object=observation.state")).load()
    np.testing.assert_allclose(episodes.pose[:, -1, :2], [[0.4975, 0.1], [0.4975, 0.2]])
    (tmp_path / "theirs/data/chunk-000/file-001.parquet").unlink()
    assert "holds 40 frames" in refused("import", tmp_path / "part", tmp_path / "theirs")

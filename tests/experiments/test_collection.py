import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from affordlab import PushDataset, collect
from affordlab.datasets.folder import PUSH_DATASET, claim


def frames(folder):
    return pd.read_parquet(folder / "frames")


def test_pandas_alone_opens_a_dataset(dataset):
    table = frames(dataset.path)
    assert len(table) == 120 * 70
    assert {"episode", "frame", "time", "object_qw", "tip_z", "joint_vel_6", "command_duration"} < set(table)
    assert {"polyflap", "outcome", "jammed", "group"} < set(table)
    assert set(json.loads(table["polyflap"][0])) == {"outline", "fold", "angle"}


def test_extending_with_one_worker_gives_the_same_frames(dataset, tmp_path):
    collect(tmp_path, 5, seed=1, workers=1)
    collect(tmp_path, 55, seed=1, workers=1)
    pd.testing.assert_frame_equal(frames(tmp_path), frames(dataset.path)[: 55 * 70], check_exact=True)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_collection_resumes_to_the_same_frames(dataset, tmp_path, stop, status):
    command = [Path(sys.executable).with_name("affordlab"), "collect", tmp_path, "--episodes", "100", "--seed", "1"]
    with subprocess.Popen(
        [*command, "--workers", "1"], stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not (tmp_path / "frames/000000.parquet").exists():
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert PushDataset(tmp_path).missing()
    collect(tmp_path, 100, seed=1, workers=1)
    pd.testing.assert_frame_equal(frames(tmp_path), frames(dataset.path)[: 100 * 70], check_exact=True)


def test_a_full_disk_loses_nothing(dataset_copy, refused, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = frames(dataset_copy)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refused("collect", dataset_copy, "--episodes", 125, "--seed", 1)
    pd.testing.assert_frame_equal(frames(dataset_copy), before)
    assert len(PushDataset(dataset_copy).load()) == 120


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seed", 2], "seed is 1 there and 2 now"),
        (["--seed", 1, "--noise", 0], "noise is 1.0 there"),
        (["--seed", 1, "--episodes", 100], "would drop some"),
    ],
)
def test_other_settings_are_refused(dataset, refused, flags, cause):
    assert cause in refused("collect", dataset.path, *flags)


def test_a_folder_of_other_files_is_left_alone(tmp_path, refused):
    (tmp_path / "thesis.tex").touch()
    assert "other files" in refused("collect", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_two_commands_cannot_write_one_folder(dataset, refused):
    with claim(dataset.path, PUSH_DATASET, dataset.manifest["config"]):
        assert "Another command" in refused("collect", dataset.path, "--seed", 1)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"\xff\x00\xff" + b[9003:]])
def test_a_damaged_shard_is_named_and_can_be_made_again(dataset, dataset_copy, refused, damage):
    shard = dataset_copy / "frames/000002.parquet"
    shard.write_bytes(damage(shard.read_bytes()))
    assert "000002.parquet is damaged" in refused("inspect", dataset_copy)
    shard.unlink()
    assert "100 of its 120" in refused("train", dataset_copy, "--out", dataset_copy.parent / "model")
    collect(dataset_copy, 120, seed=1)
    pd.testing.assert_frame_equal(frames(dataset_copy), frames(dataset.path))


def test_a_newer_format_is_refused_by_name(dataset, dataset_copy, refused):
    (dataset_copy / "manifest.json").write_text(json.dumps(dataset.manifest | {"format_version": 99}))
    assert "format version 99" in refused("inspect", dataset_copy)

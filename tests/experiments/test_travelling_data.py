import csv
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affordlab import Episodes, LogFormat, PushDataset, SceneConfig, collect, export, import_logs, merge, replay
from affordlab.datasets.spreadsheets import as_text, from_text

GROUPS = ["=1+1", "<script>", "007", "'=x", 'a,"b"', "NA", "-2", "@é"]


@pytest.fixture
def named(dataset_copy):
    dataset = PushDataset(dataset_copy)
    for shard in dataset.shards():
        dataset.write(replace(shard, group=np.array(GROUPS)[shard.ids % len(GROUPS)]))
    return dataset


def assert_same(one, other):
    for field in fields(Episodes):
        np.testing.assert_equal(*(getattr(each, field.name) for each in (one, other)), err_msg=field.name)


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_what_is_exported_comes_back_to_the_bit(named, varied, tmp_path, kind):
    short = import_logs(tmp_path / "short", [export(named, tmp_path / f"long.{kind}")], LogFormat(frames=9))
    for number, dataset in enumerate([named, varied, short]):
        file = export(dataset, tmp_path / f"{number}.{kind}")
        assert_same(import_logs(tmp_path / str(number), [file]).load(), dataset.load())


def test_a_formula_stays_text_in_a_csv(named, tmp_path):
    with export(named, tmp_path / "all.csv").open(encoding="utf-8") as file:
        assert {row["group"][0] for row in csv.DictReader(file)} == set("'<0aN")


@given(st.text("'=+-@ a1"))
def test_any_text_survives_its_apostrophe(text):
    assert from_text(as_text(text)) == text and as_text(text)[:1] not in list("=+-@ ")


def test_an_edited_export_is_cleaned_like_any_log(dataset, tmp_path):
    table = pd.read_csv(export(dataset, tmp_path / "all.csv"), dtype=str)
    table.loc[30, "object_x"] = "9999"
    table.to_csv(tmp_path / "edited.csv", index=False)
    imported = import_logs(tmp_path / "data", [tmp_path / "edited.csv"])
    assert [drop["lines"] for drop in imported.manifest["dropped"]] == ["32"]


def test_an_export_replaces_nothing(dataset, varied, tmp_path, refused):
    before = export(dataset, tmp_path / "all.npz").read_bytes()
    assert export(dataset, tmp_path / "all.npz").read_bytes() == before
    assert "something else" in refused("export", varied.path, tmp_path / "all.npz")
    assert "--format" in refused("export", varied.path, tmp_path / "other.npz", "--format", "csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_merging_keeps_repeats_of_a_push_together_and_others_apart(dataset, varied, tmp_path):
    copies, calmer = (collect(tmp_path / str(noise), 5, SceneConfig(noise=noise), 1, 1) for noise in (1, 0))
    merged = merge(tmp_path / "all", [dataset, copies, calmer, varied])
    episodes = merged.load()
    assert [each["kept"] for each in merged.manifest["merged"]] == [120, 0, 5, 100]
    assert list(episodes.group[120:125]) == list(episodes.group[:5]) and len(set(episodes.group)) == 220
    np.testing.assert_array_equal(episodes.pose[125:], varied.load().pose)
    assert SceneConfig.within(merged.manifest["config"]) == SceneConfig(polyflap="random", start="random")


def test_named_groups_keep_their_names(named, varied, tmp_path):
    assert list(merge(tmp_path / "all", [varied, named]).load().group[100:]) == list(named.load().group)


def test_what_cannot_be_merged_is_named(dataset, tmp_path, refused):
    table = pd.read_parquet(dataset.path / "frames").query("episode < 3")
    table.drop(columns="jammed").to_csv(tmp_path / "log.csv", index=False)
    causes = {
        "only one has jammed": import_logs(tmp_path / "fewer", [tmp_path / "log.csv"]),
        "70 and 30 frames": import_logs(tmp_path / "short", [tmp_path / "log.csv"], LogFormat(frames=30)),
        "arms differ": collect(tmp_path / "panda", 1, SceneConfig("panda"), workers=1),
    }
    for cause, other in causes.items():
        assert cause in refused("merge", tmp_path / "all", dataset.path, other.path)
    assert not (tmp_path / "all").exists()
    assert "other settings" in refused("merge", tmp_path / "panda", dataset.path)


@pytest.mark.parametrize("lost", ["joint_", "joint_.*_6", "polyflap"])
def test_an_export_replays_without_some_columns(dataset, tmp_path, lost):
    export(dataset.path, tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv").query("episode < 2")
    table.drop(columns=table.filter(regex=f"^{lost}").columns).to_csv(tmp_path / "some.csv", index=False)
    replay(import_logs(tmp_path / "data", [tmp_path / "some.csv"]), 1, tmp_path / "push.gif")
    assert (tmp_path / "push.gif").read_bytes().startswith(b"GIF")

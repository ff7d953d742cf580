"""No repeat of a training push passes for a test, by whatever way it comes."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affordlab import (
    AffordlabError,
    Episodes,
    LearnerConfig,
    LogFormat,
    Model,
    PushDataset,
    SceneConfig,
    collect,
    crossval,
    evaluate,
    export,
    generate_tools,
    import_logs,
    load_model,
    merge,
    train,
)

pytestmark = pytest.mark.usefixtures("blank_reports")

BRIEF = LearnerConfig(epochs=1)


class NeverMeetsATwin:
    def fit(self, episodes):
        self.starts = episodes.pusher_path()[:, 0]

    def roll_out(self, opening):
        self.nearest = np.linalg.norm(opening.pusher_path()[:, None, 0] - self.starts, axis=2).min()
        return opening.pose + np.eye(7)[0] * (self.nearest < 1e-9)


def frames_of(dataset):
    return pd.read_parquet(dataset.path / "frames")


def imported(table, folder, **saving):
    table.to_csv(folder.with_suffix(".csv"), index=False, **saving)
    return import_logs(folder, [folder.with_suffix(".csv")])


@pytest.fixture(scope="module")
def made_twice(dataset, tmp_path_factory):
    again = frames_of(collect(tmp_path_factory.mktemp("again"), 40, SceneConfig(noise=0), seed=1, workers=1))
    both = pd.concat([frames_of(dataset).query("episode < 40"), again.assign(episode=again["episode"] + 40)])
    return both.assign(group=both["episode"])


@pytest.mark.parametrize("left_out", ["^$", "group", "group|command_"])
def test_imported_repeats_share_a_group(made_twice, tmp_path, left_out):
    groups = imported(made_twice.drop(columns=made_twice.filter(regex=left_out)), tmp_path / "data").load().group
    assert (groups[:40] == groups[40:]).all()
    assert len(set(groups)) >= (34 if "command" in left_out else 40)


def test_stored_repeats_share_a_fold_whatever_their_stored_numbers(dataset_copy, tmp_path):
    dataset = PushDataset(dataset_copy)
    dataset.write_all([dataset.load()[np.arange(120) % 60]])
    for shard in list(dataset.shards()):
        dataset.write(replace(shard, group=shard.ids.astype(str)))
    metrics = crossval(dataset, tmp_path / "run", 3, NeverMeetsATwin(), workers=1)
    assert metrics["groups"] == 60
    assert metrics["rollout"]["model"]["final_error_mm"] == metrics["rollout"]["no_motion"]["final_error_mm"]


def test_named_groups_that_part_repeats_are_kept_and_disclosed(made_twice, tmp_path):
    data = imported(made_twice.assign(group=np.where(made_twice["episode"] < 40, "wet", "dry")), tmp_path / "data")
    summary = crossval(data, tmp_path / "run", 2, NeverMeetsATwin(), workers=1)["summary"]
    assert "80 test episodes have a repeat" in summary


def test_the_cmu_logs_repeats_stay_together_without_a_pattern(shared, tmp_path):
    columns = ("time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y", "tip_yaw", "skip")
    logs = shared.glob("data/cmu-pushing/*/*/*.txt")
    dataset = import_logs(tmp_path, logs, LogFormat(columns, "mm", split_gap=1))
    files = [source["file"] for source in dataset.manifest["sources"]]
    plans = [re.search(r"(_(neg)?\d+){3}/", file)[0] for file in files]
    pushes = pd.DataFrame({"plan": plans, "file": files, "group": dataset.load().group})
    assert (pushes.groupby("group")["plan"].nunique() == 1).all()
    for _, plan in pushes.groupby("plan"):
        assert plan["group"].nunique() in (2, 3)
        assert (plan.groupby("group")["file"].nunique() == plan["file"].nunique()).all()


@pytest.mark.parametrize(("digits", "left_out"), [("%.15g", "^$"), ("%.5f", "^$"), ("%.15g", "command_|joint_")])
def test_an_export_saved_again_is_still_seen(dataset, model_folder, tmp_path, refused, digits, left_out):
    table = pd.read_csv(export(dataset, tmp_path / "all.csv")).query("episode < 20")
    again = imported(table.drop(columns=table.filter(regex=left_out)), tmp_path / "again", float_format=digits)
    assert load_model(model_folder).has_seen(again.load()).all()
    assert "20 of these" in refused("crossval", again.path, "--out", tmp_path / "run", "--init", model_folder)
    if left_out == "^$":
        assert len(merge(tmp_path / "merged", [dataset, again])) == 120
        assert len(import_logs(tmp_path / "both", [tmp_path / "all.csv", tmp_path / "again.csv"])) == 120


def test_a_model_of_logs_knows_its_pushes_and_its_named_groups(dataset, tmp_path):
    table = frames_of(dataset).query("episode < 40").filter(regex="^(episode|time|object_|tip_)")
    table["group"] = "plan " + (table["episode"] // 5).astype(str)
    train(imported(table.query("episode < 12"), tmp_path / "first"), tmp_path / "model", BRIEF, workers=1)
    later = imported(table.query("episode >= 12"), tmp_path / "later")
    assert evaluate(tmp_path / "model", later, tmp_path / "run")["episodes"] == 25
    unnamed = imported(table.drop(columns="group"), tmp_path / "unnamed", float_format="%.4f")
    assert list(load_model(tmp_path / "model").has_seen(unnamed.load())) == [True] * 12 + [False] * 28


def test_sessions_that_share_their_pushes_do_not_calibrate_on_twins(episodes):
    sessions = Episodes.concatenate([replace(episodes[:30], group=np.full(30, day)) for day in "abcde"])
    model = Model.untrained(sessions, BRIEF).fit(sessions)
    assert model.calibration["episodes"] == 15 and model.calibration["pushes"] <= 3


def test_joined_episodes_keep_their_groups_apart(model_folder, episodes, varied):
    both = Episodes.concatenate([episodes[:20], varied.load()[:20]])
    assert list(load_model(model_folder).has_seen(both)) == [True] * 20 + [False] * 20


def test_a_shard_of_another_dataset_is_refused(dataset_copy, varied, reaching, tmp_path):
    shutil.copy(varied.path / "frames/000001.parquet", dataset_copy / "frames")
    with pytest.raises(AffordlabError, match=r"000001\.parquet is a shard of another dataset"):
        PushDataset(dataset_copy).load()
    other = generate_tools(tmp_path / "other", 104, seed=2, workers=1)
    shutil.copy(reaching.path / "instances/validation-A-000000.parquet", other.path / "instances")
    with pytest.raises(AffordlabError, match="another dataset"):
        other.instances("validation")


def test_groups_of_one_object_join_their_repeats_but_not_strangers_of_the_same_number(tmp_path):
    def collected(name, pushes_per_object, **settings):
        scene = SceneConfig(object="box", engine="mujoco", pushes_per_object=pushes_per_object, **settings)
        return collect(tmp_path / name, 12, scene, workers=1)

    light = collected("light", 3, mass=(0.1, 0.2))
    strangers = collected("strangers", 3, mass=(2, 3), start="random")
    repeats = collected("repeats", 2, friction=0.7)

    model = train(light, tmp_path / "model", LearnerConfig(epochs=1), workers=1)
    assert not model.has_seen(strangers.load()).any()
    apart = merge(tmp_path / "apart", [light, strangers]).load()
    assert len(set(apart.group)) == len(set(apart.object)) == 8
    together = merge(tmp_path / "together", [light, repeats]).load()
    np.testing.assert_array_equal(together.group[:12], together.group[12:])
    assert set(together.group) == {"same-object-0", "same-object-6"}

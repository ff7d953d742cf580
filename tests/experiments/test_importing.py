import shutil

import numpy as np
import pandas as pd
import pytest

from affordlab import LearnerConfig, LogFormat, crossval, evaluate, export, import_logs, load_model, train
from affordlab.core.pose import angle_between
from affordlab.learners.dynamics.baselines import rigid_with_pusher


@pytest.fixture
def logs(tmp_path):
    """Three plans, two repeats of each."""
    rng, time = np.random.default_rng(0), np.arange(40) / 30
    for plan in ("<b>a", "b", "c"):
        (tmp_path / f"plan_{plan}").mkdir()
        for repeat in range(2):
            x, y = rng.uniform(100, 600, (2, 1)) + np.outer(rng.uniform(10, 40, 2), time)
            table = pd.DataFrame({"time": time, "object_x": x, "object_y": y, "tip_x": x - 20, "tip_y": y})
            table.to_csv(tmp_path / f"plan_{plan}/{repeat}.csv", index=False)
    return sorted(tmp_path.glob("plan_*/*.csv"))


def test_simulated_episodes_come_back_whole(dataset, episodes, tmp_path):
    pd.read_parquet(dataset.path / "frames").to_csv(tmp_path / "all.csv", index=False)
    imported = import_logs(tmp_path / "imported", [tmp_path / "all.csv"])
    again = imported.load()
    assert imported.manifest["dropped"] == []
    for name in ("pose", "tip", "joint_pos", "joint_vel", "command"):
        np.testing.assert_allclose(getattr(again, name), getattr(episodes, name), atol=1e-6)
    assert (again.outcome == episodes.outcome).all()
    assert again.shapes.common == episodes.shapes.common


def test_interleaved_episodes_with_w_first_quaternions(episodes, dataset, tmp_path):
    names = ["time", "episode", "object_qw", "object_qx", "object_qy", "object_qz", "object_x", "object_y", "object_z"]
    table = pd.read_parquet(dataset.path / "frames").query("episode < 12").sort_values(["frame", "episode"])
    table[names].to_csv(tmp_path / "log.txt", sep=" ", header=False, index=False)
    again = import_logs(tmp_path / "data", [tmp_path / "log.txt"], LogFormat(tuple(names))).load()
    np.testing.assert_allclose(again.pose, episodes.pose[:12], atol=1e-6)


def test_labels_as_loggers_write_them(tmp_path):
    row = np.arange(120)
    table = pd.DataFrame(
        {"time": row / 30, "object_x": (1 + row) ** 2 / 1e5, "object_y": 0.2, "episode": row // 30 % 2}
    )
    table["group"], table["outcome"] = np.where(row % 30, "", row // 60), np.where(row % 30 < 20, "miss", "slide")
    table.assign(jammed=row == 50, joint_pos_1=0.1, joint_effort_1=3).replace(0.00001, np.nan).to_csv(
        tmp_path / "log.csv"
    )
    dataset = import_logs(tmp_path / "data", [tmp_path / "log.csv"])
    pushes = dataset.load()
    assert (list(pushes.group), list(pushes.jammed)) == (["0", "0", "1", "1"], [False, True, False, False])
    assert set(pushes.outcome) == {"slide"} and pushes.joint_pos.shape == (4, 70, 1)


def test_clocks(tmp_path, refused):
    time, x = pd.date_range("2024-03-01 23:59:59", periods=100, freq="20ms"), 0.1 + np.arange(100) / 1000
    np.savez(tmp_path / "log.npz", t=time.to_numpy(), x=x, y=x / 2)
    for name, spelling in (("fine", "%H:%M:%S.%f"), ("coarse", "%Y-%m-%d %H:%M:%S")):
        pd.DataFrame({"t": time.strftime(spelling), "x": x, "y": x / 2}).to_csv(tmp_path / name, index=False)
    columns = "time", "object_x", "object_y"
    for name in ("log.npz", "fine"):
        pushes = import_logs(tmp_path / f"{name}-data", [tmp_path / name], LogFormat(columns)).load()
        assert pushes.time[0, -1] == pytest.approx(1.98)
    assert "more decimals" in refused("import", tmp_path / "data", tmp_path / "coarse", "--columns", *columns)


def test_a_simulated_model_is_fine_tuned_on_logs_without_joints_or_commands(logs, model_folder, tmp_path):
    data, learner = import_logs(tmp_path / "data", logs, LogFormat(length_unit="mm")), LearnerConfig(epochs=1)
    tuned, fresh = (train(data, tmp_path / str(bool(init)), learner, init, workers=1) for init in (model_folder, None))
    start = load_model(model_folder)
    for name in start.networks:
        old, *new = (model.networks[name].lstm.weight_hh_l0.detach() for model in (start, tuned, fresh))
        assert (old - new[0]).abs().mean() < (old - new[1]).abs().mean() / 2
    assert np.isfinite(tuned.roll_out(data.load()).pose).all()


def test_logs_are_cross_validated_by_plan_and_their_names_stay_text(logs, tmp_path):
    dataset = import_logs(tmp_path / "data", logs, LogFormat(length_unit="mm", group="plan_[^/]+", frames=23))
    assert dataset.load().pose[0, 0] == pytest.approx([*pd.read_csv(logs[0]).iloc[0, 1:3] / 1000, 0, 0, 0, 0, 1])
    metrics = crossval(dataset, tmp_path / "run", learner=LearnerConfig(epochs=2), workers=1)
    assert "--folds fell from 10 to 3" in metrics["summary"]
    folds = pd.read_parquet(tmp_path / "run/predictions.parquet").groupby("episode")["fold"].first().to_numpy()
    assert (folds[::2] == folds[1::2]).all()
    page = (tmp_path / "run/report.html").read_text()
    assert "plan_&lt;b&gt;a" in page and "<b>" not in page


def test_a_forgotten_unit_is_refused_and_an_unread_column_is_pointed_out(logs, tmp_path, refused):
    assert "--length-unit mm" in refused("import", tmp_path / "data", *logs)
    pd.read_csv(logs[0]).assign(theta=0.1).to_csv(logs[0], index=False)
    (unread,) = import_logs(tmp_path / "data", logs, LogFormat(length_unit="mm")).manifest["doubts"]
    assert "theta" in unread


def test_endpoints_are_learned_and_scored_alone(tmp_path, refused):
    rng = np.random.default_rng(0)
    start, way = rng.uniform(0.2, 0.4, (120, 1, 2)), rng.normal(0, 0.03, (120, 1, 2)) * [[0], [1]]
    columns = np.dstack([start + 0.5 * way, start - 0.02 + way]).reshape(-1, 4)
    table = pd.DataFrame(columns, columns=["object_x", "object_y", "tip_x", "tip_y"])
    table.assign(episode=table.index // 2, time=table.index % 2 * 5, object="box").to_csv(tmp_path / "log.csv")
    assert "--endpoints" in refused("import", tmp_path / "data", tmp_path / "log.csv")
    dataset = import_logs(tmp_path / "data", tmp_path / "log.csv", LogFormat(endpoints=True))
    np.testing.assert_allclose(dataset.load().pose[..., :2], start + 0.5 * way)
    train(dataset.load()[:90], tmp_path / "model", LearnerConfig(epochs=60), workers=1)
    metrics = evaluate(tmp_path / "model", dataset, tmp_path / "run")
    errors = {name: own["final_position_mm"]["mean"] for name, own in metrics["rollout"].items()}
    assert errors["model"] < 0.4 * min(errors["no_motion"], errors["rigid_with_pusher"])
    assert "next" not in metrics and set(metrics["rollout"]["model"]) == {
        "final_position_mm",
        "final_angle_deg",
        "energy_mm",
    }
    assert len(import_logs(tmp_path / "again", export(dataset, tmp_path / "export.csv"))) == 120


def test_the_mit_pushes(shared, tmp_path):
    pushes = import_logs(tmp_path, shared / "data/mit-push/test.csv", LogFormat(endpoints=True)).load()
    assert len(pushes) == 4482
    assert np.linalg.norm(np.diff(pushes.pose[..., :3], axis=1), axis=-1).mean() == pytest.approx(0.0227, abs=5e-5)


def test_a_copy_of_a_log_counts_once(logs, tmp_path):
    copy = shutil.copy(logs[0], tmp_path / "copy.csv")
    assert len(import_logs(tmp_path / "data", [*logs, copy], LogFormat(length_unit="mm"))) == 6


def test_mistakes_are_named_and_write_nothing(logs, tmp_path, refused, model_folder):
    data, run = tmp_path / "data", tmp_path / "run"
    assert "does not exist" in refused("import", data, *logs, tmp_path / "absent.csv")
    assert "matches nothing" in refused("import", data, *logs, "--group", "trial")
    assert "not a regular expression" in refused("import", data, *logs, "--group", "(")
    assert "No push of 20 rows" in refused("import", data, *logs, "--split-gap", 0.01)
    assert not data.exists()
    import_logs(data, logs, LogFormat(length_unit="mm"))
    assert "other settings" in refused("import", data, *logs[1:], "--length-unit", "mm")
    assert "only 6 group" in refused("crossval", data, "--out", run, "--folds", 7)
    assert "does not fit" in refused("evaluate", model_folder, data, "--out", run)
    assert not run.exists()


def test_the_cmu_logs(shared, tmp_path):
    columns = ("time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y", "tip_yaw", "skip")
    log_format = LogFormat(columns, "mm", split_gap=1, group=r"(_(neg)?\d+){3}/")
    dataset = import_logs(tmp_path, shared.glob("data/cmu-pushing/*/*/*.txt"), log_format)
    pushes, drops = dataset.load(), pd.DataFrame(dataset.manifest["dropped"])
    assert (len(pushes), len(set(pushes.group))) == (157, 9)
    dropouts = drops["why"].str.contains("sentinel")
    assert drops[dropouts]["rows"].sum() == 1711
    assert drops[~dropouts]["rows"].sum() < 60
    assert "64" in set(drops[drops["file"].str.contains("20-37-08")]["lines"])
    assert angle_between(pushes.pose[:, 1:], pushes.pose[:, :-1]).max() < 0.2
    assert np.linalg.norm(pushes.pose[..., :3] - rigid_with_pusher(pushes).pose[..., :3], axis=-1).max() < 0.02

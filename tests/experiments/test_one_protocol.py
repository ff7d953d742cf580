"""Ours, the paper's, the trivial predictors and a user's own go through every command."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affordlab import (
    AffordlabError,
    ExploreConfig,
    LearnerConfig,
    LogFormat,
    SceneConfig,
    collect,
    crossval,
    evaluate,
    explore,
    import_logs,
    load_model,
    map_outcomes,
    plan,
    train,
)

pytestmark = pytest.mark.usefixtures("blank_reports")


class NearestPush:
    def fit(self, episodes):
        self.paths = episodes.pusher_path()[:, ::10]
        self.poses = episodes.pose

    def neighbours(self, opening):
        return np.square(opening.pusher_path()[:, None, ::10] - self.paths).sum(axis=(2, 3)).argsort(axis=1)

    def roll_out(self, opening):
        return self.poses[self.neighbours(opening)[:, 0]]


class NearestPushes(NearestPush):
    def sample(self, opening, count, rng):
        return self.poses[self.neighbours(opening)[:, rng.integers(min(3, len(self.poses)), size=count)]]


@pytest.fixture(autouse=True)
def small_searches(monkeypatch):
    monkeypatch.setattr("affordlab.analysis.maps._BEARINGS", 4)
    monkeypatch.setattr("affordlab.analysis.maps._HEIGHTS", 2)
    monkeypatch.setattr("affordlab.experiments.planning.trials._CANDIDATES", 60)
    monkeypatch.setattr("affordlab.experiments.exploration.offers.CANDIDATES", 60)


@pytest.mark.parametrize(
    "learner", [LearnerConfig("paper", "object", 2), LearnerConfig("rigid_with_pusher"), NearestPush(), NearestPushes()]
)
def test_every_command_takes_every_kind_of_model(learner, episodes, tmp_path):
    model = tmp_path / "model"
    trained = train(episodes[:100], model, learner, workers=1)
    np.testing.assert_array_equal(
        load_model(model).roll_out(episodes[100:]).pose, trained.roll_out(episodes[100:]).pose
    )
    metrics = evaluate(model, episodes[90:], tmp_path / "scores")
    assert metrics["episodes"] == 20
    assert ("certainty" in metrics) == (type(learner) is not NearestPush)
    final_errors = {name: scores["final_error_mm"]["mean"] for name, scores in metrics["rollout"].items()}
    if learner == LearnerConfig("rigid_with_pusher"):
        assert final_errors["model"] == pytest.approx(final_errors["rigid_with_pusher"])
    if isinstance(learner, NearestPush):
        assert final_errors["model"] < final_errors["no_motion"] and not hasattr(learner, "poses")

    assert crossval(episodes[:12], tmp_path / "folds", 2, learner, workers=1)["episodes"] == 12
    assert map_outcomes(model, tmp_path / "map", workers=1)["map"]["pushes"] == 24
    assert plan(model, "slide", tmp_path / "plan", 1, workers=1)["methods"]["model"]["trials"] == 1
    online = replace(learner, epochs=None) if isinstance(learner, LearnerConfig) else learner
    loop = ExploreConfig(pushes=27, steps=2, test_pushes=4)
    explore(tmp_path / "explore", ["curiosity"], loop, learner=online, workers=1)
    assert len(load_model(tmp_path / "explore/drives/curiosity/seed-0/model").memory.trained_on) == 27


def test_someone_elses_predictor_runs_only_once_it_is_trusted(episodes, dataset, tmp_path, monkeypatch, refused):
    train(episodes[:10], tmp_path / "model", NearestPush(), workers=1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another user"))
    assert "trust=True" in refused("evaluate", tmp_path / "model", dataset.path, "--out", tmp_path / "run")
    assert "trust=True" in refused("inspect", tmp_path / "model")
    load_model(tmp_path / "model", trust=True)
    assert load_model(tmp_path / "model").architecture == "NearestPush"
    changed = shutil.copytree(tmp_path / "model", tmp_path / "changed") / "predictor.pickle"
    changed.write_bytes(changed.read_bytes() + b".")
    with pytest.raises(AffordlabError, match="trust=True"):
        load_model(changed.parent)


def test_errors_by_episode_give_the_metrics(episodes, tmp_path):
    metrics = crossval(episodes[:30], tmp_path, 3, NearestPushes(), workers=1)
    errors = pd.read_parquet(tmp_path / "errors.parquet").query("mode == 'rollout'").groupby("predictor")
    for name, means in errors[["final_error_mm", "energy_mm"]].mean().iterrows():
        assert means.to_dict() == pytest.approx({key: metrics["rollout"][name][key]["mean"] for key in means.index})
        assert (means.energy_mm == pytest.approx(means.final_error_mm)) == (name != "model")


def test_a_model_of_a_robots_planar_endpoints_maps_and_plans(episodes, tmp_path):
    """The simulator stands for the robot. Its log has no heights, no commands, and two rows a push."""
    objects = tmp_path / "objects"
    objects.mkdir()
    (objects / "tile.toml").write_text('kind = "box"\nsize = [0.1, 0.07, 0.015]')
    scene = SceneConfig(object=objects / "tile.toml", engine="mujoco")
    pushes = collect(tmp_path / "pushes", 150, scene, workers=1).load()
    pose = pushes.pose[:, [0, -1]].reshape(-1, 7)
    tip = pushes.tip[:, [0, -1]].reshape(-1, 3)
    columns = {"object_x": pose[:, 0], "object_y": pose[:, 1], "object_yaw": 2 * np.arctan2(pose[:, 5], pose[:, 6])}
    log = pd.DataFrame({"episode": np.arange(300) // 2, "time": np.arange(300) % 2 * 9.0, **columns})
    log.assign(object="tile", tip_x=tip[:, 0], tip_y=tip[:, 1]).to_csv(tmp_path / "log.csv", index=False)
    logs = import_logs(tmp_path / "logs", [tmp_path / "log.csv"], LogFormat(endpoints=True), objects=objects)
    train(logs, tmp_path / "model", LearnerConfig(members=1, epochs=60), workers=1)

    assert map_outcomes(tmp_path / "model", tmp_path / "map", workers=1)["map"]["agreement"] > 0.9
    methods = plan(tmp_path / "model", "pose", tmp_path / "plan", 4, workers=1)["methods"]
    assert methods["model"]["successes"] >= 3 and methods["random"]["successes"] == 0

    # From general it keeps its weights, but no longer claims to know pushes at other heights.
    tuned = train(logs, tmp_path / "tuned", LearnerConfig(epochs=1), init="general", workers=1)
    assert tuned.predict(logs.load()).familiar.all() and not tuned.predict(episodes).familiar.any()


def test_general_plans_by_its_name(tmp_path):
    assert plan("general", "flip", tmp_path, 1, scene={"object": "polyflap"}, workers=1)["methods"]["model"][
        "successes"
    ]

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from affordlab import (
    Command,
    LearnerConfig,
    Model,
    PushDataset,
    SceneConfig,
    categorise,
    collect,
    load_model,
    map_outcomes,
    plan,
    push,
    train,
)
from affordlab.core.episodes import Episodes, Prediction
from affordlab.core.goals import is_near, pose_on_table
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.objects.shape import AT_ORIGIN
from affordlab.core.pose import angle_between
from affordlab.core.pushing.state import SceneState
from affordlab.experiments.planning.trials import Trials
from affordlab.learners.dynamics.storage import save_model
from affordlab.learners.planning.poses import towards_pose
from affordlab.learners.planning.rules import rule_for_outcome
from affordlab.sim.pushing.building import build_scene


def test_planned_slides_beat_random_ones_and_a_run_extends(skilled_model_folder, tmp_path, blank_reports):
    plan(skilled_model_folder, "slide", tmp_path, 2, workers=1)
    first = pd.read_csv(tmp_path / "trials.csv")
    metrics = plan(skilled_model_folder, "slide", tmp_path, 8, workers=1)["methods"]
    trials, pushes = pd.read_csv(tmp_path / "trials.csv"), PushDataset(tmp_path / "pushes").load()
    pd.testing.assert_frame_equal(trials[:6], first)
    assert list(pushes.group) == list(trials.method) and list(pushes.outcome == "slide") == list(trials.success)
    assert metrics["model"]["successes"] >= 7 and metrics["random"]["successes"] <= 5
    assert (pushes.pose[0::3, 0] == pushes.pose[1::3, 0]).all() and np.ptp(pushes.pose[:, 0, :2], axis=0).min() > 0.03
    assert plan(skilled_model_folder, "slide", tmp_path, 2, workers=1)["methods"] == metrics


@pytest.mark.parametrize("outcome", ["flip", "tilt", "slide"])
def test_the_rule_is_a_fair_rival(scene, outcome):
    assert push(Command(*rule_for_outcome(scene.fixed, scene.strokes, outcome)[0])).outcome == [outcome]


def test_each_push_towards_a_pose_starts_where_the_last_one_left_off(tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.experiments.planning.trials._CANDIDATES", 40)
    data = collect(tmp_path / "data", 20, SceneConfig(start="random"), workers=1)
    train(data, tmp_path / "model", LearnerConfig(epochs=5), workers=1)
    plan(tmp_path / "model", "pose", tmp_path / "run", 1, (0.55, 0.05, 1.0), workers=1)
    pushes, goal = PushDataset(tmp_path / "run/pushes").load(), pose_on_table(AT_ORIGIN, 0.55, 0.05, 1.0)
    for row in pd.read_csv(tmp_path / "run/trials.csv").itertuples():
        own = pushes[pushes.group == row.method]
        assert len(own) == row.pushes and row.success == (row.off_mm <= 10 and row.off_deg <= 10)
        settled = np.isin(own.outcome, ["miss", "slide"])
        np.testing.assert_allclose(own.pose[1:, 0][settled[:-1]], own.pose[:-1, -1][settled[:-1]], atol=0.03)
        assert np.linalg.norm((own.pose[0, 0] - goal)[:3]) <= 0.1 and angle_between(own.pose[0, 0], goal) <= np.pi / 2


def test_random_goals_reach_as_far_as_stated(tmp_path):
    trials = Trials(tmp_path, build_scene(SceneConfig()), "pose", None, 0, "cpu")
    pairs = [(start := trials.start(n).pose, trials.goal_from(STANDARD_POLYFLAP, start, n)) for n in range(200)]
    starts, goals = map(np.array, zip(*pairs, strict=True))
    assert np.linalg.norm((starts - goals)[:, :3], axis=1).max() == pytest.approx(0.1, abs=0.002)
    assert np.degrees(angle_between(starts, goals)).max() == pytest.approx(90, abs=2)
    assert not any(is_near(STANDARD_POLYFLAP, *pair) for pair in pairs)


class Cart:
    """Stands for a model. A command's angle is how sharply it steers, and it never moves sideways."""

    def predict_from(self, state, commands):
        pose = state.pose
        planned = Episodes.planned(commands, pose, state.shape)
        way = np.linalg.norm(planned.pusher_path() - commands[:, None, :3], axis=-1) * np.sign(commands[:, 2:3])
        bend, yaw = 10 * commands[:, 3:4], 2 * np.arctan2(pose[5], pose[6])
        end = pose[0] + 1j * pose[1] + np.exp(1j * yaw) * (np.exp(1j * bend * way) - 1) / (1j * bend)
        half = (yaw + bend * way) / 2
        poses = np.dstack([end.real, end.imag, 0 * way, 0 * way, 0 * way, np.sin(half), np.cos(half)])
        return Prediction.of(planned, pose=poses, radius=0.001 + 0 * way, probability=np.eye(4)[[1] * len(way)])


def test_the_planner_looks_ahead_to_park_a_cart_sideways():
    rng, pose, goal = np.random.default_rng(0), pose_on_table(AT_ORIGIN, 0, 0, 0), pose_on_table(AT_ORIGIN, 0, 0.06, 0)

    def vary(commands):
        return np.clip(commands + rng.normal(size=commands.shape) * [0, 0, 0, 0.1, 0.004, 0], -4, 4)

    for left in range(4, 0, -1):
        candidates = rng.uniform([0, 0, -1, -3, 0.2, 1.5], [0, 0, 1, 3, 0.2, 1.5], (200, 6))
        if not is_near(STANDARD_POLYFLAP, pose, goal):
            state = SceneState(RigidObject.of(STANDARD_POLYFLAP), pose)
            pose = towards_pose(Cart(), state, candidates, goal, left, vary, rng).pose[0, -1]
    assert is_near(STANDARD_POLYFLAP, pose, goal)


def test_what_cannot_be_planned_is_named(skilled_model_folder, planar_episodes, tmp_path, refused):
    logs = planar_episodes(*np.random.default_rng(0).normal(size=(2, 10, 20, 2)))
    save_model(Model.untrained(logs), tmp_path / "logs", {})
    out = ["--out", tmp_path / "run"]
    assert "without a shape" in refused("plan", tmp_path / "logs", "--goal", "flip", *out)
    assert "without a shape" in refused("map", tmp_path / "logs", *out)
    assert "out of reach" in refused("plan", skilled_model_folder, "--goal", "pose", "--pose", 1.5, 0, 0, *out)
    assert "--start random" in refused("plan", skilled_model_folder, "--goal", "pose", *out)
    assert "with --goal pose" in refused("plan", skilled_model_folder, "--goal", "flip", "--pose", 0.6, 0, 0, *out)
    assert not (tmp_path / "run").exists()


def test_a_map_sets_the_models_belief_beside_the_simulator(skilled_model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.analysis.maps._BEARINGS", 6)
    monkeypatch.setattr("affordlab.analysis.maps._HEIGHTS", 3)
    metrics = map_outcomes(skilled_model_folder, tmp_path, workers=1)["map"]
    grid, pushes = pd.read_csv(tmp_path / "map.csv"), PushDataset(tmp_path / "pushes").load()
    assert list(grid.simulator) == list(pushes.outcome)
    np.testing.assert_allclose(
        grid.filter(regex="^p_"), load_model(skilled_model_folder).roll_out(pushes).probability, atol=1e-3
    )
    # Pushed head on, it tips from inside when high, and slides when low.
    assert list(grid.query("aim_deg == 0 and bearing_deg == 0").simulator[:2]) == ["slide", "flip"]
    assert metrics["agreement"] > metrics["commonest_share"]


@pytest.mark.parametrize("source", ["hidden", "sensorimotor"])
def test_categories_follow_the_outcomes(skilled_model_folder, dataset, episodes, tmp_path, source, request):
    if source == "sensorimotor":  # the other draws this kind of report
        request.getfixturevalue("blank_reports")
    categorise(skilled_model_folder, dataset, tmp_path, source, states=6)
    categories, machine = (
        pd.read_csv(tmp_path / "categories.csv").category,
        json.loads((tmp_path / "machine.json").read_text()),
    )
    assert adjusted_mutual_info_score(episodes.outcome, categories) > 0.4
    assert [state["last"] for state in machine["states"]] == list(
        np.bincount(categories, minlength=len(machine["states"]))
    )
    transitions = pd.DataFrame(machine["transitions"])
    np.testing.assert_allclose(transitions.groupby(["from", "input"]).probability.sum(), 1)
    assert len(machine["states"]) <= 6 and (tmp_path / "machine.dot").read_text().count("->") == len(transitions)


def test_neither_the_lstm_nor_the_machine_sees_an_outcome(dataset, model_folder, tmp_path, blank_reports):
    relabelled = PushDataset(shutil.copytree(dataset.path, tmp_path / "data"))
    for shard in dataset.shards():
        relabelled.write(replace(shard, outcome=shard.outcome[::-1]))
    train(relabelled, tmp_path / "model", LearnerConfig(epochs=4), workers=1)
    categorise(model_folder, dataset, tmp_path / "true", states=3)
    categorise(tmp_path / "model", relabelled, tmp_path / "false", states=3)
    assert (tmp_path / "true/machine.json").read_text() == (tmp_path / "false/machine.json").read_text()

"""A memory of earlier pushes: what it may read, what it gains, and `probe`."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import affordlab
from affordlab import AffordlabError, Episodes, LearnerConfig, PushDataset, SceneConfig, SimulatedRobot
from affordlab.analysis.metrics import error_mm
from affordlab.learners.dynamics.context import TrainingContext
from affordlab.learners.dynamics.examples import Examples
from affordlab.learners.dynamics.model import Model

TINY = {"hidden": 8, "members": 2, "epochs": 2, "next_epochs": 1}


@pytest.fixture(scope="module")
def boxes(hidden_physics):
    episodes = hidden_physics.load()
    return episodes[episodes.outcome != "miss"]


@pytest.fixture
def quick_probes(monkeypatch):
    monkeypatch.setattr("affordlab.experiments.probing.run.READOUT_PUSHES", 48)
    monkeypatch.setattr("affordlab.experiments.probing.trials._CANDIDATES", 30)


def final_error(model, episodes):
    return error_mm(episodes, model.predict(episodes))[:, -1].mean()


def test_other_pushes_of_an_object_lower_the_error_and_those_of_its_twin_do_not(adaptive, boxes):
    names = np.unique(boxes.object)
    of_the_next = replace(boxes, object=np.roll(names, 1)[np.searchsorted(names, boxes.object)])
    without = final_error(adaptive, boxes)
    assert final_error(adaptive.remembering(boxes), boxes) < 0.85 * without
    assert final_error(adaptive.remembering(of_the_next), boxes) > without


def test_context_does_not_cross_to_another_object_of_the_same_shape(adaptive, boxes):
    is_first = boxes.object == boxes.object[0]
    informed = adaptive.remembering(boxes[is_first])
    assert np.array_equal(informed.predict(boxes[~is_first]).pose, adaptive.predict(boxes[~is_first]).pose)
    assert not np.array_equal(informed.predict(boxes[is_first]).pose, adaptive.predict(boxes[is_first]).pose)


def test_a_push_is_no_context_for_itself_or_for_a_later_copy(adaptive, boxes):
    assert np.array_equal(adaptive.remembering(boxes[0]).predict(boxes[0]).pose, adaptive.predict(boxes[0]).pose)
    (in_turn,) = adaptive.in_turn(boxes[[0, 0, 1]])
    assert [evidence.any() for evidence in in_turn.evidence] == [False, False, True]


def test_the_order_of_the_context_does_not_matter_nor_where_it_was_pushed(adaptive, boxes):
    own = boxes[boxes.object == boxes.object[0]]
    earlier = own[1:][::-1]
    aside = np.array([0.3, -0.2, 0, 0, 0, 0, 0])
    moved = replace(
        earlier, pose=earlier.pose + aside, command=earlier.command + aside[:6], tip=earlier.tip + aside[:3]
    )
    expected = adaptive.remembering(own[1:]).predict(own[0]).pose
    assert adaptive.remembering(moved).predict(own[0]).pose == pytest.approx(expected, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), min_size=1, max_size=30), st.integers(0, 99))
def test_training_draws_only_other_pushes_of_the_same_object_and_none_twice(examples, seed):
    objects, pushes = np.array(examples).T
    rng = np.random.default_rng(seed)
    rows = np.arange(len(objects))
    counts = rng.integers(1, 6, len(rows))
    others, is_read = TrainingContext(Examples(), objects, pushes, 5).draw(rows, counts, rng)
    owners = rows.repeat(counts)[is_read]
    assert (objects[others[is_read]] == objects[owners]).all() and (pushes[others[is_read]] != pushes[owners]).all()
    assert len(set(zip(owners, others[is_read], strict=True))) == is_read.sum()


@pytest.mark.usefixtures("blank_reports")
def test_evaluate_scores_neither_what_it_shows_nor_a_planted_copy(adaptive, hidden_physics, tmp_path):
    episodes = hidden_physics.load()[:24]
    planted = Episodes.concatenate([episodes, replace(episodes[0], ids=np.array([24]))])
    metrics = affordlab.evaluate("adaptive", planted, tmp_path, context=3)
    errors = pd.read_parquet(tmp_path / "errors.parquet").query("mode == 'rollout' and predictor == 'model'")
    is_shown = episodes.ids % 8 < 3
    assert list(errors["episode"]) == list(episodes.ids[~is_shown]) and "shown to it" in metrics["summary"]
    by_hand = final_error(adaptive.remembering(episodes[is_shown]), episodes[~is_shown])
    assert errors["final_error_mm"].mean() == pytest.approx(by_hand, rel=1e-4)


def test_only_the_oracle_reads_the_physics(boxes):
    scrambled = replace(boxes, centre=boxes.centre[::-1], friction=boxes.friction[::-1])
    for flags, reads_physics in (({"context": 3}, False), ({"oracle": True}, True)):
        learner = LearnerConfig(**TINY, **flags)
        poses = [Model.untrained(data, learner).fit(data).predict(data).pose for data in (boxes, scrambled)]
        assert np.array_equal(*poses) != reads_physics


@pytest.mark.usefixtures("blank_reports")
def test_a_sweep_over_the_context_scores_the_same_episodes(hidden_physics, tmp_path):
    learner = LearnerConfig(**TINY)
    metrics = affordlab.sweep(hidden_physics, tmp_path, {"context": [0, 2]}, learner, folds=2, workers=1)
    assert pd.read_csv(tmp_path / "comparison.csv")["p_value"].notna().tolist() == [False, True]
    assert "a context of 2 pushes" in metrics["descriptions"][1][1]


def test_what_can_have_no_context_is_refused(varied, hidden_physics, tmp_path, refused):
    out = ["--out", tmp_path / "run"]
    assert "one push for each object" in refused("train", varied.path, "--context", 2, *out)
    assert "one push for each object" in refused("crossval", varied.path, "--context", 2, *out)
    assert "one push for each object" in refused("evaluate", "adaptive", varied.path, "--context", 2, *out)
    assert "none would be left" in refused("evaluate", "adaptive", hidden_physics.path, "--context", 8, *out)
    assert "no memory" in refused("probe", "general", *out)
    assert "reads only" in refused("probe", "adaptive", "--probes", 11, *out)
    assert "--oracle is a control" in refused("train", hidden_physics.path, "--oracle", "--context", 2, *out)
    assert not (tmp_path / "run").exists()
    with pytest.raises(AffordlabError, match="lack them"):
        affordlab.train(replace(hidden_physics.load(), centre=None), tmp_path / "run", LearnerConfig(oracle=True))


def test_a_probe_reports_what_its_pushes_teach_and_extends(adaptive, tmp_path, quick_probes):
    settings = {"probes": 2, "tests": 2, "workers": 1}
    affordlab.probe("adaptive", tmp_path, trials=2, **settings)
    curves = pd.read_csv(tmp_path / "curves.csv").set_index(["method", "probes"])["error_mm"]
    pushes = PushDataset(tmp_path / "pushes").load()
    test = pushes[pushes.group == "test"]
    assert len(pushes) == 12 and len(set(pushes.object)) == 2
    assert curves["chosen", 0] == curves["random", 0] == pytest.approx(final_error(adaptive, test), rel=1e-3)
    for method in ("chosen", "random"):
        informed = adaptive.remembering(pushes[pushes.group == method])
        assert curves[method, 2] == pytest.approx(final_error(informed, test), rel=1e-3)
    assert Image.open(io.BytesIO((tmp_path / "belief.gif").read_bytes())).n_frames > 10


@pytest.mark.usefixtures("blank_reports")
def test_a_robot_is_reset_once_for_each_object(tmp_path, quick_probes):
    robot = SimulatedRobot(SceneConfig(object="box", off_centre=0.5))
    resets = []
    reset = robot.reset
    robot.reset = lambda: resets.append(reset())
    for trials in (1, 2):
        affordlab.probe("adaptive", tmp_path, probes=1, trials=trials, tests=2, robot=robot, workers=1)
    table = pd.read_csv(tmp_path / "trials.csv").query("method == 'chosen'")
    assert len(resets) == 2 and "true_friction" not in table
    assert table["centre_x"].nunique() == 3  # alike before any push


@pytest.mark.usefixtures("blank_reports")
def test_a_plan_remembers_its_own_pushes_and_no_others(tmp_path, monkeypatch):
    remembered = []
    remembering = Model.remembering
    monkeypatch.setattr(Model, "remembering", lambda own, push: remembered.append(push) or remembering(own, push))
    monkeypatch.setattr("affordlab.experiments.planning.trials._CANDIDATES", 30)
    affordlab.plan("adaptive", "pose", tmp_path, 1, scene={"object": "box"}, workers=1)
    pushes = PushDataset(tmp_path / "pushes").load()
    assert np.array_equal(Episodes.concatenate(remembered).command, pushes.command[pushes.group == "model"])


def test_one_name_for_objects_of_different_physics_is_refused(boxes, tmp_path):
    with pytest.raises(AffordlabError, match="several objects"):
        affordlab.evaluate("adaptive", replace(boxes, object=np.full(len(boxes), "box")), tmp_path, context=2)


def test_a_push_is_known_again_as_a_log_and_is_remembered_once(adaptive, boxes):
    as_logged = replace(boxes[0], command=None, pose=boxes[0].pose + 1e-5)
    assert not adaptive.remembering(boxes[0]).evidence_for(as_logged).any()
    once = adaptive.remembering(boxes[0])
    assert np.array_equal(once.remembering(boxes[0]).evidence_for(boxes[1]), once.evidence_for(boxes[1]))

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError, LearnerConfig, Model, load_model
from affordlab.analysis.metrics import error_mm
from affordlab.learners.dynamics import baselines
from affordlab.learners.dynamics.contact import first_contact
from affordlab.learners.dynamics.motion import Body
from affordlab.learners.dynamics.storage import save_model

NETWORKS = ["default", "paper"]


def fitted(episodes, device="cpu", **settings):
    return Model.untrained(episodes, LearnerConfig(**settings)).to(device).fit(episodes)


def mean_error(predict, episodes):
    return error_mm(episodes, predict(episodes)).mean()


@pytest.fixture(scope="module", params=NETWORKS)
def brief_model(request, episodes):
    return fitted(episodes[:60], network=request.param, epochs=5)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_it_beats_the_trivial_predictors_on_pushes_that_it_never_saw(episodes, device):
    model = fitted(episodes[:90], device, epochs=60, members=1)
    test = episodes[90:]
    final_error = error_mm(test, model.roll_out(test))[:, -1].mean()
    final_error_if_still = error_mm(test, baselines.no_motion(test))[:, -1].mean()
    assert final_error < 0.6 * final_error_if_still
    assert mean_error(model.predict_next, test) < 0.9 * mean_error(baselines.constant_velocity, test)


@pytest.mark.parametrize("network", NETWORKS)
def test_a_random_walk_cannot_be_predicted(planar_episodes, network):
    object_walk, tip_walk = 0.001 * np.random.default_rng(0).normal(size=(2, 160, 30, 2)).cumsum(axis=2)
    walks = planar_episodes(object_walk, tip_walk)
    model = fitted(walks[:80], network=network, epochs=40)
    test = walks[80:]
    assert mean_error(model.predict_next, test) > 0.97 * mean_error(baselines.copy_last_frame, test)
    assert mean_error(model.roll_out, test) > 0.97 * mean_error(baselines.no_motion, test)


def test_from_a_log_it_learns_an_object_that_lags_behind_the_pusher(planar_episodes):
    tip = np.random.default_rng(0).normal(size=(80, 1, 2)) * np.linspace(0, 0.1, 30)[:, None]
    logs = planar_episodes(0.03 + 0.7 * tip, tip)
    training = logs[:60]
    test = logs[60:]
    model = Model.untrained(training, LearnerConfig(epochs=40))
    for name in model.networks.keys() - {"next"}:
        model.fit_part(name, training, seed=0)
    model.calibrate(training, seed=0)
    assert mean_error(model.roll_out, test) < 0.3 * mean_error(baselines.rigid_with_pusher, test)


@pytest.mark.parametrize("frame", [1, 2, 30])
def test_no_prediction_sees_the_frame_that_it_predicts(brief_model, episodes, frame):
    test = episodes[60:70]
    altered = {name: getattr(test, name).copy() for name in ("pose", "tip", "joint_pos", "joint_vel")}
    for values in altered.values():
        values[:, frame:] += 0.01
    other = replace(test, **altered, outcome=test.outcome[::-1])
    np.testing.assert_array_equal(brief_model.roll_out(test).pose, brief_model.roll_out(other).pose)
    next_of_test = brief_model.predict_next(test)
    next_of_other = brief_model.predict_next(other)
    for name in ("pose", "joint_vel"):
        plain = getattr(next_of_test, name)
        changed = getattr(next_of_other, name)
        np.testing.assert_allclose(plain[:, : frame + 1], changed[:, : frame + 1], atol=1e-9)
        assert np.abs(plain[:, frame + 1] - changed[:, frame + 1]).max() > 1e-6


def test_a_saved_model_predicts_the_same(brief_model, episodes, tmp_path):
    save_model(brief_model, tmp_path, {})
    loaded = load_model(tmp_path)
    test = episodes[55:65]
    np.testing.assert_array_equal(loaded.roll_out(test).pose, brief_model.roll_out(test).pose)
    np.testing.assert_array_equal(loaded.roll_out(test).radius, brief_model.roll_out(test).radius)
    np.testing.assert_array_equal(loaded.predict_next(test).joint_pos, brief_model.predict_next(test).joint_pos)
    assert list(loaded.has_seen(test)) == [True] * 5 + [False] * 5


def test_a_damaged_model_is_named(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    description = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(description | {"normalisation": {}}))
    with pytest.raises(AffordlabError, match=r"config\.json is damaged"):
        load_model(folder)
    (folder / "model.safetensors").write_bytes(b"half a file")
    with pytest.raises(AffordlabError, match="safetensors is damaged"):
        load_model(folder)


def test_training_leaves_torchs_global_state_alone(episodes):
    rng_state = torch.get_rng_state()
    thread_count = torch.get_num_threads()
    fitted(episodes[:10], epochs=1)
    assert torch.equal(rng_state, torch.get_rng_state())
    assert thread_count == torch.get_num_threads()


@given(st.integers(0, 999))
def test_a_motion_leads_from_one_pose_to_the_other(seed):
    rng = np.random.default_rng(seed)

    def random_poses():
        return np.hstack([rng.normal(size=(9, 3)), Rotation.random(9, rng=rng).as_quat()])[None]

    body = Body(centre=np.array([0.02, 0, 0.03]), radius=0.06)
    start = random_poses()
    end = random_poses()
    axes = Rotation.random(9, rng=rng).as_matrix()[None]
    reached = body.moved(start, body.motion(start, end, axes), axes)
    np.testing.assert_allclose(reached[..., :3], end[..., :3], atol=1e-9)
    np.testing.assert_allclose(np.abs((reached[..., 3:] * end[..., 3:]).sum(axis=-1)), 1)


def test_the_line_touches_where_the_simulator_moves_the_polyflap(episodes):
    contact = first_contact(episodes)
    clear = np.abs(contact.least_clearance) > 0.0039
    assert np.mean((contact.least_clearance[clear] < 0) == (episodes.outcome[clear] != "miss")) > 0.97


def test_baselines_are_exact_for_the_motion_that_they_assume(planar_episodes):
    yaw = np.linspace(0, 2, 20)
    tip = np.linspace([0, 0], [0.1, 0.05], 20)
    carried = planar_episodes((tip + 0.03 * np.column_stack([np.cos(yaw), np.sin(yaw)]))[None], tip[None])
    assert error_mm(carried, baselines.rigid_with_pusher(replace(carried, tip_yaw=yaw[None]))).max() < 1e-9
    gliding = planar_episodes(tip[None], tip[None])
    assert error_mm(gliding, baselines.constant_velocity(gliding))[:, 2:].max() < 1e-9
    assert error_mm(gliding, baselines.copy_last_frame(gliding))[:, 1:] == pytest.approx(np.hypot(100, 50) / 19)

"""The default network, through the shipped model and against geometry and mechanics."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError, Box, Episodes, LearnerConfig, Model, Prism, load_model
from affordlab.analysis.metrics import energy_mm, error_mm
from affordlab.analysis.reliability import reliability
from affordlab.core.objects.batches import Shapes, pose_error
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.shape import AT_ORIGIN
from affordlab.core.outcome import OUTCOMES, outcomes_of_futures
from affordlab.core.pose import make_pose, rotation_of, yaw_rotation
from affordlab.learners.dynamics.baselines import no_motion
from affordlab.learners.dynamics.geometric import sensing
from affordlab.learners.dynamics.geometric.futures import energy_score
from affordlab.learners.dynamics.geometric.quaternions import turn_between, turned
from affordlab.learners.dynamics.geometric.rollouts import _as_batch
from affordlab.learners.dynamics.geometric.steps import SIZES, steps_of
from affordlab.learners.shipped import SHIPPED

MIRRORED_POSE = np.array([1, -1, 1, -1, 1, -1, 1])


def test_general_predicts_new_objects_and_heeds_their_shapes(general, solids):
    assert not general.has_seen(solids).any()
    predicted = general.predict(solids, samples=16)
    error = error_mm(solids, predicted)[:, -1].mean()
    assert error < 0.25 * error_mm(solids, no_motion(solids))[:, -1].mean()
    assert energy_mm(solids, predicted).mean() < 0.85 * error
    assert 0.82 < reliability(solids, predicted)["coverage"] < 0.97
    swapped = general.roll_out(replace(solids, shapes=solids.shapes[::-1]))
    assert error_mm(solids, swapped)[:, -1].mean() > 2 * error
    assert sum(file.stat().st_size for file in SHIPPED["general"].iterdir()) <= 5_000_000


def test_general_tips_a_box_where_mechanics_does(general):
    """A box of half-depth d tips when pushed above d/μ, which is 37 mm here, and a little lower with a rough finger."""
    commands = np.array([[-0.06, 0, height, 0, 0.15, 1.5] for height in (0.012, 0.1)])
    low, high = general.predict_pushes(commands, AT_ORIGIN, Box((0.06, 0.08, 0.12))).probability
    assert low[OUTCOMES.index("slide")] > 0.8 and high[OUTCOMES.index("flip")] > 0.8


def test_a_push_that_may_flip_or_fall_back_shows_both(general):
    commands = np.array([[-0.06, 0, 0.1, 0, length, 1.5] for length in np.linspace(0.03, 0.11, 81)])
    box = Box((0.06, 0.08, 0.12))
    predicted = general.predict_pushes(commands, AT_ORIGIN, box, samples=64)
    flips = outcomes_of_futures(predicted.shapes, predicted.samples) == OUTCOMES.index("flip")
    assert flips[0].mean() < 0.05 and flips[-1].mean() > 0.9
    doubtful = np.abs(flips.mean(axis=1) - 0.5).argmin()
    assert 0.25 < flips[doubtful].mean() < 0.75
    assert predicted.probability[doubtful, OUTCOMES.index("flip")] == pytest.approx(flips[doubtful].mean(), abs=0.25)
    assert predicted.radius[doubtful, -1] > 3 * predicted.radius[0, -1]


def test_samples_start_at_the_first_frame_and_follow_their_seed(general, solids):
    first, again, other = (general.predict(solids[:30], samples=4, seed=seed) for seed in (0, 0, 1))
    assert first.samples.shape == (30, 4, 70, 7) and general.predict(solids[:30]).samples is None
    assert (first.samples[:, :, 0] == solids.pose[:30, None, 0]).all()
    assert (first.samples == again.samples).all() and (first.samples != other.samples).any()
    assert (first.pose == other.pose).all() and (first.radius == other.radius).all()
    last = general.predict(solids[:30], samples=4, sample_frames=[-1])
    np.testing.assert_allclose(last.samples[:, :, 0], first.samples[:, :, -1], atol=1e-5)
    for bad in ({"samples": -1}, {"samples": 10**9}, {"samples": 2, "sample_frames": [70]}):
        with pytest.raises(AffordlabError, match="sample"):
            general.predict(solids[:30], **bad)


def test_a_prediction_does_not_depend_on_the_others_in_its_batch(general, solids):
    together = general.predict(solids[:40])
    for row in range(0, 40, 5):
        alone = general.predict(solids[row])
        np.testing.assert_allclose(alone.pose[0], together.pose[row], atol=2e-4)
        np.testing.assert_allclose(alone.radius[0], together.radius[row], rtol=0.02)


def test_a_slow_push_draws_out_no_others_frames(general):
    commands = np.array([[0.7, 0, 0.07, np.pi, 0.2, duration] for duration in (1.5, 60)])
    alone, both = (
        general.predict_pushes(own, AT_ORIGIN + np.eye(7)[0] * 0.56, STANDARD_POLYFLAP)
        for own in (commands[:1], commands)
    )
    np.testing.assert_allclose(both.pose[:1], alone.pose, atol=1e-4)
    assert both.time[0, -1] < 3 and both.time[1, -1] > 60


def test_what_it_has_learned_does_not_calibrate_it_again(episodes):
    model = Model.untrained(episodes[:20]).partial_fit(episodes[:20], steps=0)
    assert model.partial_fit(episodes[15:30], steps=0).calibration["episodes"] == 10


def test_pushes_that_all_miss_move_nothing(general, solids):
    episodes = replace(solids[:3], command=solids.command[:3] * [1, 1, 1, 1, 0, 1])
    predicted = general.predict(episodes, samples=2)
    assert error_mm(predicted, no_motion(episodes)).max() < 1e-9
    assert (predicted.samples == episodes.pose[:, None, :1]).all()


def test_a_prediction_moves_turns_and_mirrors_with_its_scene(general, solids):
    episodes = solids[:30]
    turn = yaw_rotation(np.array(1.0))
    shift = np.array([0.1, -0.2, 0])

    def moved(pose):
        return make_pose(pose[..., :3] @ turn.T + shift, turn @ rotation_of(pose))

    command = np.hstack([episodes.command[:, :3] @ turn.T + shift, episodes.command[:, 3:] + [1, 0, 0]])
    plain = general.roll_out(episodes)
    elsewhere = general.roll_out(replace(episodes, pose=moved(episodes.pose), command=command))
    assert error_mm(elsewhere, replace(plain, pose=moved(plain.pose))).max() < 0.5
    image = replace(
        episodes,
        pose=episodes.pose * MIRRORED_POSE,
        command=episodes.command * [1, -1, 1, -1, 1, 1],
        shapes=episodes.shapes.mirrored(),
    )
    assert error_mm(general.roll_out(image), replace(plain, pose=plain.pose * MIRRORED_POSE)).max() < 0.5
    assert error_mm(plain, no_motion(plain)).max() > 20


def test_a_logged_path_is_as_good_as_its_command(general, solids):
    episodes = solids[:60]
    logged = general.roll_out(replace(episodes, command=None, tip=episodes.pusher_path()))
    assert np.quantile(error_mm(logged, general.roll_out(episodes)).max(axis=1), 0.9) < 1


def test_a_path_may_bend_and_go_on_for_long(general):
    """The finger pushes a flat box along x, goes round it, and pushes it along y."""
    corners = np.array([[-0.06, 0], [0.012, 0], [-0.02, 0], [-0.02, -0.08], [0.06, -0.08], [0.06, 0.002]])
    time = np.linspace(0, 6, 400)
    tip = np.column_stack([*(np.interp(time, np.linspace(0, 5, 6), axis) for axis in corners.T), 0.011 + 0 * time])
    pose = np.tile(AT_ORIGIN, (1, 400, 1))
    episode = Episodes(
        np.arange(1), np.array(["0"]), time[None], pose, tip[None], shapes=Shapes.of(Box((0.08, 0.08, 0.03)))
    )
    position = general.roll_out(episode).pose[0, :, :2]
    np.testing.assert_allclose(position[130], [0.06, 0], atol=0.008)
    np.testing.assert_allclose(position[-1], [0.06, 0.05], atol=0.015)


@pytest.mark.parametrize("delay", [0, 0.12])
def test_a_camera_that_lags_the_robot_is_found_out(delay):
    rng = np.random.default_rng(0)
    time = np.tile(np.linspace(0, 3, 70), (12, 1))
    velocity = rng.uniform(-0.05, 0.05, (12, 1, 3)) * [1, 1, 0]
    stop = rng.uniform(1, 2.5, (12, 1))

    def path(seconds):
        """The log begins while the pusher moves."""
        return velocity * np.minimum(seconds, stop)[..., None]

    pose = np.dstack([path(time - delay) + 0.03, np.broadcast_to([0, 0, 0, 1], (12, 70, 4))])
    log = Episodes(ids=np.arange(12), group=np.arange(12).astype(str), time=time, pose=pose, tip=path(time))
    untrained = Model.untrained(log[:8])
    assert untrained.normalisation["scales"]["delay"] == delay
    assert error_mm(log[8:], untrained.predict(log[8:]))[:, -1].max() < 0.01


def test_gradients_agree_with_finite_differences(episodes):
    model = load_model("general")
    model.networks.double()
    touching = episodes[episodes.outcome != "miss"][:8]
    weights = torch.tensor(np.random.default_rng(0).normal(size=(70, 7)))

    def scores(commands):
        return (model.differentiable_rollout(commands, touching.pose[0, 0], STANDARD_POLYFLAP) * weights).sum(
            dim=(1, 2)
        )

    commands = torch.tensor(touching.command, requires_grad=True)
    scores(commands).sum().backward()
    # The geometry has tiny jumps, which a single difference may cross.
    by_size = []
    with torch.no_grad():
        at_rest = scores(commands)
        for size in (-3e-7, -2e-7, -1e-7, 1e-7, 2e-7):
            nudges = size * torch.eye(6, dtype=torch.float64)
            by_size.append(torch.stack([(scores(commands + nudge) - at_rest) / size for nudge in nudges], 1))
    differences = torch.stack(by_size).median(dim=0).values
    assert ((commands.grad - differences).norm(dim=1) / differences.norm(dim=1)).max() < 0.01
    assert differences.abs().amax(dim=0).min() > 0.1

    poses = model.differentiable_rollout(commands, touching.pose[0, 0], STANDARD_POLYFLAP).detach().numpy()
    predicted = model.predict_pushes(touching.command, touching.pose[0, 0], STANDARD_POLYFLAP)
    assert pose_error(touching.shapes, poses, predicted.pose).max() < 1e-6


def test_training_rolls_out_as_predicting_does(general, solids):
    opening = solids[:20].opening()
    scales = general.dynamics.scales
    for network in (general.dynamics.members[0], *two_layers(solids).dynamics.members):
        batch = _as_batch(network, opening, steps_of(opening, scales), scales)
        torch.testing.assert_close(network.for_training(batch).poses, network(batch).poses, atol=1e-4, rtol=0)


def two_layers(episodes):
    model = Model.untrained(episodes[:20], LearnerConfig(features="object", layers=2, hidden=16, members=1))
    torch.nn.init.normal_(model.dynamics.members[0].output.weight, generator=torch.Generator().manual_seed(0))
    return model


def test_the_steps_cover_each_push_to_its_last_frame(general, solids):
    steps = steps_of(solids.opening(), general.dynamics.scales)
    sizes = steps.steps[..., SIZES].reshape(len(solids), -1)
    np.testing.assert_allclose(steps.moment_of_frame[:, -1], (sizes > 1e-9).sum(axis=1), atol=1e-6)
    np.testing.assert_allclose(steps.frame_of_moment[steps.counts > 0, -1], 69)
    assert (solids.outcome[steps.counts == 0] == "miss").mean() > 0.97


@given(st.integers(0, 999))
def test_the_sensed_gap_is_shapelys(seed):
    rng = np.random.default_rng(seed)
    ell = Prism(((0, 0), (0.1, 0), (0.1, 0.03), (0.03, 0.03), (0.03, 0.1), (0, 0.1)), 0.05)
    yaw, heading = rng.uniform(-3, 3, 2)
    tip = np.append(rng.uniform(-0.08, 0.08, 2), 0)
    situation = np.concatenate([np.zeros(3), Rotation.from_euler("z", yaw).as_quat(), tip, np.zeros(3), [heading]])
    body = np.zeros(sensing.BODY)
    body[:3] = ell.centre_of_mass
    body[[sensing.RADIUS, sensing.BALL_RADIUS]] = ell.radius, 0.008
    sensed = sensing.sense(situation[None], rng.choice([-1.0, 1.0], 1), body[None], ell.packed[None], np.zeros(1, int))
    outline = (np.array(ell.outline) - ell.centre_of_mass[:2]) @ yaw_rotation(np.array(yaw))[:2, :2].T
    gap = shapely.Polygon(outline).distance(shapely.Point(tip[:2])) - 0.008
    assert sensed[0, sensing.OWN_AXES + 10] == pytest.approx(np.tanh(gap / 0.02), abs=1e-6)


@given(st.integers(0, 999))
def test_turns_are_scipys(seed):
    start, turn = Rotation.random(2, rng=seed)
    end = turned(torch.tensor(start.as_quat()), torch.tensor(turn.as_rotvec()))
    assert Rotation.from_quat(end.numpy()).approx_equal(turn * start, atol=1e-5)
    found = turn_between(2 * torch.tensor(start.as_quat()), -end, torch.zeros(3, dtype=torch.float64))
    np.testing.assert_allclose(found, turn.as_rotvec(), atol=1e-5)
    spun = torch.tensor((start * Rotation.from_euler("z", 1 + seed % 2)).as_quat())
    assert turn_between(torch.tensor(start.as_quat()), spun, torch.tensor([0, 0, 1.0]).double()).norm() < 1e-6


def test_the_energy_score_is_least_for_the_true_distribution():
    generator = torch.Generator().manual_seed(0)
    truth = torch.randn(20_000, 1, generator=generator)
    scores = [energy_score(size * torch.randn(20_000, 4, 1, generator=generator), truth).mean() for size in (0.5, 1, 2)]
    assert scores[1] == pytest.approx(1 / np.sqrt(np.pi), abs=0.015)
    assert scores[1] < min(scores[0], scores[2]) - 0.02

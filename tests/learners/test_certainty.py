from dataclasses import replace

import numpy as np
import pytest

from affordlab import Episodes, LearnerConfig, Model, load_model, train
from affordlab.analysis.metrics import error_mm
from affordlab.analysis.reliability import reliability
from affordlab.core.episodes import Prediction
from affordlab.core.objects.batches import Shapes
from affordlab.core.outcome import OUTCOMES, one_hot
from affordlab.core.pose import make_pose, rotation_of, yaw_rotation
from affordlab.datasets.sources import Stream
from affordlab.learners.dynamics import examples
from affordlab.learners.dynamics.baselines import no_motion
from affordlab.learners.dynamics.certainty import CalibrationSet, calibrate, probability_of, radius_of
from affordlab.learners.dynamics.motion import views_of
from affordlab.learners.dynamics.uncertainty_features import UncertaintyFeatures


@pytest.fixture(scope="module")
def varied_episodes(varied):
    return varied.load()


@pytest.fixture(scope="module")
def shape_model(varied_episodes):
    """Only its rollout networks are trained, since no test here asks it for a next frame."""
    model = Model.untrained(varied_episodes, LearnerConfig(epochs=12))
    for name in model.rollouts.networks:
        model.fit_network(name, varied_episodes, seed=0)
    return model.calibrate(varied_episodes, seed=0)


def synthetic(rng, count):
    """Errors whose scale the first feature gives, and outcomes whose logits the features are."""
    for_radius = rng.normal(size=(count, 10, 5))
    logits = rng.normal(size=(count, 4))
    error = 0.01 * np.exp(for_radius[..., 0]) * rng.exponential(size=(count, 10))
    outcome = np.array(OUTCOMES)[(logits + rng.gumbel(size=(count, 4))).argmax(axis=1)]
    return CalibrationSet(UncertaintyFeatures(for_radius, for_outcome=logits, for_risk=logits), error, outcome)


def test_calibration_recovers_known_noise():
    rng = np.random.default_rng(0)
    calibration = calibrate([synthetic(rng, 3000)])
    test = synthetic(rng, 5000)

    radius = radius_of(test.features, calibration)
    true_radius = 0.01 * np.log(10) * np.exp(test.features.for_radius[..., 0])
    np.testing.assert_allclose((test.error <= radius).mean(axis=0), 0.9, atol=0.025)
    assert np.median(np.abs(np.log(radius / true_radius))) < 0.15

    probability = probability_of(test.features, calibration)
    odds = np.exp(test.features.for_outcome)
    assert np.abs(probability - odds / odds.sum(axis=1, keepdims=True)).mean() < 0.02


def test_many_pushes_teach_a_risk_that_no_slope_shows():
    rng = np.random.default_rng(0)

    def risky_near_zero(count):
        plain = synthetic(rng, count)._replace(outcome=np.full(count, "slide"))
        size = np.where(np.abs(plain.features.for_risk[:, :1]) < 0.5, 0.02, 0.002)
        return plain._replace(error=size * rng.exponential(size=(count, 10)))

    held_out = risky_near_zero(1500)
    test = risky_near_zero(4000)
    linear = radius_of(test.features, calibrate([held_out]))
    learned = radius_of(test.features, calibrate([held_out], trained_on=[risky_near_zero(5000)]))
    np.testing.assert_allclose((test.error <= learned).mean(axis=0), 0.9, atol=0.03)
    assert learned[:, -1].mean() < 0.7 * linear[:, -1].mean()


def test_reliability_tells_a_true_radius_from_a_false_one(episodes):
    still = no_motion(episodes)
    error = error_mm(episodes, still) / 1000
    certain = one_hot(episodes.outcome).astype(float)
    familiar = np.ones(len(episodes), dtype=bool)

    def reliability_with(radius, probability):
        return reliability(episodes, Prediction.of(still, radius=radius, probability=probability, familiar=familiar))

    right = reliability_with(1.01 * error, certain)
    wrong = reliability_with(0.99 * error, certain[:, ::-1])
    assert (right["coverage"], right["brier"]["model"]) == (1, 0)
    assert (wrong["coverage"], wrong["brier"]["model"]) == (0, 2)
    assert right["pushes"] == (episodes.outcome != "miss").sum()


def test_only_episodes_that_no_gradient_saw_calibrate(dataset, model_folder, tmp_path):
    first = load_model(model_folder)
    assert first.calibration["episodes"] == len(first.memory.held_out) == 12
    again = train(dataset, tmp_path, LearnerConfig(epochs=1), init=model_folder, seed=1, workers=1)
    assert set(again.memory.held_out) < set(first.memory.held_out)


def test_far_outside_its_training_it_says_so(model_folder, shape_model, episodes, varied_episodes):
    model = load_model(model_folder)
    known = episodes[:20]
    others = varied_episodes[:20]
    assert model.roll_out(known).familiar.all()
    assert shape_model.roll_out(others).familiar.all()

    polyflap = others.shapes.each[0]
    giant = replace(polyflap, outline=tuple((4 * x, 4 * y) for x, y in polyflap.outline))
    for asked, strange in (
        (model, replace(known, command=known.command * [1, 1, 1, 1, 1, 0.3])),
        (model, replace(known, shapes=others.shapes)),
        (shape_model, replace(others, shapes=Shapes.of(giant, 20))),
    ):
        answer = asked.roll_out(strange)
        assert not answer.familiar.any()
        assert (answer.probability == 0.25).all()
        assert (answer.radius[:, -1] > 0.1).all()


def test_the_shape_model_learns_and_heeds_the_shape(shape_model, varied_episodes):
    episodes = varied_episodes
    predicted = shape_model.roll_out(episodes)
    assert error_mm(episodes, predicted).mean() < 0.8 * error_mm(episodes, no_motion(episodes)).mean()
    swapped = shape_model.roll_out(replace(episodes, shapes=episodes.shapes[::-1]))
    assert error_mm(episodes, swapped).mean() > 1.1 * error_mm(episodes, predicted).mean()


def test_pushes_that_all_miss_move_nothing(shape_model, varied_episodes):
    episodes = varied_episodes[:3]
    predicted = shape_model.roll_out(replace(episodes, command=episodes.command * [1, 1, 1, 1, 0, 1]))
    assert error_mm(predicted, no_motion(episodes)).max() < 1e-6


def test_a_prediction_moves_turns_and_mirrors_with_its_scene(shape_model, varied_episodes):
    episodes = varied_episodes[:30]
    turn = yaw_rotation(np.array(1.0))
    shift = np.array([0.1, -0.2, 0])

    def moved(pose):
        return make_pose(pose[..., :3] @ turn.T + shift, turn @ rotation_of(pose))

    command = np.hstack([episodes.command[:, :3] @ turn.T + shift, episodes.command[:, 3:] + [1, 0, 0]])
    plain = shape_model.roll_out(episodes)
    elsewhere = shape_model.roll_out(replace(episodes, pose=moved(episodes.pose), command=command))
    assert error_mm(elsewhere, replace(plain, pose=moved(plain.pose))).max() < 0.5
    mirrored = replace(views_of(episodes, True)[1], joint_pos=episodes.joint_pos, joint_vel=episodes.joint_vel)
    assert error_mm(shape_model.roll_out(mirrored), views_of(plain, True)[1]).max() < 0.5
    assert error_mm(plain, no_motion(plain)).max() > 20


def test_streaming_from_disk_trains_the_same_model(dataset, episodes, model_folder, monkeypatch):
    monkeypatch.setattr(examples, "_MOST_IN_MEMORY", 1000)
    monkeypatch.setattr("affordlab.datasets.push_dataset.PushDataset.load", None)
    stream = Stream(dataset)
    assert (Episodes.concatenate(list(stream.chunks())).pose == episodes.pose).all()
    streamed = Model.untrained(stream, LearnerConfig(epochs=4)).fit(stream)
    np.testing.assert_array_equal(
        streamed.roll_out(episodes).radius, load_model(model_folder).roll_out(episodes).radius
    )


@pytest.mark.parametrize("held_out", [4, 9, 16, 45])
def test_a_radius_from_few_pushes_is_wide_and_not_wrong(held_out):
    rng = np.random.default_rng(0)
    test = synthetic(rng, 1000)
    coverages = []
    for _ in range(40):
        radius = radius_of(test.features, calibrate([synthetic(rng, held_out)]))
        coverages.append((test.error <= radius)[:, -1].mean())
    assert np.mean(coverages) >= 0.9
    assert min(coverages) >= 0.75


def test_repeats_add_no_evidence():
    rng = np.random.default_rng(0)
    held = synthetic(rng, 100)
    assert calibrate([held])["offsets"]
    assert calibrate([held], push_of=np.arange(100) % 5)["offsets"] is None


def test_a_small_model_covers_what_it_never_saw(episodes):
    training = episodes[:30]
    test = episodes[30:]
    model = Model.untrained(training, LearnerConfig(epochs=3)).fit(training)
    assert reliability(test, model.roll_out(test))["coverage"] >= 0.95

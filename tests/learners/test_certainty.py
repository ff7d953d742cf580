from dataclasses import replace

import numpy as np
import pytest

from affordlab import Box, Episodes, LearnerConfig, Model, load_model, train
from affordlab.analysis.metrics import error_mm
from affordlab.analysis.reliability import reliability
from affordlab.core.episodes import Prediction
from affordlab.core.objects.batches import Shapes
from affordlab.core.outcome import OUTCOMES, one_hot
from affordlab.datasets.sources import Stream
from affordlab.learners.dynamics import examples
from affordlab.learners.dynamics.baselines import no_motion
from affordlab.learners.dynamics.calibration import CalibrationSet, calibrate, probability_of, radius_of


def synthetic(rng, count, exponent=1.0):
    """Errors whose scale is a power of the spread, and outcomes that happen as often as their shares say."""
    spread = 0.02 * np.exp(rng.normal(size=count))
    error = 0.02 * (spread / 0.02) ** exponent * rng.exponential(size=count)
    shares = rng.dirichlet(np.full(4, 0.3), count)
    outcome = np.array(OUTCOMES)[(np.log(shares + 1e-12) + rng.gumbel(size=(count, 4))).argmax(axis=1)]
    return CalibrationSet(spread, error, shares, outcome)


@pytest.mark.parametrize("exponent", [1.0, 0.5])
def test_calibration_recovers_known_noise_at_every_size(exponent):
    """With the lower exponent, small spreads are far too sure and large ones far too cautious."""
    rng = np.random.default_rng(0)
    calibration = calibrate(synthetic(rng, 4000, exponent))
    test = synthetic(rng, 8000, exponent)
    radius = radius_of(test.spread, calibration)
    for quarter in np.array_split(radius.argsort(), 4):
        assert (test.error <= radius)[quarter].mean() == pytest.approx(0.9, abs=0.035)
    true_radius = 0.02 * np.log(10) * (test.spread / 0.02) ** exponent
    assert np.median(np.abs(np.log(radius / true_radius))) < 0.15
    assert np.abs(probability_of(test.outcome_shares, calibration) - test.outcome_shares).mean() < 0.02


def test_futures_that_say_nothing_of_the_outcome_are_doubted():
    held_out = synthetic(np.random.default_rng(0), 1000)
    calibration = calibrate(held_out._replace(outcome=held_out.outcome[::-1]))
    assert np.abs(probability_of(held_out.outcome_shares, calibration) - 0.25).max() < 0.08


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


def test_far_outside_its_training_it_says_so(model_folder, general, episodes, solids):
    model = load_model(model_folder)
    known = episodes[:20]
    others = solids[:20]
    assert model.roll_out(known).familiar.all()
    assert general.roll_out(others).familiar.all()

    for asked, strange in (
        (model, replace(known, command=known.command * [1, 1, 1, 1, 1, 0.3])),
        (model, replace(known, command=known.command * [1, 1, 1, 1, 3, 1])),
        (model, replace(known, shapes=others.shapes)),
        (general, replace(others, shapes=Shapes.of(Box((0.6, 0.5, 0.1)), 20))),
        (general, replace(others, finger_radius=np.full(20, 0.025))),
    ):
        answer = asked.roll_out(strange)
        assert not answer.familiar.any()
        assert (answer.probability == 0.25).all()
        assert (answer.radius[:, -1] > strange.command[:, 4] + strange.shapes.radius).all()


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
        radius = radius_of(test.spread, calibrate(synthetic(rng, held_out)))
        coverages.append((test.error <= radius).mean())
    assert np.mean(coverages) >= 0.9
    assert min(coverages) >= 0.75


def test_repeats_add_no_evidence():
    rng = np.random.default_rng(0)
    held = synthetic(rng, 100)
    assert calibrate(held)["offsets"]
    assert not calibrate(held, push_of=np.arange(100) % 5)["offsets"]


def test_a_small_model_covers_what_it_never_saw(episodes):
    training = episodes[:30]
    test = episodes[30:]
    model = Model.untrained(training, LearnerConfig(epochs=3)).fit(training)
    assert reliability(test, model.roll_out(test))["coverage"] >= 0.95

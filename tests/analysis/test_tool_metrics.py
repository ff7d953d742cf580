import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, average_precision_score

from affordlab.analysis.tools.directions import find_directions, movement
from affordlab.analysis.tools.metrics import chance_scores, judging_scores


@pytest.fixture(scope="module")
def truth(reaching):
    return reaching.instances("train")


def values(scores):
    return {name: score.value for name, score in scores.items()}


def test_true_masks_and_labels_score_100_in_any_order_of_slots(truth):
    slots = np.array([0, 3, 1, 2], dtype=np.uint8)[truth.masks]
    scores = judging_scores(truth, slots, truth.applicable[:, [1, 2, 0]].astype(float))
    assert values(scores) == pytest.approx(dict.fromkeys(["TU", "TD", "TD-foreground", "TS"], 100))


def test_shuffled_ones_score_by_chance(truth):
    random, chance = np.random.default_rng(0), values(chance_scores(truth))
    guesses = [np.where(truth.kinds != "", random.random(truth.kinds.shape), -np.inf) for _ in range(30)]
    scores = [values(judging_scores(truth, truth.masks, guess)) for guess in guesses]
    for name in ("TU", "TS"):
        assert np.mean([each[name] for each in scores]) == pytest.approx(chance[name], abs=2)
    scattered = random.permuted(truth.masks.reshape(len(truth), -1), axis=1).reshape(truth.masks.shape)
    shuffled = values(judging_scores(truth, scattered, truth.applicable.astype(float)))
    assert (shuffled["TD"], shuffled["TU"], shuffled["TS"]) == pytest.approx((0, chance["TU"], 0), abs=0.5)


def test_imperfect_masks_against_scikit_learn_and_the_hungarian_method(truth):
    truth, random = truth[:60], np.random.default_rng(0)
    slots = np.where(random.random(truth.masks.shape) < 0.015, random.integers(4, size=truth.masks.shape), truth.masks)
    utility, given = random.random((60, 3)), []
    for masks, found, own in zip(truth.masks, slots, utility, strict=True):
        tools = range(1, masks.max() + 1)
        iou = np.array(
            [
                [((masks == t) & (found == s)).sum() / ((masks == t) | (found == s)).sum() for s in (1, 2, 3)]
                for t in tools
            ]
        )
        given += [own[s] * (iou[t, s] >= 0.8) for t, s in zip(*linear_sum_assignment(-iou), strict=True)]
    scores, pairs = values(judging_scores(truth, slots, utility)), list(zip(truth.masks, slots, strict=True))
    assert 0.1 < np.mean(np.array(given) == 0) < 0.9
    assert scores["TU"] == pytest.approx(100 * average_precision_score(truth.applicable[truth.kinds != ""], given))
    assert scores["TD"] == pytest.approx(100 * np.mean([adjusted_rand_score(a.ravel(), b.ravel()) for a, b in pairs]))
    foreground = [adjusted_rand_score(a[a > 0], b[a > 0]) for a, b in pairs]
    assert scores["TD-foreground"] == pytest.approx(100 * np.mean(foreground))


def test_planted_directions_are_found():
    random = np.random.default_rng(0)
    properties, planted = random.uniform([12, 2, 0], [40, 6, 18], (600, 3)), random.normal(size=(3, 16)) / 3
    found = find_directions(properties @ planted + random.normal(0, 0.01, (600, 16)), properties, random)
    np.testing.assert_allclose(found.steps, planted, atol=0.01)
    assert found.explained.min() > 0.99 and found.by_chance.max() < 0.1
    moved = movement(found.readings, 5 * planted[2:])
    assert [moved[name]["mean"] for name in ("length", "width", "hook")] == pytest.approx([0, 0, 5], abs=0.1)

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from affordlab.analysis.metrics import confusion, score_episodes, summarise
from affordlab.datasets.features import Normaliser

UNIT = Normaliser(np.zeros(26), np.ones(26))


def test_scores_of_known_errors(episodes):
    truth = episodes[:3]
    shifted = truth.pose + np.array([0.003, 0.004, 0, 0, 0, 0, 0])
    guess = replace(truth, pose=shifted, joint_pos=truth.joint_pos + 0.01, joint_vel=truth.joint_vel + 0.2)
    scores = score_episodes(truth, guess, "next", UNIT)
    assert scores["mean_error_mm"] == pytest.approx(5)
    assert scores["mse"] == pytest.approx((0.005**2 + 7 * 0.01**2 + 7 * 0.2**2) / 26)
    speed_errors = 0.2 / truth.origin.joint_speed_limits
    assert scores["sse"] == pytest.approx(
        69 / 2 * ((0.005 / 0.7) ** 2 + 7 * (0.01 / np.pi) ** 2 + sum(speed_errors**2))
    )


def test_scores_of_a_known_turn(episodes):
    truth = replace(episodes[:1], pose=np.tile([0, 0, 0, 0, 0, 0, 1.0], (1, 70, 1)), outcome=np.array(["miss"]))
    pose = truth.pose.copy()
    pose[:, -1, 3:] = Rotation.from_euler("z", 60, degrees=True).as_quat()
    scores = score_episodes(truth, replace(truth, pose=pose, joint_pos=None, joint_vel=None), "rollout", UNIT)
    # Turned by 60°, a corner moves as far as it lies from the axis.
    assert scores["final_error_mm"] == pytest.approx((4 * 50 + 2 * np.hypot(100, 50)) / 6)
    assert scores["final_angle_deg"] == pytest.approx(60)
    assert scores["sse"] == pytest.approx(1 / 18)
    assert scores["outcome_accuracy"] == 0


def test_repeats_within_a_group_do_not_shrink_the_standard_error():
    values = np.random.default_rng(0).normal(size=12)
    summary = summarise(np.repeat(values, 5), np.repeat(np.arange(12), 5), np.repeat([0, 1], 30))
    assert summary["standard_error"] == pytest.approx(stats.sem(values))
    assert summary["by_fold"] == pytest.approx([values[:6].mean(), values[6:].mean()])


def test_confusion_has_a_row_for_each_truth():
    assert confusion(np.array(["miss", "miss"]), np.array(["flip", "miss"]))[0] == [1, 0, 0, 1]

"""Faults are planted in known motion; exactly they must go."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affordlab import AffordlabError, LogFormat
from affordlab.datasets.logs import faults
from affordlab.datasets.logs.cleaning import Cleaner
from affordlab.datasets.logs.pushes import resample
from affordlab.datasets.logs.rows import RowFile, Rows

POSE = ["object_x", "object_y", "object_yaw"]


def steady(speed=0.001, rows=100, start=(0.2, 0.1, 0.5), noise=0.0001):
    """`speed` is in metres a row."""
    row = np.arange(rows)[:, None]
    pose = start + row * [speed, 0, 0.005] + noise * np.random.default_rng(0).normal(size=(rows, 3))
    return pd.DataFrame(np.hstack([row / 30, pose]), columns=["time", *POSE])


def clean(log, log_format, path):
    with RowFile() as file:
        cleaner = Cleaner([Rows(tuple(log), log.to_numpy(float), log.index.to_numpy(), {})], file, log_format, path)
        return [rows for episode in cleaner.episodes() for rows in cleaner.pushes(episode)], cleaner.drops


def dropped(log, **settings):
    return sorted(int(line) for drop in clean(log, LogFormat(**settings), Path("log"))[1] for line in drop.lines)


@given(
    st.sampled_from([0, 0.001, 0.02]), st.integers(0, 99), st.sampled_from([(0, 0.008, 0), (0, 0, 1.6), (0.3, 0.3, 3)])
)
def test_one_wild_row_goes_at_any_speed_and_place(speed, row, error):
    log = steady(speed)
    log.loc[row, POSE] += np.multiply(error, 10 if speed > 0.01 and row in (0, 99) else 1)
    assert dropped(log) == [row]


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
def test_a_longer_leap_away_and_back_goes(rows):
    log = steady()
    log.loc[40 : 39 + rows, "object_yaw"] += 1.6
    assert dropped(log) == list(range(40, 40 + rows))


@pytest.mark.parametrize("value", [0, -1, 9999, -999.9, -1000, 65535, np.nan, 1e30])
def test_dropouts_go_even_around_a_lone_measurement(value):
    log, lost = steady(), [0, 1, 2, 3, 4, *range(30, 50), *range(51, 60), *range(93, 100)]
    log.loc[lost, POSE] = value
    assert dropped(log) == lost


def test_rest_at_the_origin_is_no_dropout():
    log = steady(start=(0, 0, 0), noise=0)
    log[POSE] = log[POSE].shift(30, fill_value=0)
    assert dropped(log) == []


def test_a_tracker_that_freezes_and_catches_up():
    log = steady()
    log.loc[41:50, POSE] = log.loc[40, POSE].to_numpy()
    assert dropped(log) == list(range(41, 51))


@pytest.mark.parametrize("rows", [range(8), range(92, 100)])
@pytest.mark.parametrize("noise", [0, 0.0001])
def test_a_pose_left_over_at_either_end(rows, noise):
    log = steady()
    log.loc[rows, POSE] = np.random.default_rng(0).normal((0.4, 0.3, 2.0), noise, (8, 3))
    assert dropped(log) == list(rows)


def test_a_long_fault_splits_like_any_other_hole():
    log = steady(0.0002, rows=200)
    log.loc[60:149, POSE] = 0.4, 0.3, 2.0
    assert [len(rows) for rows in clean(log, LogFormat(split_gap=1), Path("log"))[0]] == [60, 50]


@pytest.mark.parametrize(
    "steps",
    [
        [0] * 40 + [0.03] * 4 + [0] * 40,
        [0] * 40 + [0.04, 0.02, 0.01, 0.004] + [0] * 40,
        [0.02] * 40 + [-0.02] * 40,
        [0.03] * 30,
        [0.001] * 40 + [0.012] + [0.001] * 40,
    ],
    ids=["shove", "kick", "rebound", "fast throughout", "slip"],
)
def test_fast_true_motion_stays(steps):
    log = steady(0, len(steps))
    log["object_x"] += np.cumsum(steps)
    assert dropped(log) == []


@given(st.integers(0, 1000), st.floats(0, 0.0002), st.floats(0, 0.02))
def test_no_rule_would_mark_a_track_that_passes_for_smooth(seed, jerk, speed):
    rng = np.random.default_rng(seed)
    time, track = rng.uniform(0.5, 1.5, 40).cumsum(), (speed + rng.uniform(-jerk, jerk, (40, 12)).cumsum(0)).cumsum(0)
    rules = faults.spikes, faults.detours, faults.stale_ends, faults.frozen
    assert not (faults.is_smooth(time, track) and any(rule(time, track).any() for rule in rules))


def test_a_noisy_tracker_is_not_mistaken_for_a_faulty_one():
    assert dropped(steady(noise=0.002, rows=500)) == []


def test_long_holes_split_short_ones_do_not_and_scraps_go():
    log = steady(rows=200).drop([*range(20, 30), *range(60, 100), *range(150, 190)])
    pushes, drops = clean(log, LogFormat(split_gap=1), Path("log"))
    assert [(rows.lines[0], rows.lines[-1]) for rows in pushes] == [(0, 59), (100, 149)]
    assert [len(drop.lines) for drop in drops] == [10]


def test_time_that_runs_backwards_is_an_error_except_between_episodes():
    log = pd.concat([steady(), steady()], ignore_index=True)
    with pytest.raises(AffordlabError, match=r"backwards.*line 100"):
        dropped(log)
    assert len(clean(log.assign(episode=np.repeat([0, 1], 100)), LogFormat(), Path("log"))[0]) == 2


def test_an_angle_that_wraps_is_resampled_without_a_spin():
    turn = np.linspace(170, 200, 31)
    log = steady(rows=31).assign(object_yaw=(turn + 180) % 360 - 180, tip_x=0.1, tip_y=0.2)
    (rows,), _ = clean(log.assign(tip_yaw=log["object_yaw"]), LogFormat(angle_unit="deg"), Path("log"))
    episode, expected = resample(rows, 70, Path("log")), np.radians(np.linspace(170, 200, 70))
    np.testing.assert_allclose(2 * np.arctan2(episode.pose[0, :, 5], episode.pose[0, :, 6]), expected, atol=1e-9)
    np.testing.assert_allclose(episode.tip_yaw[0], expected, atol=1e-9)

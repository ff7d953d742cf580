"""Faults are planted in known motion; exactly they must go."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from affordlab import AffordlabError, LogFormat, import_logs
from affordlab.core.pose import angle_between
from affordlab.core.resampling import poses_at
from affordlab.datasets.columns import OBJECT_COLUMNS

POSE = ["object_x", "object_y", "object_yaw"]


def steady(speed=0.001, rows=100, start=(0.2, 0.1, 0.5), noise=0.0001):
    """`speed` is in metres a row."""
    row = np.arange(rows)[:, None]
    pose = start + row * [speed, 0, 0.005] + noise * np.random.default_rng(0).normal(size=(rows, 3))
    return pd.DataFrame(np.hstack([row / 30, pose]), columns=["time", *POSE])


def clean(log, **settings):
    """The episodes, their first and last rows, and the rows that were dropped."""
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(Path(folder, "log.csv"), index=False)
        dataset = import_logs(Path(folder, "data"), Path(folder, "log.csv"), LogFormat(**settings))
        episodes = dataset.load()

    def rows_in(ranges):
        ends = [[int(line) - 2 for line in each.split("-")] for each in ranges.split(", ")]
        return [log.index[row] for own in ends for row in range(own[0], own[-1] + 1)]

    spans = [tuple(np.take(rows_in(source["lines"]), [0, -1])) for source in dataset.manifest["sources"]]
    return episodes, spans, sorted(row for drop in dataset.manifest["dropped"] for row in rows_in(drop["lines"]))


def dropped(log, **settings):
    return clean(log, **settings)[2]


@given(
    st.sampled_from([0, 0.001, 0.02]), st.integers(0, 99), st.sampled_from([(0, 0.008, 0), (0, 0, 1.6), (0.3, 0.3, 3)])
)
def test_one_wild_row_goes_at_any_speed_and_place(speed, row, error):
    log = steady(speed)
    # At an end, a few millimetres could be a stride of a fast object, or a blow on one that rests.
    log.loc[row, POSE] += np.multiply(error, 10 if speed != 0.001 and row in (0, 99) else 1)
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
    assert clean(log, split_gap=1)[1] == [(0, 59), (150, 199)]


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


@pytest.mark.parametrize("noise", [0, 0.0001])
@pytest.mark.parametrize("rate", [10, 15, 30, 100])
def test_impacts_keep_every_row(rate, noise):
    """Each is struck once, and slides to rest by Coulomb's law."""
    rng, time = np.random.default_rng(rate), np.arange(2 * rate + 1) / rate
    struck, speed, braking = rng.uniform([0.05, 0.2, 2], [1.4, 1.2, 9], (100, 3)).T[..., None]
    sliding = np.clip(time - struck, 0, speed / braking)
    x = rng.choice([0, 0.4]) + speed * sliding - braking * sliding**2 / 2
    log = pd.DataFrame({"episode": np.arange(100).repeat(len(time)), "time": np.tile(time, 100), "object_x": x.ravel()})
    log = log.assign(object_y=0.0) + rng.normal(0, noise, (len(log), 4)) * [0, 0, 1, 1]
    episodes, _, lost = clean(log)
    assert lost == [] and np.abs(episodes.pose[:, -1, 0] - x[:, -1]).max() < 0.001


@pytest.mark.parametrize("every", [1, 2, 3])
def test_simulated_pushes_keep_their_ends_at_any_rate(dataset, episodes, every):
    log = pd.read_parquet(dataset.path / "frames").query(f"(69 - frame) % {every} == 0").reset_index()
    again, _, lost = clean(log[["episode", "time", *OBJECT_COLUMNS, "tip_x", "tip_y"]])
    assert lost == []
    np.testing.assert_allclose(again.pose[:, -1], episodes.pose[:, -1], atol=1e-6)


def test_misses_are_kept_where_the_log_counts_from_the_start_and_are_dropouts_elsewhere():
    for start, kept in (((0, 0, 0), 4), ((0.2, 0.1, 0.5), 2)):
        pushes = [steady(speed, start=start, noise=0).assign(episode=n) for n, speed in enumerate([0.001, 0.002, 0, 0])]
        log = pd.concat(pushes, ignore_index=True)
        log.loc[200:, POSE] = 0.0
        assert len(clean(log)[0]) == kept


def test_a_long_log_is_cut_and_not_thinned_unless_it_is_slow():
    time = np.arange(6001) / 100
    log = pd.DataFrame({"time": time, "object_x": 0.4 + 0.05 * np.sin(7.2 * time), "object_y": 0.05})
    episodes = clean(log)[0]
    assert len(set(episodes.group)) == 1 and episodes.time[:, -1].sum() == pytest.approx(60)
    logged_at = episodes.time + np.arange(len(episodes))[:, None] * episodes.time[0, -1]
    np.testing.assert_allclose(episodes.pose[..., 0], 0.4 + 0.05 * np.sin(7.2 * logged_at), atol=1e-4)
    assert np.ptp(episodes.pose[..., 0], axis=1).min() > 0.099
    assert len(clean(log.assign(object_x=0.4 + time / 600))[0]) == 1


@pytest.mark.parametrize("tip_rows", [slice(50), slice(0, None, 11), slice(30, None)])
def test_a_hole_in_the_pusher_costs_the_object_nothing(tip_rows):
    log = steady(noise=0)
    tip = (log[["object_x", "object_y"]] - 0.05).iloc[tip_rows].set_axis(["tip_x", "tip_y"], axis=1)
    episodes, spans, lost = clean(log.join(tip))
    assert (spans, lost) == ([(0, 99)], [])
    expected = np.interp(episodes.time[0], log["time"].iloc[tip_rows], tip["tip_x"])
    np.testing.assert_allclose(episodes.tip[0, :, 0], expected, atol=1e-9)


def test_a_glitch_of_the_pusher_is_its_own():
    log = steady(noise=0).assign(tip_x=0.1, tip_y=0.2)
    log.loc[50, "tip_x"] = 0.3
    log.loc[50:, "object_y"] += 0.001
    episodes, _, lost = clean(log, frames=100)
    assert lost == [50] and np.ptp(episodes.tip[0, :, 0]) == 0
    np.testing.assert_allclose(episodes.pose[0, :, 1], log["object_y"], atol=1e-9)


def test_rows_that_arrive_a_little_late_are_put_in_order():
    log = steady()
    np.testing.assert_array_equal(clean(log.iloc[[*range(40), 41, 40, *range(42, 100)]])[0].pose, clean(log)[0].pose)


@given(st.integers(0, 999))
def test_poses_are_interpolated_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    logged, time, rotations = rng.uniform(0.1, 1, 9).cumsum(), rng.uniform(0, 6, 30), Rotation.random(9, rng=rng)
    pose = poses_at(time, logged, np.hstack([np.zeros((9, 3)), 1.05 * rotations.as_quat()]))
    expected = Slerp(logged, rotations)(time.clip(logged[0], logged[-1])).as_quat()
    assert angle_between(pose, np.hstack([pose[:, :3], expected])).max() < 1e-7


def test_a_noisy_tracker_is_not_mistaken_for_a_faulty_one():
    assert dropped(steady(noise=0.002, rows=500)) == []


def test_long_holes_split_short_ones_do_not_and_scraps_go():
    log = steady(rows=200).drop([*range(20, 30), *range(60, 100), *range(150, 190)])
    assert clean(log, split_gap=1)[1:] == ([(0, 59), (100, 149)], [*range(190, 200)])


def test_time_that_runs_backwards_is_an_error_except_between_episodes():
    log = pd.concat([steady(), steady(0.002)], ignore_index=True)
    with pytest.raises(AffordlabError, match=r"backwards.*line 102"):
        dropped(log)
    assert len(clean(log.assign(episode=np.repeat([0, 1], 100)))[0]) == 2


def test_an_angle_that_wraps_is_resampled_without_a_spin():
    turn = np.linspace(170, 200, 31)
    log = steady(rows=31).assign(object_yaw=(turn + 180) % 360 - 180, tip_x=0.1, tip_y=0.2)
    episode = clean(log.assign(tip_yaw=log["object_yaw"]), angle_unit="deg")[0]
    expected = np.radians(np.linspace(170, 200, 70))
    np.testing.assert_allclose(2 * np.arctan2(episode.pose[0, :, 5], episode.pose[0, :, 6]), expected, atol=1e-9)
    np.testing.assert_allclose(episode.tip_yaw[0], expected, atol=1e-9)


@pytest.mark.parametrize("rate", [25, 30, 60])
def test_a_blow_in_the_first_or_last_rows_stays(rate):
    rng, time = np.random.default_rng(rate), np.arange(2 * rate + 1) / rate
    struck, speed, braking = rng.uniform([-0.15, 0.2, 2], [0.1, 1.2, 9], (100, 3)).T[..., None]
    sliding = np.clip(time - struck % 2, 0, speed / braking)
    x = np.arange(100)[:, None] / 100 + 0.3 + speed * sliding - braking * sliding**2 / 2
    log = pd.DataFrame({"episode": np.arange(100).repeat(len(time)), "time": np.tile(time, 100), "object_x": x.ravel()})
    assert dropped(log.assign(object_y=0.1)) == []


def test_a_short_slow_log_is_cleaned_too():
    log = steady(0.002, 15).assign(time=np.arange(15) / 10)
    log.loc[7, "object_x"] += 0.5
    assert dropped(log) == [7]


def test_no_episode_is_made_of_a_hole():
    first, second = steady(0.004), steady(-0.003)
    log = pd.concat([first, second.assign(time=second["time"] + 30)], ignore_index=True)
    assert clean(log)[1] == [(0, 99), (100, 199)]


@pytest.mark.parametrize("missing", [np.nan, 0.0, 999.0])
def test_a_push_without_its_pusher_goes_alone(missing):
    log = pd.concat([steady(speed / 1000).assign(episode=speed) for speed in (1, 2, 3)], ignore_index=True)
    log = log.assign(tip_x=log["object_x"] - 0.05, tip_y=log["object_y"])
    log.loc[100:199, ["tip_x", "tip_y"]] = missing
    assert clean(log)[1] == [(0, 99), (200, 299)]

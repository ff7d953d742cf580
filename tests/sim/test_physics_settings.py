"""Mass, frictions, the centre, the finger and the frames, as a scene's settings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, uniform

from affordlab import Command, PushDataset, SceneConfig, collect, push
from affordlab.core.objects.resting import steadiness
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.random_pushes import random_pushes, starts_of

RANGES = {"mass": (0.1, 0.9), "friction": (0.2, 0.6), "finger_friction": (0.7, 1), "finger_radius": (0.005, 0.012)}


def starts(count, **settings):
    return starts_of(build_scene(SceneConfig(**settings)), 0, range(count))


def settings_of(states):
    rows = [(s.object.mass, s.object.friction, s.object.finger_friction, s.finger_radius) for s in states]
    return pd.DataFrame(rows, columns=list(RANGES))


def test_ranges_are_drawn_evenly_between_their_ends_and_apart_from_each_other():
    drawn = settings_of(starts(200, object="box", **RANGES))
    for name, (least, most) in RANGES.items():
        assert drawn[name].between(least, most).all()
        assert kstest(drawn[name], uniform(least, most - least).cdf).pvalue > 0.01
    assert np.abs(drawn.corr() - np.eye(4)).max(axis=None) < 0.25


def test_each_episode_logs_what_was_drawn_for_it(tmp_path):
    settings = {"object": "box", "off_centre": 0.5, **RANGES}
    collect(tmp_path, 6, SceneConfig(**settings), workers=1)
    logged = pd.read_parquet(tmp_path / "frames").groupby("episode").first()
    states = starts(6, **settings)
    np.testing.assert_allclose(logged[list(RANGES)], settings_of(states))
    np.testing.assert_allclose(logged[["centre_x", "centre_y", "centre_z"]], [each.object.centre for each in states])
    assert logged["object"].nunique() == 6 and logged["shape"].nunique() == 1


def test_the_default_scene_logs_the_papers_physics(episodes):
    np.testing.assert_allclose(episodes.mass, 0.1)
    assert set(episodes.finger_friction) == {0.5} and set(episodes.finger_radius) == {0.008}
    assert [episodes.friction.mean(), episodes.friction.std()] == pytest.approx([0.8, 0.04], abs=0.01)


def test_physics_changes_neither_the_shapes_nor_the_places_nor_the_commands_of_a_seed():
    plain = SceneConfig(object="random", start="random")
    heavy = replace(plain, mass=(1, 2), friction=(0.3,))
    one, other = (random_pushes(build_scene(config), 0, range(5)) for config in (plain, heavy))
    assert one.shapes == other.shapes and set(other.friction) == {0.3}
    np.testing.assert_array_equal(one.command, other.command)


def test_an_off_centre_fills_that_inner_share_of_a_box():
    centres = np.array([state.object.centre for state in starts(150, object="box", off_centre=0.5)])
    shares = (centres - [0, 0, 0.04]) / [0.05, 0.03, 0.04]
    assert np.abs(shares).max() <= 0.5
    np.testing.assert_allclose([shares.min(axis=0), shares.max(axis=0)], [3 * [-0.5], 3 * [0.5]], atol=0.04)


def test_an_object_rests_wherever_its_centre_is_drawn():
    for state in starts(30, object="random", start="random", off_centre=1):
        assert steadiness(state.shape, state.pose, state.object.centre) > 0
        assert np.linalg.norm(state.object.centre - state.shape.centre_of_mass) > 0


def test_the_pushes_of_an_object_share_one_draw_and_one_group_across_shards_and_workers(tmp_path):
    scene = SceneConfig(object="random", start="random", mass=(0.1, 0.5), off_centre=0.3, pushes_per_object=7)
    collect(tmp_path / "extended", 3, scene, workers=1)
    folders = collect(tmp_path / "extended", 56, scene, workers=1), collect(tmp_path / "whole", 56, scene, workers=2)
    frames, other = (pd.read_parquet(folder.path / "frames") for folder in folders)
    pd.testing.assert_frame_equal(frames, other, check_exact=True)
    assert len(list(PushDataset(tmp_path / "whole").shards())) == 2
    first = frames.groupby("episode").first()
    first["described"] = first[["polyflap", "shape"]].to_csv(index=False, header=False).splitlines()
    shared = ["group", "object", "described", "mass", "friction", "centre_x"]
    assert (first.groupby(first.index // 7)[shared].nunique() == 1).all(axis=None)
    assert (first[["group", "object", "described", "mass", "friction"]].nunique() == 8).all()
    assert first["object_x"].nunique() == first["command_x"].nunique() == 56


@pytest.mark.parametrize(("frames", "rate"), [(121, 60), (21, 10), (101, 50)])
def test_frames_and_their_rate_sample_the_same_push(frames, rate):
    command = Command(0.5, 0, 0.015, 0, 0.12, 1.5)
    usual = push(command, SceneConfig(object="box", noise=0))
    other = push(command, SceneConfig(object="box", noise=0, frames=frames, frame_rate=rate))
    np.testing.assert_allclose(other.time[0], np.arange(frames) / rate)
    assert usual.pose[0, -1, 0] - usual.pose[0, 0, 0] > 0.05
    # Every tenth of a second is a frame of both.
    np.testing.assert_allclose(other.tip[0, :: rate // 10], usual.tip[0, :61:3], atol=0.001)
    np.testing.assert_allclose(other.pose[0, :: rate // 10, :3], usual.pose[0, :61:3, :3], atol=0.003)


def test_a_thicker_finger_leaves_a_box_that_much_further_on():
    command = Command(0.5, 0, 0.02, 0, 0.08, 1.5)
    for radius in (0.004, 0.015):
        episode = push(command, SceneConfig(object="box", noise=0, friction=(0.4,), finger_radius=(radius,)))
        assert episode.pose[0, -1, 0] == pytest.approx(0.58 + radius + 0.05, abs=0.0015)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--mass 0.5 0.1", "--mass 0.5 0.1 is a range the wrong way round"),
        ("--friction 0.9 0.3", "wrong way round"),
        ("--mass -1", "--mass"),
        ("--mass nan", "--mass"),
        ("--mass 0.1 0.2 0.3", "one value, or two"),
        ("--finger-friction -0.1", "--finger-friction"),
        ("--finger-radius 15", "--finger-radius"),
        ("--off-centre 1.5", "--off-centre"),
        ("--pushes-per-object 0", "--pushes-per-object"),
        ("--frame-rate 0", "--frame-rate"),
        ("--frame-rate 100", "frames or more"),
        ("--frames 20", "frames or more"),
        ("--object box --polyflap random", "--polyflap says which polyflap"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, refused, flags, cause):
    assert cause in refused("collect", tmp_path / "data", *flags.split())
    assert not (tmp_path / "data").exists()

"""Each drive, in a made-up world where its right behaviour is known. Zones are thirds of the range of x."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from affordlab.learners.devices import one_thread
from affordlab.learners.drives.catalogue import BUILT_IN
from affordlab.learners.drives.drive import Forecast, History
from affordlab.learners.drives.expert import Expert
from affordlab.learners.drives.regions import MIN_LEAF_SIZE, Region, best_cut


def zone(commands):
    return (3 * commands[:, 0]).astype(int)


def by_zone(*values):
    return lambda commands: np.array(values, dtype=float)[zone(commands)]


def shares(commands):
    return np.bincount(zone(commands), minlength=3) / len(commands)


def play(name, pushes=300, error=None, disagreement=None, reward=None, effect=None, embedding=None, seed=0):
    """Run a drive on commands that vary in x and y, each from 0 to 1. The world is given as functions of them."""
    drive = BUILT_IN[name]()
    history = History.empty()
    rng = np.random.default_rng(seed)
    error = error or by_zone(0.01, 0.01, 0.01)
    disagreement = disagreement or by_zone(0.01, 0.01, 0.01)

    def forecast(commands):
        opinions = np.array([-1, 1])[:, None, None] * disagreement(commands)[:, None] * np.eye(6)[0]
        return Forecast(opinions, embedding(commands) if embedding else 1 + commands[None, :, :2])

    while len(history) < pushes:
        candidates = np.hstack([rng.random((400, 2)), np.tile([0.05, 0, 0.2, 1], (400, 1))])
        with one_thread():
            chosen = candidates[drive.choose(candidates, 25, history, forecast, rng)]
        size = effect(chosen, rng) if effect else np.zeros(len(chosen))
        motion = size[:, None, None] * np.linspace(0, 1, 70)[:, None] * np.eye(6)[0]
        errors = error(chosen) * rng.lognormal(0, 0.5, len(chosen))
        rewards = reward(chosen) if reward else np.zeros(len(chosen))
        history += History(chosen, motion, errors, errors, disagreement(chosen), rewards)
    return history, drive


def test_random_prefers_nothing():
    commands = play("random", error=by_zone(0, 0.01, 0.1), disagreement=by_zone(0.1, 0, 0))[0].commands
    assert stats.kstest(commands[:, 0], "uniform").pvalue > 0.01


def test_mastery_stays_where_it_predicts_well():
    assert shares(play("mastery", error=by_zone(0.03, 0.001, 0.03))[0].commands[50:])[1] > 0.85


def test_novelty_goes_where_the_ensemble_disagrees():
    assert shares(play("novelty", disagreement=by_zone(0.001, 0.002, 0.02))[0].commands)[2] == 1


def test_surprise_needs_both_an_error_and_confidence():
    world = {"error": by_zone(0.001, 0.05, 0.05), "disagreement": by_zone(0.001, 0.05, 0.001)}
    assert shares(play("surprise", **world)[0].commands[50:])[2] > 0.85


def test_interactive_seeks_reward_and_shuns_punishment():
    assert shares(play("interactive", 100, reward=by_zone(1, 0, 0))[0].commands[20:])[0] > 0.8
    assert shares(play("interactive", 100, reward=by_zone(-1, 0, 0))[0].commands[20:])[0] < 0.1


def test_progress_prefers_the_learnable_to_the_trivial_and_the_noisy():
    def effect(commands, rng):
        waves = 0.1 + 0.1 * np.sin(14 * commands[:, 1]) * np.cos(14 * commands[:, 0])
        return np.choose(zone(commands), [0 * waves, waves, rng.normal(-0.1, 0.02, len(waves))])

    played = [play("progress", 500, effect=effect, seed=seed) for seed in range(3)]
    trivial, learnable, noisy = shares(np.concatenate([history.commands[100:] for history, _ in played]))
    assert learnable > 0.45 and learnable > 1.4 * max(trivial, noisy)
    assert min(trivial, noisy) > 0.07  # a third of the random 30%
    history, drive = played[0]
    tree = drive.describe(history)["regions"]
    assert tree["field"] == "x" and min(abs(tree["value"] - border) for border in (1 / 3, 2 / 3)) < 0.05


def test_progress_is_the_fall_between_two_windows():
    assert Region(None, errors=list(np.arange(100.0)[::-1])).progress == pytest.approx(15)
    assert Region(None, errors=[5.0] * 60 + [1.0] * 40).progress == 0


def test_children_start_from_their_parents_expert_and_then_part_ways():
    rng = np.random.default_rng(0)
    commands, motion = rng.random((90, 6)), rng.normal(size=(90, 70, 6))
    parent = Expert(6, seed=0)
    region = Region(parent, list(range(90)), [0.0] * 90)
    region.split_if_full(commands, motion[:, -1])
    first, second = (child.expert for child in region.children)
    first.learn(commands, motion, rng)
    same = [all(map(torch.equal, e.network.parameters(), parent.network.parameters())) for e in (first, second)]
    assert same == [False, True]


@given(st.integers(0, 999))
def test_the_cut_is_that_of_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    commands, outcomes = rng.integers(0, 9, (60, 3)).astype(float), rng.normal(size=(60, 2))

    def variance_left(cut):
        sides = [outcomes[side] for side in (commands[:, cut[0]] < cut[1], commands[:, cut[0]] >= cut[1])]
        if min(map(len, sides)) < MIN_LEAF_SIZE:
            return np.inf
        return sum(len(side) * side.var(axis=0).sum() for side in sides)

    least = min(variance_left((axis, value + 0.5)) for axis in range(3) for value in range(8))
    assert variance_left(best_cut(commands, outcomes)) == pytest.approx(least)


def test_curiosity_covers_more_evenly_than_random():
    probes = np.random.default_rng(1).random((2000, 2))
    curious, random = (
        cdist(probes, play(n, 100)[0].commands[:, :2]).min(axis=1).mean() for n in ("curiosity", "random")
    )
    assert curious < 0.85 * random


def test_curiosity_looks_closer_where_the_learner_tells_more_apart_and_skips_misses():
    def embedding(commands):
        return ((1 + commands[:, :2]) * by_zone(0, 1, 4)(commands)[:, None])[None]

    missed, coarse, fine = shares(play("curiosity", 200, embedding=embedding)[0].commands)
    assert missed == 0 and fine > 1.8 * coarse


def test_curiosity_does_not_repeat_a_push_as_its_mirror_image():
    def embedding(commands):
        return 1 + np.array([commands[:, :2], commands[:, :2] * [1, -1] + [0, 1]])

    points = embedding(play("curiosity", 50, embedding=embedding)[0].commands)
    assert (cdist(points[0], points[1]) + np.eye(50)).min() > 0.03


def test_curiosity_leaves_the_noise_that_traps_novelty():
    def effect(commands, rng):
        return rng.normal(0, by_zone(0.01, 0.01, 0.05)(commands))

    world = {"effect": effect, "disagreement": by_zone(0.01, 0.01, 0.03)}
    assert shares(play("novelty", **world)[0].commands)[2] == 1
    assert shares(play("curiosity", **world)[0].commands[100:])[2] < 0.12


def test_rnd_leaves_what_it_has_tried():
    drive = BUILT_IN["rnd"]()
    rng = np.random.default_rng(0)
    candidates = np.hstack([rng.random((300, 2)), np.tile([0.05, 0, 0.2, 1], (300, 1))])
    tried = candidates[zone(candidates) < 2]
    history = History(tried, np.zeros((len(tried), 70, 6)), *np.zeros((4, len(tried))))

    def forecast(commands):
        return Forecast(np.zeros((1, len(commands), 6)), commands[None])

    with one_thread():
        assert shares(candidates[drive.choose(candidates, 25, history, forecast, rng)])[2] > 0.9


@given(st.integers(0, 999))
def test_lcmd_picks_as_its_plain_definition_does(seed):
    rng = np.random.default_rng(seed)
    candidates, tried = rng.random((30, 6)), rng.random((3, 6))
    history = History(tried, np.zeros((3, 70, 6)), *np.zeros((4, 3)))
    picks = BUILT_IN["lcmd"]().choose(candidates, 5, history, lambda rows: Forecast(None, rows[None]), rng)
    for count, pick in enumerate(picks):
        squares = cdist(candidates, [np.zeros(6), *tried, *candidates[picks[:count]]]) ** 2
        clusters = [np.flatnonzero(squares.argmin(axis=1) == centre) for centre in range(squares.shape[1])]
        largest = max(clusters, key=lambda rows: squares[rows].min(axis=1).sum())
        assert pick == largest[squares[largest].min(axis=1).argmax()]

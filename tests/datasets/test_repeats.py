from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from affordlab import Episodes
from affordlab.core.command import planned_path
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.resampling import between_frames
from affordlab.datasets.copies import originals, samples_of
from affordlab.datasets.groups import are_named, with_repeats_grouped
from affordlab.datasets.neighbours import _components
from affordlab.datasets.repeats import Pushes, are_among, first_of_each

AT_REST = np.array([0.6, 0, 0, 0, 0, 0, 1])


def commands_from_a_ring(count, seed):
    bearing, height, aim, duration = (
        np.random.default_rng(seed).uniform([-np.pi, 0.015, -0.5, 1], [np.pi, 0.1, 0.5, 1.8], (count, 4)).T
    )
    x = 0.6 - 0.09 * np.cos(bearing)
    y = -0.09 * np.sin(bearing)
    return np.column_stack([x, y, height, bearing + aim, np.full(count, 0.2), duration])


def commanded(commands, start=AT_REST, polyflap=STANDARD_POLYFLAP):
    return Episodes.planned(commands, start, polyflap)


def logged(commands, seed):
    """As an arm that is 1 mm and 1° off carries them out, seen by a tracker with 0.2 mm of noise."""
    rng = np.random.default_rng(seed)
    episodes = commanded(commands)
    tried = commands + rng.normal(size=commands.shape) * [0.001, 0.001, 0.001, np.radians(1), 0, 0]
    tip = planned_path(tried, episodes.time) + rng.normal(0, 0.0002, episodes.tip.shape)
    return replace(episodes, tip=tip, command=None, shapes=None)


def first_of(*parts):
    return first_of_each(Pushes.of(Episodes.concatenate(parts)))


def among(new, known):
    return are_among(Pushes.of(new), Pushes.of(known))


@pytest.mark.parametrize("decimals", [3, 6, 15])
def test_a_command_is_itself_with_fewer_decimals(decimals):
    commands = commands_from_a_ring(40, 0)
    assert list(first_of(commanded(commands), commanded(commands.round(decimals)))) == [*range(40)] * 2
    mixed = np.vstack([commands[:3].round(decimals), commands_from_a_ring(5, 1)])
    assert list(among(commanded(mixed), commanded(commands))) == [True] * 3 + [False] * 5


def test_commands_that_differ_in_heading_alone_stay_apart():
    commands = np.tile(commands_from_a_ring(1, 0), (2000, 1))
    commands[:, 3] = np.random.default_rng(0).uniform(-0.5, 0.5, 2000)
    assert len(set(first_of(commanded(commands)))) == 2000
    assert not among(commanded(commands[:1000]), commanded(commands[1000:])).any()


def test_one_command_on_another_object_or_start_is_another_push():
    commands = commands_from_a_ring(10, 0)
    known = commanded(commands)
    assert among(commanded(commands, AT_REST + np.array([0.003, 0, 0, 0, 0, 0.02, 0])), known).all()
    assert not among(commanded(commands, AT_REST + np.eye(7)[0] * 0.04), known).any()
    assert not among(commanded(commands, polyflap=STANDARD_POLYFLAP.scaled(0.8)), known).any()


@pytest.mark.parametrize("count", [3, 40, 300])
def test_logged_repeats_are_found_by_their_path(count):
    commands = commands_from_a_ring(count, count)
    first = first_of(logged(commands, 0), logged(commands, 1))
    assert (first[:count] == first[count:]).all()
    assert len(set(first)) >= 0.8 * count
    assert among(logged(commands, 1), logged(commands, 0)).all()
    assert (
        among(logged(commands, 1), commanded(commands)).all() and among(commanded(commands), logged(commands, 1)).all()
    )


def test_a_dense_log_without_repeats_does_not_clump():
    one, other = (logged(commands_from_a_ring(3000, seed), seed) for seed in (0, 1))
    assert len(set(first_of(one))) > 2940
    assert among(other, one).sum() < 100


def planar_log(lines, seed):
    """Pushes of 10 cm at an object that is laid out by hand, from a heading and an offset each."""
    rng = np.random.default_rng(seed)
    heading, aside = lines.T
    x = 0.6 - 0.07 * np.cos(heading) - aside * np.sin(heading)
    y = -0.07 * np.sin(heading) + aside * np.cos(heading)
    starts = AT_REST + rng.normal(size=(len(lines), 7)) * [0.002, 0.002, 0, 0, 0, 0.015, 0]
    exact = commanded(np.column_stack(np.broadcast_arrays(x, y, 0, heading, 0.1, 2)), starts)
    return replace(exact, tip=exact.tip + rng.normal(0, 0.0003, exact.tip.shape), command=None, shapes=None)


@pytest.mark.parametrize(("count", "repeated"), [(150, 15), (500, 50), (500, 500)])
def test_a_few_repeats_in_a_dense_log_are_found_in_any_batch(count, repeated):
    lines = np.random.default_rng(0).uniform([-np.pi, -0.04], [np.pi, 0.04], (count, 2))
    once = planar_log(lines, 1)
    again = planar_log(lines[:repeated], 2)
    first = first_of(once, again)
    assert (first[:repeated] == first[count:]).mean() >= 0.98 and len(set(first)) > 0.6 * count
    assert all(among(again[row], once) for row in range(10))


def test_a_very_dense_log_does_not_become_one_group():
    lines = np.random.default_rng(0).uniform([-0.3, -0.04], [0.3, 0.04], (3000, 2))
    assert np.bincount(first_of(planar_log(lines, 1))).max() < 30


def test_pauses_and_pieces_do_not_hide_a_repeat():
    commands = commands_from_a_ring(12, 0)
    whole = logged(commands, 0)

    def at_frames(frames):
        frames = np.tile(frames, (12, 1))
        return replace(whole, tip=between_frames(whole.tip, frames), pose=between_frames(whole.pose, frames))

    late = at_frames(np.linspace(-60, 69, 70))
    piece = at_frames(np.linspace(12, 22, 70))
    assert list(first_of(whole, late, piece)) == [*range(12)] * 3


def test_without_a_pusher_like_outcomes_are_no_repeats(episodes):
    bare = replace(episodes, command=None, tip=None)
    assert len(set(first_of(bare))) == len(bare)


@given(st.integers(0, 999))
def test_clusters_are_the_connected_components(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 12, (40, 2)) + rng.uniform(0, 0.01, (40, 2))
    _, components = connected_components(cdist(points, points, "chebyshev") <= 1.1)
    found = _components(points, 1.1)
    np.testing.assert_array_equal(found[:, None] == found, components[:, None] == components)


@pytest.mark.parametrize(
    ("groups", "pushes", "named"),
    [
        ("0 1 0 3", [0, 1, 0, 2], "0000"),
        ("9 2 2", [0, 1, 1], "000"),
        ("7 3 5", [0, 0, 2], "000"),
        ("0 1 0 1", [0, 0, 1, 1], "1111"),
        ("a 1 1 b", [0, 1, 1, 3], "1001"),
    ],
)
def test_our_numbers_are_told_from_a_users_names(groups, pushes, named):
    made = Pushes.of(commanded(commands_from_a_ring(4, 0)[pushes]))
    assert list(are_named(np.array(groups.split()), made)) == [flag == "1" for flag in named]


def test_named_groups_stay_and_the_others_join_their_repeats():
    a, b, c = commands_from_a_ring(3, 0)
    episodes = commanded(np.array([a, a, b, b, c, c]))
    episodes = replace(episodes, group=np.array(["monday", "friday", "2", "monday", "4", "5"]))
    assert list(with_repeats_grouped(episodes).group) == ["monday", "friday", "monday", "monday", "4", "4"]


def test_misses_of_other_commands_are_no_copies():
    misses = replace(commanded(commands_from_a_ring(5, 0)), tip=None)
    assert list(originals(samples_of(misses))) == [*range(5)]


def test_a_copy_is_not_a_repeat(episodes):
    rounded = replace(episodes, pose=episodes.pose.round(4), tip=episodes.tip.round(4), time=episodes.time.round(4))
    again = replace(episodes, tip=episodes.tip + 0.0005)
    found = originals(samples_of(Episodes.concatenate([episodes, rounded, again])))
    assert list(found) == [*range(120), *range(120), *range(240, 360)]

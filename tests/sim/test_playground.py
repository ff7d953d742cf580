import numpy as np
import pytest

from affordlab.core.pose import place
from affordlab.experiments.exploration.offers import Offers
from affordlab.learners.dynamics.contact import touched_spots
from affordlab.sim.backends.simulator import Simulator
from affordlab.sim.playground import Playground


def test_a_quarter_is_noisy_and_the_test_set_leaves_it_out(scene):
    noisy = Playground(scene, noisy=True)
    plain = Playground(scene, noisy=False)
    candidates = Offers(plain, 0, Simulator(scene)).candidates(0)
    assert noisy.in_noise(candidates).mean() == pytest.approx(0.25, abs=0.04)
    assert not plain.in_noise(candidates).any()
    assert noisy.in_noise(plain.test_pushes(range(15)).command).any()
    assert not noisy.in_noise(noisy.test_pushes(range(15)).command).any()


def test_a_kick_sends_it_some_10_cm_in_any_direction(scene):
    away = np.tile([0.52, 0, 0.05, np.pi, 0.05, 1.5], (30, 1))
    episodes = Playground(scene, noisy=True).push(away, seed=0, first=0)
    centre = place(episodes.pose[:, [0, -1]], scene.fixed.shape.centre_of_mass[None])[:, :, 0]
    shift = centre[:, 1] - centre[:, 0]
    assert np.median(np.linalg.norm(shift, axis=1)) == pytest.approx(0.1, abs=0.02)
    assert np.linalg.norm(shift.mean(axis=0)) < 0.04
    assert Playground(scene, noisy=False).push(away[:1], seed=0, first=0).outcome == ["miss"]


def test_touches_are_placed_on_the_unfolded_polyflap(scene):
    commands = np.array([[0.5, 0.02, 0.07, 0, 0.2, 1], [0.7, -0.03, 0.04, np.pi, 0.2, 1], [0.6, 0.1, 0.05, 0, 0.2, 1]])
    spots = touched_spots(Playground(scene, noisy=False).planned(commands))
    # The fold starts at y = −0.05.
    assert spots == [[0.07, 0.07, 0], [0.02, 0.04, 1], None]

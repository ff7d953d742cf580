"""The simulator against textbook mechanics."""

import numpy as np
import pytest

from affordlab import Command, SceneConfig, push
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.pose import rotation_of
from affordlab.sim.pushing.bodies import add_polyflap, add_table
from affordlab.sim.world import World

G = 9.81
MU = 0.8
AT_ORIGIN = (0, 0, 0, 0, 0, 0, 1)


def slid(gravity=(0, 0, -G), speed=0.0, frames=15):
    """Along x, the way in which the polyflap cannot tip."""
    with World() as world:
        world.reset(gravity)
        add_table(world)
        flap = add_polyflap(world, STANDARD_POLYFLAP, AT_ORIGIN)
        world.set_velocity(flap, (speed, 0, 0))
        for _ in range(frames):
            world.advance_frame()
        return np.array(world.pose(flap))


def test_the_logged_pose_is_the_objects_own_not_the_inertial_one():
    np.testing.assert_allclose(slid(), AT_ORIGIN, atol=1e-4)


@pytest.mark.parametrize("speed", [0.6, 1.2])
def test_a_sliding_body_stops_after_v_squared_over_2_mu_g(speed):
    assert slid(speed=speed)[0] == pytest.approx(speed**2 / (2 * MU * G), rel=0.07)


@pytest.mark.parametrize(("slope", "slides"), [(0.95 * MU, False), (1.05 * MU, True)])
def test_it_starts_to_slide_on_an_incline_at_tan_alpha_mu(slope, slides):
    alpha = np.arctan(slope)
    expected = G * (np.sin(alpha) - MU * np.cos(alpha)) * 0.5**2 / 2 if slides else 0
    assert slid((G * np.sin(alpha), 0, -G * np.cos(alpha)))[0] == pytest.approx(expected, abs=0.002)


def pushed_from_inside(scene, height, aside=0.0, length=0.05):
    fold = scene.fixed.pose[0]
    return push(Command(fold + 0.02, aside, height, np.pi, length, 2.2), SceneConfig(noise=0))


@pytest.mark.parametrize(("share", "outcome"), [(0.94, "slide"), (1.06, "flip")])
def test_a_smooth_finger_tips_it_above_d_over_mu(scene, monkeypatch, share, outcome):
    monkeypatch.setattr("affordlab.sim.pushing.push.FINGER_FRICTION", 0.0)
    assert pushed_from_inside(scene, share * STANDARD_POLYFLAP.centre_of_mass[0] / MU).outcome == [outcome]


@pytest.mark.parametrize(("share", "outcome"), [(0.85, "slide"), (1.15, "tilt")])
def test_the_fingers_friction_lowers_that_height(scene, share, outcome):
    """Rubbing the rising plate, it presses down with half its push, 4 mm from the edge."""
    push_over_weight = MU / (1 - 0.5 * MU)
    height = STANDARD_POLYFLAP.centre_of_mass[0] / push_over_weight + 0.5 * 0.004
    assert pushed_from_inside(scene, share * height).outcome == [outcome]


@pytest.mark.parametrize("aside", [-0.035, 0.035])
def test_it_turns_away_from_the_side_on_which_it_is_pushed(scene, aside):
    rotation = rotation_of(pushed_from_inside(scene, 0.02, aside).pose[0, -1])
    # A force along −x at height y has the moment +y about z.
    assert np.arctan2(rotation[1, 0], rotation[0, 0]) * np.sign(aside) > 0.1


def test_a_spinning_polyflap_keeps_the_angular_momentum_of_its_true_inertia():
    with World() as world:
        world.reset((0, 0, 0))
        flap = add_polyflap(world, STANDARD_POLYFLAP, AT_ORIGIN)
        world.set_velocity(flap, (0, 0, 0), (1.0, 2.0, -0.5))
        momenta = []
        spins = []
        for _ in range(40):
            rotation = rotation_of(np.array(world.pose(flap)))
            spins.append(world.velocity(flap)[1])
            momenta.append(rotation @ STANDARD_POLYFLAP.inertia @ rotation.T @ spins[-1])
            world.advance_frame()
    assert np.ptp(spins, axis=0).max() > 0.3
    assert np.ptp(momenta, axis=0).max() < 0.02 * np.linalg.norm(momenta[0])


def test_a_urdf_on_one_long_line_loads_whole(world):
    names = [f"{n}{'x' * 500}" for n in range(20)]
    parts = (
        f'<link name="{n}"/><joint name="{n}" type="fixed"><parent link="a"/><child link="{n}"/></joint>' for n in names
    )
    body = world.load(f'<robot name="r"><link name="a"/>{"".join(parts)}</robot>', fixed=True)
    assert world.indices(body, names) == list(range(20))

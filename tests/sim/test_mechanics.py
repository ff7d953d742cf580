"""Both engines against textbook mechanics."""

from contextlib import closing, contextmanager

import numpy as np
import pytest

from affordlab import Box, Command, Cylinder, Prism, SceneConfig, push
from affordlab.core.objects.finger import finger_of
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.objects.shape import AT_ORIGIN
from affordlab.core.pose import place, rotation_of, vector_from_rotation
from affordlab.sim.backends.motion import Motion, Trajectory
from affordlab.sim.backends.simulation import engine_class

G = 9.81
MU = 0.8
ASIDE = AT_ORIGIN + np.array([0, 1.0, 0, 0, 0, 0, 0])
WEDGE = Prism([(-0.06, -0.04), (0.07, -0.03), (0.01, 0.0), (0.02, 0.05), (-0.05, 0.04)], 0.02)
FLAT_SHAPES = [STANDARD_POLYFLAP, Cylinder(0.05, 0.02), WEDGE]

pytestmark = pytest.mark.parametrize("engine", ["pybullet", "mujoco"])


@contextmanager
def lying_free(scene, engine, body, gravity=(0, 0, -G), pose=ASIDE):
    """An engine with nothing but the object and the table, in which each stride is 1/30 s."""
    standing = Trajectory(np.tile([0.6, 0, 0.1], (2, 1)), rate=30)
    finger = finger_of(0.008, 1.0)
    motion = Motion(
        arm=scene.arm, posture=scene.home, held=finger, trajectory=standing, object=body, pose=pose, friction=MU
    )
    with closing(engine_class(engine)(gravity)) as opened:
        opened.begin(motion, 0)
        opened.remove_arm()
        opened.set_stride(1 / 30, 8)
        yield opened


def slid(scene, engine, shape, gravity=(0, 0, -G), speed=0.0):
    """For half a second along x, the way in which the polyflap cannot tip."""
    with lying_free(scene, engine, RigidObject.of(shape), gravity) as opened:
        opened.kick((speed, 0, 0))
        for _ in range(15):
            opened.stride()
        return np.array(opened.pose())


@pytest.mark.parametrize("shape", FLAT_SHAPES)
def test_the_logged_pose_is_the_objects_own_not_the_inertial_one(scene, engine, shape):
    np.testing.assert_allclose(slid(scene, engine, shape)[:3], ASIDE[:3], atol=1e-4)
    np.testing.assert_allclose(rotation_of(slid(scene, engine, shape)), np.eye(3), atol=2e-3)


@pytest.mark.parametrize("shape", FLAT_SHAPES)
@pytest.mark.parametrize("speed", [0.6, 1.2])
def test_a_sliding_body_stops_after_v_squared_over_2_mu_g(scene, engine, shape, speed):
    assert slid(scene, engine, shape, speed=speed)[0] == pytest.approx(speed**2 / (2 * MU * G), rel=0.07)


@pytest.mark.parametrize(("slope", "slides"), [(0.95 * MU, False), (1.05 * MU, True)])
def test_it_starts_to_slide_on_an_incline_at_tan_alpha_mu(scene, engine, slope, slides):
    alpha = np.arctan(slope)
    expected = G * (np.sin(alpha) - MU * np.cos(alpha)) * 0.5**2 / 2 if slides else 0
    gravity = G * np.sin(alpha), 0, -G * np.cos(alpha)
    assert slid(scene, engine, STANDARD_POLYFLAP, gravity)[0] == pytest.approx(expected, abs=0.002)


def pushed_from_inside(scene, engine, height, aside=0.0, **physics):
    fold = scene.fixed.pose[0]
    return push(Command(fold + 0.02, aside, height, np.pi, 0.05, 2.2), SceneConfig(noise=0, engine=engine, **physics))


@pytest.mark.parametrize(("share", "outcome"), [(0.94, "slide"), (1.06, "flip")])
def test_a_smooth_finger_tips_it_above_d_over_mu(scene, engine, share, outcome):
    height = share * STANDARD_POLYFLAP.centre_of_mass[0] / MU
    assert pushed_from_inside(scene, engine, height, finger_friction=0).outcome == [outcome]


@pytest.mark.parametrize("friction", [0.3, 0.6, 1.0])
@pytest.mark.parametrize(("share", "tips"), [(0.9, False), (1.1, True)])
def test_a_box_tips_above_d_over_mu_and_slides_below_it(scene, engine, friction, share, tips):
    box = RigidObject.of(Box((0.05, 0.1, 0.12)))
    settings = SceneConfig(object=box.to_json(), noise=0, engine=engine, friction=friction, finger_friction=0)
    command = Command(scene.centre[0] - 0.035, 0, share * 0.025 / friction, 0, 0.04, 2.2)
    assert push(command, settings).outcome[0] in (("tilt", "flip") if tips else ("slide",))


@pytest.mark.parametrize(("share", "outcome"), [(0.85, "slide"), (1.15, "tilt")])
def test_the_fingers_friction_lowers_that_height(scene, engine, share, outcome):
    """Rubbing the rising plate, it presses down with half its push, 4 mm from the edge."""
    push_over_weight = MU / (1 - 0.5 * MU)
    height = STANDARD_POLYFLAP.centre_of_mass[0] / push_over_weight + 0.5 * 0.004
    # MuJoCo's friction creeps, so there the tilted plate slides on down the finger until it falls.
    outcome = "flip" if (engine, outcome) == ("mujoco", "tilt") else outcome
    assert pushed_from_inside(scene, engine, share * height).outcome == [outcome]


@pytest.mark.parametrize("aside", [-0.035, 0.035])
def test_it_turns_away_from_the_side_on_which_it_is_pushed(scene, engine, aside):
    rotation = rotation_of(pushed_from_inside(scene, engine, 0.02, aside).pose[0, -1])
    # A force along −x at height y has the moment +y about z.
    assert np.arctan2(rotation[1, 0], rotation[0, 0]) * np.sign(aside) > 0.1


@pytest.mark.parametrize("side", [-1, 1])
def test_a_box_pushed_in_its_middle_turns_about_its_true_centre(scene, engine, side):
    box = RigidObject.of(Box((0.06, 0.12, 0.03)))
    lopsided = RigidObject(box.shape, "box", box.mass, np.array([0, side * 0.03, 0.015]), box.inertia)
    command = Command(scene.centre[0] - 0.045, 0, 0.012, 0, 0.05, 2.0)
    rotation = rotation_of(push(command, SceneConfig(object=lopsided.to_json(), noise=0, engine=engine)).pose[0, -1])
    assert np.arctan2(rotation[1, 0], rotation[0, 0]) * side > 0.1


@pytest.mark.parametrize("radius", [0.004, 0.02])
@pytest.mark.parametrize("shape", [Box((0.08, 0.08, 0.04)), Cylinder(0.04, 0.04)])
def test_an_object_ends_a_fingers_radius_from_the_tip(scene, engine, shape, radius):
    settings = SceneConfig(object=RigidObject.of(shape).to_json(), noise=0, engine=engine, finger_radius=radius)
    episode = push(Command(scene.centre[0] - 0.045 - radius, 0, 0.022, 0, 0.015, 2.0), settings)
    assert episode.pose[0, -1, 0] - episode.tip[0, -1, 0] == pytest.approx(0.04 + radius, abs=0.0006)


def test_a_spinning_polyflap_keeps_the_angular_momentum_of_its_true_inertia(scene, engine):
    body = RigidObject.of(STANDARD_POLYFLAP)
    aloft = ASIDE + np.array([0, 0, 1.0, 0, 0, 0, 0])
    with lying_free(scene, engine, body, (0, 0, 0), aloft) as opened:
        opened.kick((0, 0, 0), spin=(1.0, 2.0, -0.5))
        momenta = []
        spins = []
        for _ in range(40):
            rotation = rotation_of(np.array(opened.pose()))
            opened.stride()
            later = rotation_of(np.array(opened.pose()))
            spins.append(30 * vector_from_rotation(later @ rotation.T))
            inertia = (rotation @ body.inertia @ rotation.T + later @ body.inertia @ later.T) / 2
            momenta.append(inertia @ spins[-1])
    assert np.ptp(spins, axis=0).max() > 0.3
    assert np.ptp(momenta, axis=0).max() < 0.02 * np.linalg.norm(momenta[0])


def test_a_toppled_pole_neither_bounces_nor_sinks(scene, engine):
    pole = RigidObject.of(Box((0.04, 0.04, 0.25)))
    settings = SceneConfig(object=pole.to_json(), noise=0, engine=engine)
    episode = push(Command(scene.centre[0] - 0.05, 0.005, 0.15, 0, 0.2, 1.0), settings)
    lowest = place(episode.pose[0], pole.shape.vertices)[..., 2].min(axis=1)
    assert episode.outcome == ["flip"] and np.abs(lowest).max() < 0.003


def test_the_arm_keeps_to_its_line_behind_twenty_kilograms(scene, engine):
    settings = SceneConfig(object="box", mass=20, noise=0, engine=engine)
    episode = push(Command(scene.centre[0] - 0.07, 0, 0.02, 0, 0.1, 1.5), settings)
    assert episode.outcome == ["slide"] and np.abs(episode.tip - episode.pusher_path()).max() < 0.003

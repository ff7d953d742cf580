import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ikpy.chain import Chain
from ikpy.urdf.URDF import get_urdf_parameters

from affordlab import UnreachableError
from affordlab.core.command import FRAME_RATE, FRAME_TIMES, planned_path
from affordlab.robots.line_following import follow, solve
from affordlab.robots.rewriting import with_link


@pytest.fixture(scope="module")
def ikpy_tip(scene):
    urdf = with_link(scene.arm.simulation_urdf, scene.arm.last_link, scene.arm.tip_in_last_joint, "")
    links = get_urdf_parameters(io.StringIO(urdf), ["lbr_iiwa_link_0"], symbolic=False)
    chain = Chain(links, active_links_mask=[link.has_rotation for link in links])
    return lambda angles: chain.forward_kinematics(chain.active_to_full(angles, np.zeros(len(chain.links))))


@given(st.lists(st.floats(-2, 2), min_size=7, max_size=7))
def test_forward_kinematics_agree_with_ikpy(scene, ikpy_tip, angles):
    np.testing.assert_allclose(scene.arm.frames(np.array(angles))[-1], ikpy_tip(angles), atol=1e-9)


@given(st.floats(-np.pi, np.pi), st.floats(0.01, 0.1))
def test_ikpy_finds_the_finger_upright_on_the_line(scene, ikpy_tip, angle, height):
    start = np.append(scene.centre, 0) + np.array([-0.09 * np.cos(angle), -0.09 * np.sin(angle), height])
    path = planned_path(np.array([*start, angle, 0.2, 1.0]), FRAME_TIMES)
    plan = follow(scene.arm, path, scene.home, FRAME_RATE)
    tips = np.array([ikpy_tip(angles) for angles in plan[::5]])
    np.testing.assert_allclose(tips[:, :3, 3], path[::5], atol=5e-5)
    np.testing.assert_allclose(tips[:, 2, 2], -1, atol=1e-6)
    assert ((scene.arm.lower <= plan) & (plan <= scene.arm.upper)).all()


def test_a_near_miss_is_an_error(scene):
    with pytest.raises(UnreachableError, match="misses by"):
        solve(scene.arm, np.array([0.83, 0, 0.05]), scene.home)


def test_a_push_too_fast_for_the_joints_is_an_error(scene):
    path = planned_path(np.array([0.6, -0.25, 0.05, np.pi / 2, 0.5, 0.05]), FRAME_TIMES)
    with pytest.raises(UnreachableError, match="longer duration"):
        follow(scene.arm, path, scene.home, FRAME_RATE)


def test_batched_forward_kinematics_agree_with_ikpy(scene, ikpy_tip):
    postures = np.random.default_rng(0).uniform(-2, 2, (7, 5)).T  # not contiguous
    frames = scene.arm.frames_along(postures)
    assert frames.shape == (5, 8, 4, 4)
    np.testing.assert_allclose(frames[:, -1], [ikpy_tip(angles) for angles in postures], atol=1e-9)
    with pytest.raises(ValueError, match="7 joints"):
        scene.arm.frames_along(postures[:, :6])


@pytest.mark.parametrize(("length", "turn"), [(0.2, 0), (0.2, 1), (0, -1)])
def test_ikpy_finds_the_hand_turned_as_asked(scene, ikpy_tip, length, turn):
    path = planned_path(np.array([0.6, -0.1, 0.05, np.pi / 2, length, 2.0]), FRAME_TIMES)
    yaw = 3 + np.linspace(0, turn, len(path))
    plan = follow(scene.arm, path, scene.home, FRAME_RATE, yaw)
    tips = np.array([ikpy_tip(angles) for angles in plan])
    np.testing.assert_allclose(tips[:, :3, 3], path, atol=5e-5)
    np.testing.assert_allclose(tips[:, 2, 2], -1, atol=1e-6)
    turned = np.unwrap(np.arctan2(tips[:, 1, 0], tips[:, 0, 0]))
    np.testing.assert_allclose(turned - turned[0], yaw - 3, atol=2e-4)


def test_a_turn_that_the_joints_do_not_allow_is_an_error(scene):
    stiff = replace(scene.arm, lower=scene.home - 0.2, upper=scene.home + 0.2)
    path = np.tile([*scene.centre, 0.06], (70, 1))
    assert follow(stiff, path, scene.home, FRAME_RATE, np.zeros(70)).shape == (70, 7)
    with pytest.raises(UnreachableError, match="hand turned by"):
        follow(stiff, path, scene.home, FRAME_RATE, np.linspace(0, 2, 70))

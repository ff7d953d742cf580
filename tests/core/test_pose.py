import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from affordlab.core.pose import angle_between, nearest_rotation, rotation_of, without_sign_flips

seeds = st.integers(0, 10**6)


def random_poses(seed, count=20):
    rng = np.random.default_rng(seed)
    return np.hstack([rng.normal(size=(count, 3)), Rotation.random(count, rng=rng).as_quat()])


@given(seeds)
def test_angle_between_agrees_with_scipy(seed):
    a = random_poses(seed)
    b = random_poses(seed + 1)
    expected = (Rotation.from_quat(a[:, 3:]).inv() * Rotation.from_quat(b[:, 3:])).magnitude()
    np.testing.assert_allclose(angle_between(a, b), expected, atol=1e-9)


@given(seeds)
def test_sign_flips_go_and_rotations_stay(seed):
    poses = random_poses(seed)
    steady = without_sign_flips(poses)
    assert ((steady[1:, 3:] * steady[:-1, 3:]).sum(axis=1) >= 0).all()
    np.testing.assert_allclose(rotation_of(steady), rotation_of(poses), atol=1e-12)


@given(seeds)
def test_nearest_rotation_is_never_a_reflection(seed):
    rotations = nearest_rotation(np.random.default_rng(seed).normal(size=(20, 3, 3)))
    np.testing.assert_allclose(np.linalg.det(rotations), 1)

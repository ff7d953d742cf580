import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from affordlab.core.command import planned_path


@given(st.floats(-3, 3), st.floats(0.01, 0.3), st.floats(0.5, 2.3))
def test_speed_is_the_quartic_along_a_level_line(angle, length, duration):
    time = np.linspace(0, 2.3, 4001)
    path = planned_path(np.array([0.5, 0.1, 0.04, angle, length, duration]), time)
    phase = np.minimum(time / duration, 1)
    speed = 30 * length / duration * phase**2 * (1 - phase) ** 2
    heading = np.array([np.cos(angle), np.sin(angle), 0])
    np.testing.assert_allclose(np.gradient(path, time, axis=0), speed[:, None] * heading, atol=1e-4)
    np.testing.assert_allclose(path[[0, -1]], np.add([0.5, 0.1, 0.04], np.outer([0, length], heading)), atol=1e-12)

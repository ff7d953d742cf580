"""Which motor is to blame when an arm falls off its line."""

import numpy as np

from ..core.errors import AffordlabError
from .arm import Arm

_FIRST_LAG = 0.1  # of the largest lag of all


def too_weak(arm: Arm, planned: np.ndarray, reached: np.ndarray) -> AffordlabError:
    """The refusal of an arm whose joints reached other angles (frames, joints) than were planned, in radians.

    It names the joint that fell behind first, since that one may drag the others after it.
    """
    lag = np.abs(reached - planned)
    first_frame = (lag.max(axis=1) >= _FIRST_LAG * lag.max()).argmax()
    joint = lag[first_frame].argmax()
    return AffordlabError(
        f"The arm falls off its line with nothing in the way: its joint {arm.joint_names[joint]}, of "
        f"{arm.max_torque[joint]:g} N m, gives way first. Check its URDF: the joints' effort limits must bear its "
        "links' masses, and the joints' damping."
    )

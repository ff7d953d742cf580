"""Online inverse kinematics: damped least squares, each frame warm-started from the frames before."""

import numpy as np

from ..core.errors import UnreachableError
from .arm import Arm
from .kinematics import fastest_joint, track

_FREE_YAW = np.empty(0)


def solve(arm: Arm, tip: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Joint angles (joints,), within their limits, that hold the finger straight down.

    Raises UnreachableError if the steps from `guess` do not bring it there.

    Args:
        arm: With its finger.
        tip: (3,), where the tip is to be, in metres.
        guess: (joints,), the angles to start from, in radians.
    """
    return _plan(arm, tip[None], guess, None)[0]


def follow(
    arm: Arm, path: np.ndarray, posture: np.ndarray, frame_rate: float, yaw: np.ndarray | None = None
) -> np.ndarray:
    """Joint angles (frames, joints) that take the tip along a path, with the hand pointing straight down.

    Raises UnreachableError if a point is out of reach, the hand cannot turn so, or a joint would be too fast.

    Args:
        arm: With its finger.
        path: (frames, 3), in metres.
        posture: (joints,), the angles to start near, in radians.
        frame_rate: In Hz.
        yaw: (frames,), in radians, anticlockwise from above. At each frame the hand has turned by `yaw - yaw[0]` from
            how it stands at the first. If None, it turns as it may.
    """
    plan = _plan(arm, path, posture, yaw)
    joint, change = fastest_joint(plan, arm.max_speed)
    speed = change * frame_rate
    if speed > arm.max_speed[joint]:
        raise UnreachableError(
            f"The push needs {speed:.1f} rad/s of {arm.joint_names[joint]}, whose limit is "
            f"{arm.max_speed[joint]:.1f} rad/s. Give it a longer duration."
        )
    return plan


def _plan(arm: Arm, path: np.ndarray, posture: np.ndarray, yaw: np.ndarray | None) -> np.ndarray:
    """As `follow`, at any speed."""
    path = np.ascontiguousarray(path, dtype=float)
    if path.shape[1:] != (3,) or (yaw is not None and yaw.shape != path.shape[:1]):
        raise ValueError("A path must be (frames, 3), and its yaw (frames,).")
    turns = _FREE_YAW if yaw is None else np.ascontiguousarray(yaw, dtype=float)
    plan = np.empty((len(path), len(arm.joint_names)))
    plan[0] = posture
    solved, miss = track(arm.chain, arm.axes, arm.lower, arm.upper, path, turns, plan)
    if solved == len(path):
        return plan
    if yaw is not None and solved > 0:
        solve(arm, path[solved], plan[solved - 1])  # which raises, if the place itself is out of reach
        raise UnreachableError(
            f"The arm cannot hold its hand turned by {np.degrees(yaw[solved] - yaw[0]):.0f}° at "
            f"{path[solved].round(3)} m. Turn it less, or use an arm whose wrist rolls further."
        )
    raise UnreachableError(
        f"The arm cannot hold its finger down at {path[solved].round(3)} m; it misses by {1000 * miss:.1f} mm. "
        "Keep the push within its reach."
    )

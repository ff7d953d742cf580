"""Online inverse kinematics: damped least squares, each frame warm-started from the frames before."""

import numpy as np

from ..core.errors import UnreachableError
from .arm import Arm

TOLERANCE = 2e-5  # metres
_LEVER = 0.2  # metres of error that a radian of the finger's lean counts for
_DAMPING = 1e-6 * np.eye(5)
_LONGEST_STEP = 0.3  # radians
_ITERATIONS = 40
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def solve(arm: Arm, tip: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Joint angles near `guess`, within their limits, that hold the finger straight down at `tip`."""
    angles, miss = guess.clip(arm.lower, arm.upper), np.inf
    error, jacobian = np.empty(5), np.empty((len(guess), 5))
    for _ in range(_ITERATIONS):
        frames = arm.frames(angles)
        position, (down_x, down_y, down_z) = frames[-1, :3, 3], _LEVER * frames[-1, :3, 2]
        error[:3], error[3], error[4] = tip - position, -down_x, -down_y
        miss = error.dot(error) ** 0.5
        if miss < TOLERANCE and down_z < 0:
            return angles
        axes = (frames[:-1, :3, :3] @ arm.axes[:, :, None])[:, :, 0]
        levers = position - frames[:-1, :3, 3]
        # Written out, since np.cross would take as long as all the rest.
        jacobian[:, :3] = axes.take(_NEXT, 1) * levers.take(_PREVIOUS, 1)
        jacobian[:, :3] -= axes.take(_PREVIOUS, 1) * levers.take(_NEXT, 1)
        jacobian[:, 3:] = axes.dot([[0, -down_z], [down_z, 0], [-down_y, down_x]])
        step = jacobian.dot(np.linalg.solve(jacobian.T.dot(jacobian) + _DAMPING, error))
        step *= _LONGEST_STEP / max(step.dot(step) ** 0.5, _LONGEST_STEP)
        angles = np.minimum(np.maximum(angles + step, arm.lower), arm.upper)
    raise UnreachableError(
        f"The arm cannot hold its finger down at {tip.round(3)} m; it misses by {1000 * miss:.1f} mm. "
        "Keep the push within its reach."
    )


def follow(arm: Arm, path: np.ndarray, posture: np.ndarray, frame_rate: float) -> np.ndarray:
    """Joint angles (frames, joints) that take the tip along `path` (frames, 3), starting near `posture`."""
    strides = np.linalg.norm(np.diff(path, axis=0), axis=1).tolist()
    angles = [solve(arm, path[0], posture)]
    change_per_metre = np.zeros_like(posture)
    for tip, stride in zip(path[1:], strides, strict=True):
        angles.append(solve(arm, tip, angles[-1] + stride * change_per_metre) if stride else angles[-1])
        if stride > 10 * TOLERANCE:
            change_per_metre = (angles[-1] - angles[-2]) / stride
    speed = np.abs(np.diff(angles, axis=0)).max(axis=0) * frame_rate
    joint = int((speed / arm.max_speed).argmax())
    if speed[joint] > arm.max_speed[joint]:
        raise UnreachableError(
            f"The push needs {speed[joint]:.1f} rad/s of {arm.joint_names[joint]}, whose limit is "
            f"{arm.max_speed[joint]:.1f} rad/s. Give it a longer duration."
        )
    return np.array(angles)

"""Online inverse kinematics: damped least squares, each frame warm-started from the frames before."""

import numpy as np

from ..core.errors import UnreachableError
from .arm import Arm

TOLERANCE = 2e-5  # metres
_LEVER = 0.2  # metres of error that a radian of the finger's lean counts for
_DAMPING = 1e-6 * np.eye(5)
_LONGEST_STEP = 0.3  # radians
_ITERATIONS = 40
# For x, y and z in turn, the other two axes of a cross product.
_NEXT = np.array([1, 2, 0])
_PREVIOUS = np.array([2, 0, 1])


def solve(arm: Arm, tip: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Joint angles (joints,), within their limits, that hold the finger straight down.

    Each step is Δq = Jᵀ (J Jᵀ + λ 1)⁻¹ e. The error e has five entries: the tip's position, and the finger's lean in x
    and in y. Raises UnreachableError if the steps do not bring it within TOLERANCE.

    Args:
        arm: With its finger.
        tip: (3,), where the tip is to be, in metres.
        guess: (joints,), the angles to start from, in radians.
    """
    angles = guess.clip(arm.lower, arm.upper)
    miss = np.inf
    error = np.empty(5)
    jacobian = np.empty((len(guess), 5))  # Jᵀ
    for _ in range(_ITERATIONS):
        frames = arm.frames(angles)
        position = frames[-1, :3, 3]
        down_x, down_y, down_z = _LEVER * frames[-1, :3, 2]
        error[:3] = tip - position
        error[3] = -down_x
        error[4] = -down_y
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
    """Joint angles (frames, joints) that take the tip along a path.

    Raises UnreachableError if a point is out of reach, or a joint would be too fast.

    Args:
        arm: With its finger.
        path: (frames, 3), in metres.
        posture: (joints,), the angles to start near, in radians.
        frame_rate: In Hz.
    """
    strides = np.linalg.norm(np.diff(path, axis=0), axis=1).tolist()
    angles = [solve(arm, path[0], posture)]
    change_per_metre = np.zeros_like(posture)
    for tip, stride in zip(path[1:], strides, strict=True):
        if stride == 0:
            angles.append(angles[-1])
            continue
        angles.append(solve(arm, tip, angles[-1] + stride * change_per_metre))
        if stride > 10 * TOLERANCE:  # over a shorter one, the change is mostly the solver's error
            change_per_metre = (angles[-1] - angles[-2]) / stride
    speed = np.abs(np.diff(angles, axis=0)).max(axis=0) * frame_rate
    joint = int((speed / arm.max_speed).argmax())
    if speed[joint] > arm.max_speed[joint]:
        raise UnreachableError(
            f"The push needs {speed[joint]:.1f} rad/s of {arm.joint_names[joint]}, whose limit is "
            f"{arm.max_speed[joint]:.1f} rad/s. Give it a longer duration."
        )
    return np.array(angles)

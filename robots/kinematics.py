"""The compiled loops of forward and inverse kinematics. Their callers check the arrays' shapes, since they do not.

They share one file, because numba renews its cache of a function only when that function's own file changes.
"""

import math

import numpy as np

from ..core.compiling import compiled

TOLERANCE = 2e-5  # metres
_LEVER = 0.2  # metres of error that a radian of the hand's lean or turn counts for
_DAMPING = 1e-6
_LONGEST_STEP = 0.3  # radians
_ITERATIONS = 40
_ERRORS = 6  # the tip's x, y and z, the hand's lean in x and in y, and its turn about the vertical


def rodrigues_terms(origins: np.ndarray, axes: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """O, O K and O K² of Rodrigues' formula, O R = O + sin θ O K + (1 − cos θ) O K², for each joint and the tip.

    Args:
        origins: (joints, 4, 4), each joint's frame O in the previous one's.
        axes: (joints, 3), each joint's axis, whose cross product is K.
        tip: (4, 4), in the last joint's frame. It counts as a joint that does not turn.

    Returns:
        (joints + 1, 3, 4, 4), which the loops below take as `chain`.
    """
    origins = np.concatenate([origins, tip[None]])
    skew = np.zeros_like(origins)
    skew[:-1, :3, :3] = np.cross(np.eye(3), axes[:, None])
    return np.stack([origins, origins @ skew, origins @ skew @ skew], axis=1)


@compiled
def forward_along(chain: np.ndarray, angles: np.ndarray, frames: np.ndarray) -> None:
    """Fill `frames` (T, joints + 1, 4, 4), which holds zeros, with the world frames at `angles` (T, joints)."""
    for time in range(len(angles)):
        _forward(chain, angles[time], frames[time])


@compiled
def _forward(chain: np.ndarray, angles: np.ndarray, frames: np.ndarray) -> None:
    """Fill `frames` (joints + 1, 4, 4) with the world frames at `angles` (joints,)."""
    # The top three rows of the frame so far. As tuples they stay in the processor's registers.
    x = (1.0, 0.0, 0.0, 0.0)
    y = (0.0, 1.0, 0.0, 0.0)
    z = (0.0, 0.0, 1.0, 0.0)
    for joint in range(len(chain)):
        angle = angles[joint] if joint < len(angles) else 0.0
        sine = math.sin(angle)
        versine = 1 - math.cos(angle)
        local = (
            _local_row(chain, joint, 0, sine, versine),
            _local_row(chain, joint, 1, sine, versine),
            _local_row(chain, joint, 2, sine, versine),
        )
        x = _row_times_frame(x, local)
        y = _row_times_frame(y, local)
        z = _row_times_frame(z, local)
        for column in range(4):
            frames[joint, 0, column] = x[column]
            frames[joint, 1, column] = y[column]
            frames[joint, 2, column] = z[column]
        frames[joint, 3, 3] = 1.0


@compiled
def _local_row(chain: np.ndarray, joint: int, row: int, sine: float, versine: float) -> tuple[float, ...]:
    """A row of a turned joint's frame in the previous joint's."""
    return (
        chain[joint, 0, row, 0] + sine * chain[joint, 1, row, 0] + versine * chain[joint, 2, row, 0],
        chain[joint, 0, row, 1] + sine * chain[joint, 1, row, 1] + versine * chain[joint, 2, row, 1],
        chain[joint, 0, row, 2] + sine * chain[joint, 1, row, 2] + versine * chain[joint, 2, row, 2],
        chain[joint, 0, row, 3],
    )


@compiled
def _row_times_frame(row: tuple[float, ...], frame: tuple[tuple[float, ...], ...]) -> tuple[float, ...]:
    """A row of four times a frame, which is given by its top three rows."""
    return (
        row[0] * frame[0][0] + row[1] * frame[1][0] + row[2] * frame[2][0],
        row[0] * frame[0][1] + row[1] * frame[1][1] + row[2] * frame[2][1],
        row[0] * frame[0][2] + row[1] * frame[1][2] + row[2] * frame[2][2],
        row[0] * frame[0][3] + row[1] * frame[1][3] + row[2] * frame[2][3] + row[3],
    )


@compiled
def track(
    chain: np.ndarray,
    axes: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    path: np.ndarray,
    yaw: np.ndarray,
    plan: np.ndarray,
) -> tuple[int, float]:
    """Inverse kinematics along a path, by damped least squares: each step is Δq = Jᵀ (J Jᵀ + λ 1)⁻¹ e.

    Args:
        chain: From `rodrigues_terms`.
        axes: (joints, 3), each in its joint's frame.
        lower: (joints,), the joints' limits in radians.
        upper: (joints,), likewise.
        path: (frames, 3), of the tip, in metres.
        yaw: (frames,), the hand's turn in radians, of which only the changes count; or (0,) to leave it free.
        plan: (frames, joints), filled with the angles. Its first row holds those to start from.

    Returns:
        The number of frames that were solved, and by how many metres the next is missed, if there is one.
    """
    joints = len(axes)
    frames = np.empty((joints + 1, 4, 4))
    system = np.empty((_ERRORS, _ERRORS + 1))  # J Jᵀ + λ 1, with e as its last column
    jacobian = np.empty((joints, _ERRORS))  # Jᵀ
    step = np.empty(joints)
    angles = np.empty(joints)
    change_per_metre = np.empty(joints)
    for joint in range(joints):
        angles[joint] = plan[0, joint]
        change_per_metre[joint] = 0.0
    first_turn = 0.0
    for frame in range(len(path)):
        holds_yaw = frame > 0 and len(yaw) > 0
        stride = _stride(path, yaw, frame)
        if frame == 0 or stride != 0:
            for joint in range(joints):
                step[joint] = stride * change_per_metre[joint]
            for iteration in range(_ITERATIONS):
                for joint in range(joints):
                    angles[joint] = min(max(angles[joint] + step[joint], lower[joint]), upper[joint])
                _forward(chain, angles, frames)
                squared_miss = 0.0
                for axis in range(3):
                    system[axis, _ERRORS] = path[frame, axis] - frames[joints, axis, 3]
                for axis in range(2):
                    system[3 + axis, _ERRORS] = -_LEVER * frames[joints, axis, 2]
                system[5, _ERRORS] = 0.0
                if holds_yaw:
                    turn = math.atan2(frames[joints, 1, 0], frames[joints, 0, 0]) - first_turn
                    system[5, _ERRORS] = _LEVER * _wrapped(yaw[frame] - yaw[0] - turn)
                for row in range(_ERRORS):
                    squared_miss += system[row, _ERRORS] * system[row, _ERRORS]
                miss = math.sqrt(squared_miss)
                if miss < TOLERANCE and frames[joints, 2, 2] < 0:
                    break
                if iteration == _ITERATIONS - 1:
                    return frame, miss
                _fill_jacobian(frames, axes, holds_yaw, jacobian)
                _damped_step(jacobian, system, step)
        if frame == 0:
            first_turn = math.atan2(frames[joints, 1, 0], frames[joints, 0, 0])
        for joint in range(joints):
            plan[frame, joint] = angles[joint]
            if stride > 10 * TOLERANCE:  # over a shorter one, the change is mostly the solver's error
                change_per_metre[joint] = (angles[joint] - plan[frame - 1, joint]) / stride
    return len(path), 0.0


@compiled
def _stride(path: np.ndarray, yaw: np.ndarray, frame: int) -> float:
    """The metres from the frame before, to which a turn adds as it does to the error."""
    if frame == 0:
        return 0.0
    turn = _LEVER * _wrapped(yaw[frame] - yaw[frame - 1]) if len(yaw) > 0 else 0.0
    squared = turn * turn
    for axis in range(3):
        change = path[frame, axis] - path[frame - 1, axis]
        squared += change * change
    return math.sqrt(squared)


@compiled
def _wrapped(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


@compiled
def _fill_jacobian(frames: np.ndarray, axes: np.ndarray, holds_yaw: bool, jacobian: np.ndarray) -> None:
    """Jᵀ (joints, 6): a joint with the axis a moves the tip by a × lever, and the hand's direction d by a × d."""
    tip = len(axes)
    down_x = _LEVER * frames[tip, 0, 2]
    down_y = _LEVER * frames[tip, 1, 2]
    down_z = _LEVER * frames[tip, 2, 2]
    for joint in range(len(axes)):
        axis_x = 0.0
        axis_y = 0.0
        axis_z = 0.0
        for column in range(3):
            axis_x += frames[joint, 0, column] * axes[joint, column]
            axis_y += frames[joint, 1, column] * axes[joint, column]
            axis_z += frames[joint, 2, column] * axes[joint, column]
        lever_x = frames[tip, 0, 3] - frames[joint, 0, 3]
        lever_y = frames[tip, 1, 3] - frames[joint, 1, 3]
        lever_z = frames[tip, 2, 3] - frames[joint, 2, 3]
        jacobian[joint, 0] = axis_y * lever_z - axis_z * lever_y
        jacobian[joint, 1] = axis_z * lever_x - axis_x * lever_z
        jacobian[joint, 2] = axis_x * lever_y - axis_y * lever_x
        jacobian[joint, 3] = axis_y * down_z - axis_z * down_y
        jacobian[joint, 4] = axis_z * down_x - axis_x * down_z
        jacobian[joint, 5] = _LEVER * axis_z if holds_yaw else 0.0


@compiled
def _damped_step(jacobian: np.ndarray, system: np.ndarray, step: np.ndarray) -> None:
    """Fill `step` (joints,) with Jᵀ (J Jᵀ + λ 1)⁻¹ e, cut to the longest step. e is the last column of `system`."""
    for row in range(_ERRORS):
        for column in range(row, _ERRORS):
            total = 0.0
            for joint in range(len(step)):
                total += jacobian[joint, row] * jacobian[joint, column]
            system[row, column] = total
        system[row, row] += _DAMPING
    # Gaussian elimination. The matrix is symmetric and positive definite, so its upper half serves, unpivoted.
    for pivot in range(_ERRORS):
        for row in range(pivot + 1, _ERRORS):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, _ERRORS + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(_ERRORS - 1, -1, -1):
        total = system[row, _ERRORS]
        for column in range(row + 1, _ERRORS):
            total -= system[row, column] * system[column, _ERRORS]
        system[row, _ERRORS] = total / system[row, row]
    squared_length = 0.0
    for joint in range(len(step)):
        total = 0.0
        for row in range(_ERRORS):
            total += jacobian[joint, row] * system[row, _ERRORS]
        step[joint] = total
        squared_length += total * total
    share = _LONGEST_STEP / max(math.sqrt(squared_length), _LONGEST_STEP)
    for joint in range(len(step)):
        step[joint] *= share


@compiled
def fastest_joint(plan: np.ndarray, max_speed: np.ndarray) -> tuple[int, float]:
    """The joint of `plan` (frames, joints) that comes nearest to its speed limit, and its most radians a frame."""
    fastest = 0
    its_change = 0.0
    for joint in range(len(max_speed)):
        change = 0.0
        for frame in range(1, len(plan)):
            change = max(change, abs(plan[frame, joint] - plan[frame - 1, joint]))
        if change / max_speed[joint] > its_change / max_speed[fastest]:
            fastest = joint
            its_change = change
    return fastest, its_change

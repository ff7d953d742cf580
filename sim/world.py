"""PyBullet's physics. No other module imports it."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .banner import without_banner

_HULL_MARGIN = 0.0001  # metres

Vector = Sequence[float] | np.ndarray
Frame = tuple[Vector, Vector]  # a position and a quaternion


with without_banner(b"pybullet build time: "):
    import pybullet

bullet: Any = pybullet


class World:
    """A headless physics server. Bodies are integers; a pose is x, y, z, qx, qy, qz, qw."""

    def __init__(self) -> None:
        self._server = {"physicsClientId": bullet.connect(bullet.DIRECT)}
        self._folder: tempfile.TemporaryDirectory[str] | None = None  # made when it is first needed
        self._files: set[Path] = set()
        self._files_in_use: set[Path] = set()  # since the last reset
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._server:
            bullet.disconnect(**self._server)
            self.delete_files()
        self._server = {}

    def delete_files(self) -> None:
        """The bodies that were loaded from them stay."""
        if self._folder is not None:
            self._folder.cleanup()
        self._folder = None
        self._files = set()
        self._files_in_use = set()

    def reset(self, gravity: Vector = (0, 0, 0)) -> None:
        """Empty the world. Only this clears the contact caches, which would change the next episode."""
        bullet.resetSimulation(**self._server)
        for file in self._files - self._files_in_use:
            file.unlink(missing_ok=True)
        self._files = self._files_in_use
        self._files_in_use = set()
        self._inertial_frames: dict[int, tuple[Frame, Frame]] = {}
        self._stride = 0.0, 0
        bullet.setGravity(*gravity, **self._server)
        bullet.setPhysicsEngineParameter(
            deterministicOverlappingPairs=1,
            # The solver stops once it has converged. Only a wedged object needs more, and then the arm halts.
            numSolverIterations=150,
            enableFileCaching=0,  # which would keep every object's mesh for ever
            **self._server,
        )

    def set_stride(self, seconds: float, steps: int) -> None:
        """How long a `stride` lasts, and into how many steps it is divided."""
        if (seconds, steps) != self._stride:
            bullet.setPhysicsEngineParameter(fixedTimeStep=seconds, numSubSteps=steps, **self._server)
            self._stride = seconds, steps

    def stride(self) -> None:
        bullet.stepSimulation(**self._server)

    def as_file(self, content: str | bytes, suffix: str) -> Path:
        """A file that lasts while it is used between resets. PyBullet caches by name, so the content decides that."""
        content = content.encode() if isinstance(content, str) else content
        return self._written(hashlib.sha256(content).hexdigest()[:32] + suffix, content)

    def load(
        self,
        urdf: str | Path,
        meshes: Mapping[str, str] | None = None,
        *,
        fixed: bool,
        inertial_pose: np.ndarray | None = None,
    ) -> int:
        """Add a body, with the inertias that its URDF states.

        Args:
            urdf: Its text, or its file.
            meshes: The text of each OBJ that it names.
            fixed: Whether its root link is.
            inertial_pose: (7,), of its centre and principal axes in the frame that its poses are to be of. By
                default that frame is the root link's.
        """
        for name, text in (meshes or {}).items():
            self._written(name, text.encode())
        # PyBullet breaks a line at its 8,192nd character, even within a name or a number.
        urdf = self.as_file(urdf.replace("><", ">\n<"), ".urdf") if isinstance(urdf, str) else urdf
        # With their faces known, two hulls meet in several points at once.
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_INITIALIZE_SAT_FEATURES
        body = bullet.loadURDF(str(urdf), useFixedBase=fixed, flags=flags, **self._server)
        bullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, **self._server)
        inertial = bullet.getDynamicsInfo(body, -1, **self._server)[3:5]
        if inertial_pose is not None:
            inertial = inertial_pose[:3].tolist(), inertial_pose[3:].tolist()
        self._inertial_frames[body] = inertial, bullet.invertTransform(*inertial)
        return body

    def remove(self, body: int) -> None:
        bullet.removeBody(body, **self._server)

    def links_touching(self, body: int, other: int) -> set[int]:
        """Those of `body` that met the other in the last step. PyBullet also lists points that are merely near."""
        links = set()
        for point in bullet.getContactPoints(body, other, **self._server):
            distance, force = point[8:10]
            if distance <= 0 or force > 0:
                links.add(point[3])
        return links

    def force_between(self, body: int, other: int) -> float:
        """The sum of their contacts' normal forces in the last step, in newtons."""
        points = bullet.getContactPoints(body, other, **self._server)
        return self._stride[1] * sum(point[9] for point in points)  # it spreads a step's impulse over a stride

    def overlap(self, body: int) -> float:
        """The most metres by which it lies inside another."""
        # A body's contacts are those from before the step's motion, so its distances are measured afresh.
        others = {point[2] for point in bullet.getContactPoints(body, **self._server)}
        points = [point for other in others for point in bullet.getClosestPoints(body, other, 0, **self._server)]
        return -min((point[8] for point in points), default=0.0)

    def set_friction(self, body: int, friction: float, link: int = -1) -> None:
        """A contact's friction is the product of its two bodies' values."""
        bullet.changeDynamics(body, link, lateralFriction=friction, **self._server)

    def sharpen_hulls(self, body: int, link: int = -1) -> None:
        """PyBullet otherwise pads them by 1 mm."""
        bullet.changeDynamics(body, link, collisionMargin=_HULL_MARGIN, **self._server)

    def pose(self, body: int) -> tuple[float, ...]:
        """The pose of the body's own frame. PyBullet reports that of its inertial frame."""
        inertial = bullet.getBasePositionAndOrientation(body, **self._server)
        position, quaternion = bullet.multiplyTransforms(*inertial, *self._inertial_frames[body][1])
        return position + quaternion

    def set_pose(self, body: int, pose: Vector) -> None:
        """Put the body's own frame at `pose` (7,), at rest."""
        inertial = bullet.multiplyTransforms(pose[:3], pose[3:], *self._inertial_frames[body][0])
        bullet.resetBasePositionAndOrientation(body, *inertial, **self._server)

    def velocity(self, body: int) -> tuple[Vector, Vector]:
        """The linear velocity (3,) of the centre of mass in m/s, and the angular velocity (3,) in rad/s."""
        return bullet.getBaseVelocity(body, **self._server)

    def set_velocity(self, body: int, linear: Vector, angular: Vector = (0, 0, 0)) -> None:
        bullet.resetBaseVelocity(body, linear, angular, **self._server)

    def indices(self, body: int, joints: Sequence[str]) -> list[int]:
        """The indices of joints, which are also those of the links that they carry."""
        count = bullet.getNumJoints(body, **self._server)
        names = [bullet.getJointInfo(body, index, **self._server)[1].decode() for index in range(count)]
        return [names.index(name) for name in joints]

    def joint_states(self, body: int, joints: list[int]) -> tuple[Vector, Vector]:
        """The joints' angles in radians, and their speeds in rad/s."""
        angles, speeds, *_ = zip(*bullet.getJointStates(body, joints, **self._server), strict=True)
        return angles, speeds

    def set_joint_states(self, body: int, joints: list[int], angles: Vector, speeds: Vector | None = None) -> None:
        """Put the joints at these angles in radians, without moving through those between."""
        speeds = np.zeros(len(joints)) if speeds is None else speeds
        for joint, angle, speed in zip(joints, angles, speeds, strict=True):
            bullet.resetJointState(body, joint, angle, speed, **self._server)

    def drive(self, body: int, joints: list[int], speeds: np.ndarray, max_torque: np.ndarray) -> None:
        """Ask the motors for `speeds` (joints,) in rad/s, with at most `max_torque` (joints,) in N m."""
        bullet.setJointMotorControlArray(
            body,
            joints,
            bullet.VELOCITY_CONTROL,
            targetVelocities=speeds.tolist(),
            # PyBullet grants a whole stride's impulse in each of its steps.
            forces=(max_torque / self._stride[1]).tolist(),
            **self._server,
        )

    def _written(self, name: str, content: bytes) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="affordlab-")
        file = Path(self._folder.name, name)
        if file not in self._files:
            file.write_bytes(content)
            self._files.add(file)
        self._files_in_use.add(file)
        return file

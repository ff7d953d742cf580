"""The one module that speaks to PyBullet."""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.camera import Camera
from ..core.command import FRAME_RATE
from .banner import without_banner

GRAVITY = 9.81  # m/s²
STEPS_PER_FRAME = 8  # 240 Hz
_OVERHEAD = 100.0  # metres; the CPU renderer has no parallel projection, so its camera stands far off
_PARENT_LINK = 16  # its place in what getJointInfo returns

Vector = Sequence[float] | np.ndarray


with without_banner(b"pybullet build time: "):
    import pybullet
    import pybullet_data

_bullet: Any = pybullet
BUNDLED_MODELS = Path(pybullet_data.getDataPath())


class World:
    """A headless physics server. Bodies are integers; a pose is x, y, z, qx, qy, qz, qw."""

    def __init__(self) -> None:
        self._server = {"physicsClientId": _bullet.connect(_bullet.DIRECT)}
        self._folder = tempfile.TemporaryDirectory(prefix="affordlab-")
        self._files: set[Path] = set()
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._server:
            _bullet.disconnect(**self._server)
            self._folder.cleanup()
        self._server = {}

    def reset(self, gravity: Vector = (0, 0, -GRAVITY)) -> None:
        """Empty the world. Only this clears the contact caches, which would change the next episode."""
        _bullet.resetSimulation(**self._server)
        while self._files:
            self._files.pop().unlink(missing_ok=True)
        _bullet.setGravity(*gravity, **self._server)
        _bullet.setPhysicsEngineParameter(
            fixedTimeStep=1 / FRAME_RATE,
            numSubSteps=STEPS_PER_FRAME,
            deterministicOverlappingPairs=1,
            # The solver stops once it has converged. At the default 50, an arm that wedges the
            # polyflap presses it 2 cm into the table instead of jamming.
            numSolverIterations=1000,
            enableFileCaching=0,  # which would keep every polyflap's mesh for ever
            **self._server,
        )

    def advance_frame(self) -> None:
        """Simulate 1 / FRAME_RATE seconds."""
        _bullet.stepSimulation(**self._server)

    def as_file(self, content: str | bytes, suffix: str) -> Path:
        """A file that lasts until the next reset. PyBullet caches by file name, so the content decides the name."""
        content = content.encode() if isinstance(content, str) else content
        file = Path(self._folder.name, hashlib.sha256(content).hexdigest()[:32] + suffix)
        if file not in self._files:
            file.write_bytes(content)
            self._files.add(file)
        return file

    def load(self, urdf: str | Path, *, fixed: bool) -> int:
        """Add a body from a URDF's text or file, with the inertias that it states."""
        # PyBullet breaks a line at its 8,192nd character, even within a name or a number.
        urdf = self.as_file(urdf.replace("><", ">\n<"), ".urdf") if isinstance(urdf, str) else urdf
        flags = _bullet.URDF_USE_INERTIA_FROM_FILE
        body = _bullet.loadURDF(str(urdf), useFixedBase=fixed, flags=flags, **self._server)
        _bullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, **self._server)
        return body

    def load_quietly(self, urdf: str) -> int:
        """Add a fixed body with meshes of any format, first rewritten so that PyBullet has nothing to warn about.

        Its warnings cannot be silenced instead: they go to the process's output, which all threads share.
        """
        from ..robots.meshes import with_drawable_meshes  # workers that only push are spared importing trimesh

        return self.load(with_drawable_meshes(urdf, self.as_file), fixed=True)

    def add_scenery(self, vertices: np.ndarray, faces: np.ndarray, colour: Vector) -> int:
        """Add a mesh that is seen but never touched. Its colour is red, green and blue from 0 to 255."""
        shape = _bullet.createVisualShape(
            _bullet.GEOM_MESH,
            vertices=vertices.tolist(),
            indices=faces.ravel().tolist(),
            # The renderer rounds down.
            rgbaColor=[*np.minimum((np.array(colour) + 0.25) / 255, 1), 1],
            **self._server,
        )
        return _bullet.createMultiBody(baseVisualShapeIndex=shape, **self._server)

    def remove(self, body: int) -> None:
        _bullet.removeBody(body, **self._server)

    def weld(self, body: int, link: int, part: int) -> None:
        """Fix `part` to a link just as they now stand. The two no longer collide."""
        link_inertial = _bullet.getLinkState(body, link, computeForwardKinematics=True, **self._server)[:2]
        part_inertial = _bullet.getBasePositionAndOrientation(part, **self._server)
        position, turn = _bullet.multiplyTransforms(*_bullet.invertTransform(*link_inertial), *part_inertial)
        origin = (0, 0, 0)
        _bullet.createConstraint(
            body, link, part, -1, _bullet.JOINT_FIXED, origin, position, origin, turn, **self._server
        )
        _bullet.setCollisionFilterPair(body, part, link, -1, False, **self._server)

    def stand_on(self, ground: int, body: int, first_free_link: int) -> None:
        """The links before that one no longer collide with the ground, into which their boxes may dip."""
        link = first_free_link
        while link >= 0:
            link = _bullet.getJointInfo(body, link, **self._server)[_PARENT_LINK]
            _bullet.setCollisionFilterPair(body, ground, link, -1, False, **self._server)

    def touching(self, body: int, other: int) -> bool:
        """Whether they met in the last step. PyBullet also lists points that are merely near."""
        points = _bullet.getContactPoints(body, other, **self._server)
        for point in points:
            distance, force = point[8:10]
            if distance <= 0 or force > 0:
                return True
        return False

    def set_friction(self, body: int, friction: float, link: int = -1) -> None:
        """A contact's friction is the product of its two bodies' values."""
        _bullet.changeDynamics(body, link, lateralFriction=friction, **self._server)

    def pose(self, body: int) -> tuple[float, ...]:
        """The pose of the body's own frame. PyBullet reports that of its inertial frame."""
        inertial = _bullet.getBasePositionAndOrientation(body, **self._server)
        position, quaternion = _bullet.multiplyTransforms(*inertial, *_bullet.invertTransform(*self._inertial(body)))
        return position + quaternion

    def set_pose(self, body: int, pose: Vector) -> None:
        """Put the body's own frame at `pose` (7,), at rest."""
        inertial = _bullet.multiplyTransforms(pose[:3], pose[3:], *self._inertial(body))
        _bullet.resetBasePositionAndOrientation(body, *inertial, **self._server)

    def velocity(self, body: int) -> tuple[Vector, Vector]:
        """The linear velocity (3,) of the centre of mass in m/s, and the angular velocity (3,) in rad/s."""
        return _bullet.getBaseVelocity(body, **self._server)

    def set_velocity(self, body: int, linear: Vector, angular: Vector = (0, 0, 0)) -> None:
        _bullet.resetBaseVelocity(body, linear, angular, **self._server)

    def indices(self, body: int, joints: Sequence[str]) -> list[int]:
        """The indices of joints, which are also those of the links that they carry."""
        count = _bullet.getNumJoints(body, **self._server)
        names = [_bullet.getJointInfo(body, index, **self._server)[1].decode() for index in range(count)]
        return [names.index(name) for name in joints]

    def link_position(self, body: int, link: int) -> Vector:
        """The origin (3,) of the link's own frame in the world, in metres."""
        # Without forward kinematics the answer is one step old.
        return _bullet.getLinkState(body, link, computeForwardKinematics=True, **self._server)[4]

    def joint_states(self, body: int, joints: list[int]) -> tuple[Vector, Vector]:
        """The joints' angles in radians, and their speeds in rad/s."""
        states = _bullet.getJointStates(body, joints, **self._server)
        angles = tuple(state[0] for state in states)
        speeds = tuple(state[1] for state in states)
        return angles, speeds

    def set_joint_angles(self, body: int, joints: list[int], angles: Vector) -> None:
        """Put the joints at these angles in radians, without moving through those between."""
        for joint, angle in zip(joints, angles, strict=True):
            _bullet.resetJointState(body, joint, angle, **self._server)

    def drive(self, body: int, joints: list[int], speeds: np.ndarray, max_torque: np.ndarray) -> None:
        """Ask the motors for `speeds` (joints,) in rad/s, with at most `max_torque` (joints,) in N m."""
        _bullet.setJointMotorControlArray(
            body,
            joints,
            _bullet.VELOCITY_CONTROL,
            targetVelocities=speeds.tolist(),
            # PyBullet grants a whole frame's impulse in each of its steps.
            forces=(max_torque / STEPS_PER_FRAME).tolist(),
            **self._server,
        )

    def render(self, camera: Camera) -> np.ndarray:
        """An RGBA image (height, width, 4) from the CPU renderer, transparent where there is no body."""
        eye, target, field_of_view, (width, height) = camera
        *_, pixels, _, bodies = _bullet.getCameraImage(
            width,
            height,
            _bullet.computeViewMatrix(eye, target, (0, 0, 1)),
            _bullet.computeProjectionMatrixFOV(np.degrees(field_of_view), width / height, 0.05, 10),
            lightDirection=(1.0, -0.6, 2.0),
            renderer=_bullet.ER_TINY_RENDERER,
            **self._server,
        )
        image = np.array(pixels, dtype=np.uint8).reshape(height, width, 4)
        image[..., 3] = np.where(np.reshape(bodies, (height, width)) >= 0, 255, 0)
        return image

    def render_from_above(self, view: Vector, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Unshaded colours (side, side, 3) on black, and the body at each pixel's centre or -1.

        `view` is the square x0, y0, x1, y1 of the table that the picture shows.
        """
        half = (view[2] - view[0]) / 2
        # The renderer samples a pixel at its lower left corner.
        x, y = np.add(view[:2], half + half / side)
        *_, pixels, _, bodies = _bullet.getCameraImage(
            side,
            side,
            _bullet.computeViewMatrix((x, y, _OVERHEAD), (x, y, 0), (0, 1, 0)),
            _bullet.computeProjectionMatrixFOV(np.degrees(2 * half / _OVERHEAD), 1, _OVERHEAD - 1, _OVERHEAD + 1),
            lightAmbientCoeff=1,
            lightDiffuseCoeff=0,
            lightSpecularCoeff=0,
            renderer=_bullet.ER_TINY_RENDERER,
            **self._server,
        )
        bodies = np.reshape(bodies, (side, side))
        image = np.asarray(pixels, dtype=np.uint8).reshape(side, side, 4)
        return (image * (bodies >= 0)[..., None])[..., :3], bodies

    def _inertial(self, body: int) -> tuple[Vector, Vector]:
        return _bullet.getDynamicsInfo(body, -1, **self._server)[3:5]

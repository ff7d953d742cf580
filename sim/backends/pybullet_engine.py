"""PyBullet as an engine. Its world is rebuilt for each motion."""

from functools import lru_cache

import numpy as np

from ...robots.rewriting import HELD, with_link
from ..bodies import add_object, add_obstacle, add_table, link_of
from ..world import World
from .engine import GRAVITY, Engine, Vector
from .motion import Grip, Motion, Touches


class PybulletEngine(Engine):
    """The motors ask for the speed that reaches the next planned angles from the measured ones."""

    lead_in = 2

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        super().__init__(gravity)
        self._world = World()

    def begin(self, motion: Motion, tick: int) -> None:
        world = self._world
        self._rate = motion.trajectory.rate
        self._max_torque = motion.arm.max_torque
        world.reset(self.gravity)
        # A contact's friction is the product of its bodies', so the object has 1 and the others the coefficients.
        add_table(world, motion.friction)
        self._object = add_object(world, motion.object, motion.pose)
        self._obstacles = [add_obstacle(world, shape) for shape in motion.obstacles]
        self._arm = world.load(*_arm_with_load(motion.grip), fixed=True)
        *self._joints, self._held = world.indices(self._arm, [*motion.arm.joint_names, HELD])
        world.set_friction(self._arm, motion.object.finger_friction, self._held)
        if link_of(motion.held).meshes:
            world.sharpen_hulls(self._arm, self._held)
        world.set_joint_states(self._arm, self._joints, motion.plan[tick], motion.planned_speeds[tick])
        self._joint_states: tuple[Vector, Vector] | None = None

    def set_stride(self, seconds: float, steps: int) -> None:
        self._world.set_stride(seconds, steps)

    def aim(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        correcting_speeds = (angles - self.joint_states()[0]) * self._rate
        self._world.drive(self._arm, self._joints, correcting_speeds, self._max_torque)

    def stride(self) -> None:
        self._world.stride()
        self._joint_states = None

    def remove_arm(self) -> None:
        self._world.remove(self._arm)

    def joint_states(self) -> tuple[Vector, Vector]:
        if self._joint_states is None:
            self._joint_states = self._world.joint_states(self._arm, self._joints)
        return self._joint_states

    def pose(self) -> Vector:
        return self._world.pose(self._object)

    def velocity(self) -> tuple[Vector, Vector]:
        return self._world.velocity(self._object)

    def kick(self, velocity: Vector, spin: Vector = (0, 0, 0)) -> None:
        self._world.set_velocity(self._object, velocity, spin)

    def presses_harder_than(self, force: float) -> bool:
        return self._world.force_between(self._arm, self._object) > force

    def overlap(self) -> float:
        return self._world.overlap(self._object)

    def touches(self) -> Touches:
        on_obstacles = {link for body in self._obstacles for link in self._world.links_touching(self._arm, body)}
        return Touches(
            held_and_object=self._held in self._world.links_touching(self._arm, self._object),
            held_and_obstacle=self._held in on_obstacles,
            arm_and_obstacle=bool(on_obstacles - {self._held}),
        )

    def tidy(self) -> None:
        self._world.delete_files()

    def close(self) -> None:
        self._world.close()


@lru_cache(maxsize=4)
def _arm_with_load(grip: Grip) -> tuple[str, dict[str, str]]:
    """The text of the arm's URDF with what it holds, and the meshes that it names."""
    content, meshes = link_of(grip.held)
    principal = np.eye(4)
    principal[:3] = np.column_stack([grip.held.principal_axes[1], grip.held.centre])
    return with_link(grip.arm.simulation_urdf, grip.arm.last_link, grip.mount @ principal, content), meshes

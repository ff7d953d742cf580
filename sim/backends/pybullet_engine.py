"""PyBullet as an engine. Its world is rebuilt for each motion."""

from functools import lru_cache

from ...robots.rewriting import HELD, with_link
from ..bodies import add_object, add_obstacle, add_table, link_of
from ..world import World
from .engine import GRAVITY, ROLLING_FRICTION, Engine, Vector, steps_per_tick
from .motion import Grip, Motion, Touches


class PybulletEngine(Engine):
    """The motors ask for the speed that reaches the next planned angles from the measured ones."""

    def __init__(self, gravity: Vector = GRAVITY) -> None:
        super().__init__(gravity)
        self._world = World()

    def begin(self, motion: Motion, tick: int) -> None:
        world = self._world
        rate = motion.trajectory.rate
        self._motion = motion
        world.reset(self.gravity, rate, steps_per_tick(rate))
        # A contact's friction is the product of its bodies', so the object has 1 and the others the coefficients.
        add_table(world, motion.friction)
        self._object = add_object(world, motion.object, motion.pose)
        if motion.object.shape.round_axis is not None:
            world.set_rolling_friction(self._object, ROLLING_FRICTION / motion.friction)
        self._obstacles = [add_obstacle(world, shape) for shape in motion.obstacles]
        self._arm: int | None = world.load(*_arm_with_load(motion.grip), fixed=True)
        *self._joints, self._held = world.indices(self._arm, [*motion.arm.joint_names, HELD])
        world.set_friction(self._arm, motion.object.finger_friction, self._held)
        world.set_joint_states(self._arm, self._joints, motion.plan[tick], motion.planned_speeds[tick])
        self._joint_states: tuple[Vector, Vector] = motion.plan[tick], motion.planned_speeds[tick]

    def advance(self, tick: int) -> None:
        assert self._arm is not None
        motion = self._motion
        speeds = (motion.plan[tick] - self._joint_states[0]) * motion.trajectory.rate
        self._world.drive(self._arm, self._joints, speeds, motion.arm.max_torque)
        self._world.advance()
        self._joint_states = self._world.joint_states(self._arm, self._joints)

    def advance_without_arm(self) -> None:
        if self._arm is not None:
            self._world.remove(self._arm)
            self._arm = None
        self._world.advance()

    def joint_states(self) -> tuple[Vector, Vector]:
        return self._joint_states

    def pose(self) -> Vector:
        return self._world.pose(self._object)

    def velocity(self) -> tuple[Vector, Vector]:
        return self._world.velocity(self._object)

    def kick(self, velocity: Vector) -> None:
        self._world.set_velocity(self._object, velocity)

    def touches(self) -> Touches:
        assert self._arm is not None
        on_obstacles = {link for body in self._obstacles for link in self._world.links_touching(self._arm, body)}
        return Touches(
            held_and_object=self._held in self._world.links_touching(self._arm, self._object),
            held_and_obstacle=self._held in on_obstacles,
            arm_and_obstacle=bool(on_obstacles - {self._held}),
        )

    def close(self) -> None:
        self._world.close()


@lru_cache(maxsize=4)
def _arm_with_load(grip: Grip) -> tuple[str, dict[str, str]]:
    """The text of the arm's URDF with what it holds, and the meshes that it names."""
    link, meshes = link_of(grip.held)
    return with_link(grip.arm.simulation_urdf, grip.arm.last_link, grip.mount, link), meshes

"""One motion through an engine, which simulates only the ticks that can matter.

In empty air a gentle motion keeps to its plan, and an object at rest stays so. The engine therefore starts just before
the first possible touch. It stops once the object rests, and the arm has stopped or the rest of its plan is clear.

A finger that presses on a slope can wedge the object against the table, so that no force would move it. The arm then
halts and eases off, as a real one would, instead of driving the object into the table.
"""

import math

import numpy as np

from .engine import GRAVITY, Engine, Vector
from .motion import Motion, Record, Touches
from .touching import first_possible_touch

STEP_RATE = 240  # Hz, at least
_STEPS_PER_CHECK = 2  # of the force on the object
_FALLING_SPEED = 0.08  # m/s, from which the steps are finer, lest the object land deep in the table
_REFINEMENT = 3
_WEDGING_WEIGHTS = 15  # of the object. Sliding takes at most two.
_HALTING_FORCE = 50  # newtons
_MOST_OVERLAP = 0.0015  # metres
_ON_PLAN = 1e-4  # radians
_STOPPED = 1e-3  # rad/s, of the arm
_LONGEST_SETTLING = 5  # seconds

_LEVER = 0.1  # metres that a radian of the object's turn counts for
_RESTING_SPEED = 1e-4  # m/s: just above the solver's jitter under a box
_CREEPING_SPEED = 0.002  # m/s, from which the table stops a level object within a hair
_TREMBLING = 0.0002  # metres, within which an object on many points may jitter
_TREMBLING_TIME = 0.2  # seconds, in which one that only balanced would have fallen further
_LEVEL = 0.005  # radians of lean, up to which an object still lies on the side that it began on


def simulate(engine: Engine, motion: Motion) -> Record:
    """Carry out a motion. One that is not gentle is simulated from its first tick to its last."""
    run = _Run(engine, motion)
    first = _first_tick(motion)
    if first is not None:
        run.follow_plan(max(first - engine.lead_in, 0))
    return run.record()


def _first_tick(motion: Motion) -> int | None:
    if not motion.is_gentle:
        return 0
    ticks = [first_possible_touch(motion, motion.pose), None if motion.kick is None else motion.kick.tick]
    return min((tick for tick in ticks if tick is not None), default=None)


class _Run:
    """Its arrays start as the plan, with the object at rest, and the simulation overwrites them row by row."""

    def __init__(self, engine: Engine, motion: Motion) -> None:
        self._engine = engine
        self._motion = motion
        self._joint_pos = motion.plan.copy()
        self._joint_vel = motion.planned_speeds.copy()
        self._pose = np.empty((len(motion.plan), 7))
        self._pose[:] = motion.pose
        self._at_rest = motion.pose
        self._end = len(motion.plan)
        self._touches = Touches()
        self._simulated_ticks = 0
        self._next_possible_touch = 0
        self._halted_at: int | None = None

        steps = math.ceil(round(STEP_RATE / motion.trajectory.rate, 9))
        self._steps_per_check = math.gcd(steps, _STEPS_PER_CHECK)
        self._checks = steps // self._steps_per_check
        self._check_time = 1 / (motion.trajectory.rate * self._checks)

    def follow_plan(self, first: int) -> None:
        engine = self._engine
        motion = self._motion
        kick_tick = -1 if motion.kick is None else motion.kick.tick
        engine.begin(motion, first)
        watch = _Watch(engine, motion)
        wedging_force = _wedging_force(motion)
        for tick in range(first + 1, len(motion.plan)):
            if motion.kick is not None and tick == kick_tick + 1:
                engine.kick(motion.kick.velocity)
            self._choose_steps(watch)
            self._advance(tick, wedging_force)
            watch.look()
            self._joint_pos[tick], self._joint_vel[tick] = engine.joint_states()
            self._pose[tick] = watch.pose
            if motion.ends_on_touch and any(touches := engine.touches()):
                self._touches = touches
                self._end = tick + 1
                self._at_rest = self._pose[tick]
                return
            if motion.is_gentle and watch.is_resting and tick > kick_tick:
                if self._is_clear_from(tick):
                    self._pose[tick:] = self._at_rest = self._pose[tick]
                    return
                if self._has_stopped(tick):
                    for values in (self._pose, self._joint_pos, self._joint_vel):
                        values[tick:] = values[tick]
                    break
        self._at_rest = np.array(watch.pose) if watch.is_resting and watch.is_level else self._settled()

    def record(self) -> Record:
        ticks = slice(self._end)
        frames = self._motion.planned_frames
        if self._simulated_ticks:
            frames = self._motion.arm.frames_along(self._joint_pos)
        return Record(
            pose=self._pose[ticks],
            tip=frames[ticks, -1, :3, 3],
            joint_pos=self._joint_pos[ticks],
            joint_vel=self._joint_vel[ticks],
            at_rest=self._at_rest,
            touches=self._touches,
            simulated_ticks=self._simulated_ticks,
        )

    def _choose_steps(self, watch: "_Watch") -> None:
        self._engine.set_stride(self._check_time, self._steps_per_check * (_REFINEMENT if watch.is_falling else 1))
        self._simulated_ticks += 1

    def _advance(self, tick: int, wedging_force: float) -> None:
        """Up to that tick, whose rows are still its goals."""
        engine = self._engine
        engine.aim(self._joint_pos[tick], self._joint_vel[tick])
        for _ in range(self._checks):
            engine.stride()
            if self._halted_at is None and engine.presses_harder_than(wedging_force) and self._is_stuck():
                self._halt(tick)

    def _is_stuck(self) -> bool:
        """A finger may yet squeeze over a light object, as the give in a real arm would let it."""
        return self._engine.presses_harder_than(_HALTING_FORCE) or self._engine.overlap() > _MOST_OVERLAP

    def _halt(self, tick: int) -> None:
        """Stand still for the rest of this tick, and in the next go back by the last stride."""
        angles = np.array(self._engine.joint_states()[0])
        self._engine.aim(angles, np.zeros_like(angles))
        way_back = -self._check_time * self._joint_vel[tick]
        self._joint_pos[tick + 1 :] = angles + way_back
        self._joint_vel[tick + 1 :] = 0
        self._joint_vel[tick + 1 : tick + 2] = way_back * self._motion.trajectory.rate
        self._halted_at = tick

    def _is_clear_from(self, tick: int) -> bool:
        """Whether the arm is on its plan, and the rest of that touches nothing."""
        if self._halted_at is not None or tick < self._next_possible_touch:
            return False
        if np.abs(self._joint_pos[tick] - self._motion.plan[tick]).max() > _ON_PLAN:
            return False
        is_last = tick == len(self._pose) - 1  # from which no way is left that could show a touch
        touch = first_possible_touch(self._motion, self._pose[tick], tick - is_last)
        self._next_possible_touch = touch or 0
        return touch is None

    def _has_stopped(self, tick: int) -> bool:
        last_moving = self._motion.last_moving_tick if self._halted_at is None else self._halted_at + 1
        return tick > last_moving and math.hypot(*self._joint_vel[tick].tolist()) < _STOPPED

    def _settled(self) -> np.ndarray:
        """The pose (7,) in which the object comes to rest once the arm is gone."""
        engine = self._engine
        engine.remove_arm()
        watch = _Watch(engine, self._motion)
        for _ in range(round(_LONGEST_SETTLING * self._motion.trajectory.rate)):
            self._choose_steps(watch)
            for _ in range(self._checks):
                engine.stride()
            watch.look()
            if watch.is_resting:
                break
        return np.array(watch.pose)


class _Watch:
    """Follows the object from tick to tick. It rests if it is slow, or if it only trembles in one place."""

    def __init__(self, engine: Engine, motion: Motion) -> None:
        self._engine = engine
        self._patience = _TREMBLING_TIME * motion.trajectory.rate
        self._first_pose: list[float] = motion.pose.tolist()
        self._place: Vector = self._first_pose
        self._ticks_in_place = 0
        self.pose: Vector = self._first_pose
        self.is_resting = False
        self.is_falling = False

    def look(self) -> None:
        self.pose = pose = self._engine.pose()
        linear, angular = self._engine.velocity()
        turn = 2 * math.dist(pose[3:], self._place[3:])  # a quaternion changes by half the angle
        if math.dist(pose[:3], self._place[:3]) + _LEVER * turn > _TREMBLING:
            self._place = pose
            self._ticks_in_place = 0
        self._ticks_in_place += 1
        speed = max(math.hypot(*linear), _LEVER * math.hypot(*angular))
        is_slow = speed < _RESTING_SPEED or (speed < _CREEPING_SPEED and self.is_level)
        self.is_resting = is_slow or self._ticks_in_place > self._patience
        self.is_falling = linear[2] < -_FALLING_SPEED

    @property
    def is_level(self) -> bool:
        """Whether it has only turned about the vertical, so that it needs no arm to hold it up."""
        x, y, z, w = self.pose[3:]
        x0, y0, z0, w0 = self._first_pose[3:]
        # The x and y of the quaternion that leads from its first pose to this one.
        return 2 * math.hypot(x * w0 - w * x0 + z * y0 - y * z0, y * w0 - w * y0 + x * z0 - z * x0) < _LEVEL


def _wedging_force(motion: Motion) -> float:
    """In newtons. Part of it allows for the blow that brings the object up to the tip's speed within a step."""
    position = motion.trajectory.position
    speed = math.sqrt(np.square(position[1:] - position[:-1]).sum(axis=1).max()) * motion.trajectory.rate
    return motion.object.mass * (_WEDGING_WEIGHTS * -GRAVITY[2] + speed * STEP_RATE)

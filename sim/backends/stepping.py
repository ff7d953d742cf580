"""One motion through an engine, which simulates only the ticks that can matter.

In empty air a gentle motion keeps to its plan, and an object at rest stays so. The engine therefore starts just before
the first possible touch. It stops once the object rests, and the arm has stopped or the rest of its plan is clear.
"""

import math

import numpy as np

from .engine import Engine
from .motion import Motion, Record, Touches
from .touching import first_possible_touch

_RESTING_SPEED = 1e-4  # m/s, or ten times as many rad/s: just above the solver's jitter
_ON_PLAN = 1e-4  # radians
_LONGEST_SETTLING = 5  # seconds


def simulate(engine: Engine, motion: Motion) -> Record:
    """Carry out a motion. One that is not gentle is simulated from its first tick to its last."""
    run = _Run(engine, motion)
    first = _first_tick(motion)
    if first is not None:
        run.follow_plan(first)
    return run.record()


def _first_tick(motion: Motion) -> int | None:
    if not motion.is_gentle:
        return 0
    ticks = [first_possible_touch(motion, motion.pose), None if motion.kick is None else motion.kick.tick]
    return min((tick for tick in ticks if tick is not None), default=None)


class _Run:
    """Its arrays start as the plan, with the object at rest, and the simulation overwrites them."""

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

    def follow_plan(self, first: int) -> None:
        engine = self._engine
        motion = self._motion
        kick_tick = -1 if motion.kick is None else motion.kick.tick
        engine.begin(motion, first)
        for tick in range(first + 1, len(motion.plan)):
            if motion.kick is not None and tick == kick_tick + 1:
                engine.kick(motion.kick.velocity)
            engine.advance(tick)
            self._simulated_ticks += 1
            self._joint_pos[tick], self._joint_vel[tick] = engine.joint_states()
            self._pose[tick] = engine.pose()
            if motion.ends_on_touch and any(touches := engine.touches()):
                self._touches = touches
                self._end = tick + 1
                self._at_rest = self._pose[tick]
                return
            if motion.is_gentle and tick > kick_tick and _is_resting(engine):
                if self._is_clear_from(tick):
                    self._pose[tick:] = self._at_rest = self._pose[tick]
                    return
                if self._has_stopped(tick):
                    for values in (self._pose, self._joint_pos, self._joint_vel):
                        values[tick:] = values[tick]
                    break
        self._settle()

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

    def _is_clear_from(self, tick: int) -> bool:
        """Whether the arm is on its plan, and the rest of that touches nothing."""
        if tick < self._next_possible_touch or np.abs(self._joint_pos[tick] - self._motion.plan[tick]).max() > _ON_PLAN:
            return False
        is_last = tick == len(self._pose) - 1  # from which no way is left that could show a touch
        touch = first_possible_touch(self._motion, self._pose[tick], tick - is_last)
        self._next_possible_touch = touch or 0
        return touch is None

    def _has_stopped(self, tick: int) -> bool:
        return math.hypot(*self._joint_vel[tick]) < _RESTING_SPEED and not self._motion.planned_speeds[tick:].any()

    def _settle(self) -> None:
        for _ in range(round(_LONGEST_SETTLING * self._motion.trajectory.rate)):
            self._engine.advance_without_arm()
            self._simulated_ticks += 1
            if _is_resting(self._engine):
                break
        self._at_rest = np.array(self._engine.pose())


def _is_resting(engine: Engine) -> bool:
    linear, angular = engine.velocity()
    return math.hypot(*linear) < _RESTING_SPEED and math.hypot(*angular) < 10 * _RESTING_SPEED

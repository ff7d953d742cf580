"""Where a mesh truly lies in an engine.

On a rounded base, the engines' contacts let it roll a degree or so from the facet that geometry stands it on.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ...core.command import FRAME_RATE
from ...core.objects.finger import BALL_RADIUS, finger_of
from ...core.objects.resting import lying_on
from ...core.objects.rigid import TABLE_FRICTION, RigidObject
from ...core.objects.shape import Shape
from ...core.outcome import vertical_of
from ...core.pose import make_pose, rotation_of
from ...core.pushing.config import EngineName
from ...core.pushing.state import SceneState
from ...robots.arm import Arm
from ..backends.motion import Motion, Trajectory
from ..backends.simulation import Simulation

OUT_OF_THE_WAY = np.array([2.5, 2.5])  # metres: a place on the table that no arm reaches
_TICKS = 15


def settled(state: SceneState, engine: EngineName, arm: Arm, home: np.ndarray) -> SceneState:
    """The state once its object has come to rest. It keeps its ring, so that both engines get the same commands."""
    body = state.object
    down = -vertical_of(state.pose).round(9)
    shift, turn = _settling(_Trial(engine, body.shape, tuple(body.centre), tuple(down), arm, home))
    rotation = rotation_of(state.pose)
    return replace(state, pose=make_pose(state.pose[:3] + rotation @ shift, rotation @ turn), known_ring=state.ring)


@dataclass(frozen=True)
class _Trial:
    """Its result is that of any other with the same first four fields."""

    engine: EngineName
    shape: Shape
    centre: tuple[float, ...]
    down: tuple[float, ...]  # in the shape's frame
    arm: Arm = field(compare=False)
    home: np.ndarray = field(compare=False)


@lru_cache(maxsize=1024)
def _settling(trial: _Trial) -> tuple[np.ndarray, np.ndarray]:
    """The shift (3,) in metres and the rotation (3, 3), both in the object's frame."""
    pose = lying_on(trial.shape, np.array(trial.down))
    pose[:2] = OUT_OF_THE_WAY - (rotation_of(pose) @ trial.centre)[:2]
    standing = np.tile(trial.arm.frames(trial.home)[-1, :3, 3], (_TICKS, 1))
    motion = Motion(
        arm=trial.arm,
        posture=trial.home,
        held=finger_of(BALL_RADIUS, 1.0),
        trajectory=Trajectory(standing, FRAME_RATE),
        object=replace(RigidObject.of(trial.shape), centre=np.array(trial.centre)),
        pose=pose,
        friction=TABLE_FRICTION,
    )
    with Simulation(trial.engine) as simulation:
        (record,) = simulation.move([motion])
    back = rotation_of(pose).T
    return back @ (record.at_rest[:3] - pose[:3]), back @ rotation_of(record.at_rest)

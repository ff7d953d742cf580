"""Where the arm and the object stand."""

import hashlib
import math
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from ...core.command import FRAME_RATE, Command
from ...core.objects.random_polyflaps import draw_polyflap
from ...core.objects.random_shapes import draw_shape
from ...core.objects.resting import resting_poses
from ...core.objects.rigid import RigidObject
from ...core.objects.solids import Mesh
from ...core.origin import SceneFacts, SceneSettings
from ...core.pushing.actions import Ring, Strokes, draw_command
from ...core.pushing.config import BUNDLED_ARMS, NAMED_OBJECTS, SceneConfig
from ...core.pushing.physics import with_physics
from ...core.pushing.state import SceneState
from ...robots.arm import Arm
from .placing import SCATTER
from .settling import settled

_MOST_DRAWS = 100  # of commands for one push
_NEVER_HEEDED = np.random.default_rng(0)  # for physics without ranges


@dataclass(frozen=True, eq=False)
class Scene:
    """A scene's settings, with its arm loaded and placed. It draws objects and commands, and simulates nothing."""

    config: SceneConfig
    objects: tuple[RigidObject, ...]  # of which each episode draws one; none where it draws a new shape
    # The next five are the arm's Workspace.
    arm: Arm
    centre: np.ndarray
    home: np.ndarray
    scale: float
    strokes: Strokes
    keeps_to_plan: bool = True  # whether the arm does in empty air, which then need not be simulated
    seen: SceneState | None = None  # the start of every episode, as on a real table

    @cached_property
    def identity(self) -> SceneSettings:
        """Its settings. A user's files may be edited, so their contents or fingerprints count."""
        settings = asdict(self.config)
        if self.config.arm not in BUNDLED_ARMS:
            settings["arm_fingerprint"] = _fingerprint(self.arm.simulation_urdf)
        if self.config.object not in NAMED_OBJECTS:
            descriptions = [body.to_json() for body in self.objects]
            if len(descriptions) == 1:
                settings["object"] = descriptions[0]
            else:
                settings["object_content"] = _fingerprint("".join(descriptions))
        return settings

    @property
    def facts(self) -> SceneFacts:
        """For a dataset's manifest: the arm's joints, and where the scene was placed for it."""
        return {
            "joints": {
                "names": list(self.arm.joint_names),
                "lower": self.arm.lower.tolist(),
                "upper": self.arm.upper.tolist(),
                "max_speed": self.arm.max_speed.tolist(),
                "max_torque": self.arm.max_torque.tolist(),
            },
            "placing": {
                "centre": self.centre.tolist(),
                "scale": self.scale,
                "lengths": self.strokes.lengths,
                "durations": self.strokes.durations,
            },
        }

    # Time

    @cached_property
    def times(self) -> np.ndarray:
        """(F,), of an episode's frames, in seconds."""
        return np.arange(self.config.frames) / self.config.frame_rate

    @cached_property
    def ticks_per_frame(self) -> int:
        """The motors get at least FRAME_RATE goals a second, so that fewer frames do not bend the finger's line."""
        return math.ceil(round(FRAME_RATE / self.config.frame_rate, 9))

    @property
    def tick_rate(self) -> float:
        return self.ticks_per_frame * self.config.frame_rate

    @cached_property
    def tick_times(self) -> np.ndarray:
        return np.arange((self.config.frames - 1) * self.ticks_per_frame + 1) / self.tick_rate

    # Objects

    @cached_property
    def fixed(self) -> SceneState:
        """How the object lies at first, in a scene with one object and a fixed start. Its physics is one draw."""
        return self.seen or self._centred(self._laid_down(self.objects[0], np.random.default_rng(0)))

    @cached_property
    def is_fixed(self) -> bool:
        """Whether every episode starts alike."""
        return len(self.objects) == 1 and self.config.start == "fixed" and not self.config.draws_physics

    def pinned(self, rng: np.random.Generator) -> "Scene":
        """With one draw of the object and its physics, in its usual place, for every episode."""
        return replace(self, seen=self._centred(self.draw_lying(rng))) if not self.is_fixed else self

    def draw_state(self, rng: np.random.Generator) -> SceneState:
        """An object as it lies at the start of an episode."""
        return self.fixed if self.is_fixed else self.placed(self.draw_lying(rng), rng)

    def draw_lying(self, rng: np.random.Generator, number: int | None = None) -> SceneState:
        """One of the scene's objects or a new one, on its usual side and not yet in its place.

        Where anything about it was drawn afresh, its name ends in `number` and a digest of its physics.
        """
        if self.objects:
            body = self.objects[rng.integers(len(self.objects)) if len(self.objects) > 1 else 0]
        elif self.config.object == "random":
            kind, shape = draw_shape(rng, self.scale)
            body = RigidObject.of(shape, kind)
        else:
            body = RigidObject.of(draw_polyflap(rng, self.scale))
        state = self._laid_down(body, rng)
        if number is None or (self.objects and not self.config.draws_physics):
            return state
        body = state.object
        physics = np.array([body.mass, *body.centre, body.friction or 0, body.finger_friction], dtype=np.float32)
        return replace(state, object=replace(body, name=f"{body.name}-{number}-{zlib.crc32(physics.tobytes()):08x}"))

    def placed(self, state: SceneState, rng: np.random.Generator) -> SceneState:
        """As an episode starts: in the usual place, or anywhere near and on any side."""
        if self.config.start == "fixed":
            return self._centred(state)
        poses = resting_poses(state.shape, state.object.centre)
        return self.scattered(state.at(rng.choice(poses)) if len(poses) else state, rng)

    def scattered(self, state: SceneState, rng: np.random.Generator) -> SceneState:
        """At a random position and heading."""
        aside = self.scale * rng.uniform(-SCATTER, SCATTER, 2)
        return self._at_rest(state.moved_to(self.centre + aside, rng.uniform(-np.pi, np.pi)))

    def _centred(self, state: SceneState) -> SceneState:
        return self._at_rest(state.moved_to(self.centre, 0))

    def _at_rest(self, state: SceneState) -> SceneState:
        is_users_mesh = bool(self.objects) and isinstance(state.shape, Mesh)  # a random one has a flat base
        return settled(state, self.config.engine, self.arm, self.home) if is_users_mesh else state

    def _laid_down(self, body: RigidObject, rng: np.random.Generator) -> SceneState:
        # With a stream of its own for the physics, one seed gives the same shapes and places at any physics.
        physics = rng.spawn(1)[0] if self.config.draws_physics else _NEVER_HEEDED
        return with_physics(SceneState(body, body.lying), self.config, physics)

    # Commands

    def draw_command(self, ring: Ring, rng: np.random.Generator) -> Command:
        """A random push of the scene's set, which starts on `ring`."""
        return draw_command(self.config, ring, self.strokes, rng)

    def draw_commands(self, state: SceneState, rng: np.random.Generator) -> Iterator[Command]:
        """Random pushes at the object: enough that the arm can reach one, if it can reach any."""
        for _ in range(_MOST_DRAWS):
            yield self.draw_command(state.ring, rng)


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

"""Any motions, in either engine."""

import os
from collections.abc import Sequence
from typing import Self

from ...core.errors import AffordlabError
from ...core.pushing.config import EngineName
from .engine import Engine
from .motion import Motion, Record
from .stepping import simulate

# Starting an engine takes longer than a push, so one of each waits for the next `with`. A fork starts its own.
_IDLE: dict[tuple[int, EngineName], Engine] = {}


class Simulation:
    """Carries out any motions. Use it in a `with` block, outside which it can travel to a worker."""

    def __init__(self, engine: EngineName = "pybullet") -> None:
        self._engine_name: EngineName = engine

    def __enter__(self) -> Self:
        self._place = os.getpid(), self._engine_name
        self._engine = _IDLE.pop(self._place, None) or engine_class(self._engine_name)()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._engine.tidy()
        if failure is not None or _IDLE.setdefault(self._place, self._engine) is not self._engine:
            self._engine.close()
        del self._engine

    def move(self, motions: Sequence[Motion]) -> list[Record]:
        """Each from its own start. Raises UnreachableError if the arm cannot follow one's trajectory."""
        self._engine.expect(motions)
        return [simulate(self._engine, motion) for motion in motions]


def engine_class(name: EngineName) -> type[Engine]:
    """Only the engine that is asked for is imported."""
    if name == "pybullet":
        from .pybullet_engine import PybulletEngine

        return PybulletEngine
    try:
        from .mujoco_engine import MujocoEngine
    except ImportError as error:
        raise AffordlabError(
            f"--engine mujoco needs the extra of that name ({error}). In affordlab's folder, run "
            "pip install '.[mujoco]'."
        ) from error
    return MujocoEngine

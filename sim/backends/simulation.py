"""Any motions, in either engine."""

from collections.abc import Sequence
from typing import Self

from ...core.errors import AffordlabError
from ...core.pushing.config import EngineName
from .engine import Engine
from .motion import Motion, Record
from .stepping import simulate


class Simulation:
    """Carries out any motions. Use it in a `with` block, outside which it can travel to a worker."""

    def __init__(self, engine: EngineName = "pybullet") -> None:
        self._engine_name: EngineName = engine

    def __enter__(self) -> Self:
        self._engine = engine_class(self._engine_name)()
        return self

    def __exit__(self, *_: object) -> None:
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

"""What an experiment asks of whatever carries out its pushes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np

from ...core.command import Command
from ...core.errors import UnreachableError
from ...core.pushing.state import SceneState
from ..pushing.push import Pushed


class Request(NamedTuple):
    """One push of an experiment."""

    name: str  # which no other push of its folder has
    episode: int  # the number that its episode gets
    state: SceneState  # how the polyflap is to lie; on a real table it lies as it does
    choose: Callable[[SceneState, np.random.Generator], Iterable[Command]]  # best first, for the polyflap as it lies
    rng: np.random.Generator  # for `choose`
    noise: np.random.Generator  # for the simulator's noise
    continues: bool = False  # from where the last push left the polyflap
    kicked: bool = False  # whether the simulator kicks the polyflap half way


class Backend(ABC):
    """Carries out pushes. Use it in a `with` block, which opens and closes whatever it needs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def push(self, request: Request) -> Pushed:
        """Carry out the first of the request's commands that the arm can reach."""

    @staticmethod
    def first_reachable(commands: Iterable[Command], carry_out: Callable[[Command], Pushed]) -> Pushed:
        """Try the commands in turn. `carry_out` raises UnreachableError, before it moves, to pass one over."""
        refusal = ""
        for command in commands:
            try:
                return carry_out(command)
            except UnreachableError as error:
                refusal = str(error)
        raise UnreachableError(f"The arm can make none of the pushes at this polyflap, where it lies. {refusal}")

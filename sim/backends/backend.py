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
    episode: int
    setup: SceneState  # how the polyflap is to lie; on a real table it lies as it does
    choose: Callable[[SceneState, np.random.Generator], Iterable[Command]]  # best first, for the polyflap as it lies
    rng: np.random.Generator  # for `choose`
    noise: np.random.Generator
    continues: bool = False  # from where the last push left the polyflap
    kicked: bool = False


class Backend(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def push(self, request: Request) -> Pushed: ...

    @staticmethod
    def first_reachable(commands: Iterable[Command], carry_out: Callable[[Command], Pushed]) -> Pushed:
        """An arm finds out that it cannot reach before it moves."""
        refusal = ""
        for command in commands:
            try:
                return carry_out(command)
            except UnreachableError as error:
                refusal = str(error)
        raise UnreachableError(f"The arm can make none of the pushes at this polyflap, where it lies. {refusal}")

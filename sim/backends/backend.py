"""What an experiment asks of whatever carries out its pushes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import UnreachableError
from ...core.pushing.state import SceneState

Result = TypeVar("Result")
Chooser = Callable[[SceneState, np.random.Generator], Iterable[Command]]  # best first, for the object as it lies


class Request(NamedTuple):
    """One push of an experiment."""

    name: str  # which no other push of its folder has
    episode: int  # the number that its episode gets
    state: SceneState  # how the object is to lie; on a real table it lies as it does
    choose: Chooser
    rng: np.random.Generator  # for `choose`
    noise: np.random.Generator  # for the simulator's noise
    continues: bool = False  # from where the last push left the object
    kicked: bool = False  # whether the simulator kicks the object half way
    was_seen: bool = False  # whether a real table has already been reset for it, to see its `state`

    @staticmethod
    def single(state: SceneState, command: Command, noise: np.random.Generator) -> "Request":
        """For just this command."""
        return Request("0", 0, state, lambda *_: [command], noise, noise)


class Pushed(NamedTuple):
    """The episodes of some requests, and how each left the object."""

    episodes: Episodes
    after: list[SceneState]  # at rest, once the arm is gone


class Backend(ABC):
    """Carries out pushes. Use it in a `with` block, which opens and closes whatever it needs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def push(self, requests: Sequence[Request]) -> Pushed:
        """For each request in turn, carry out the first of its commands that the arm can reach."""

    @staticmethod
    def first_reachable(commands: Iterable[Command], attempt: Callable[[Command], Result]) -> Result:
        """Try the commands in turn. `attempt` raises UnreachableError, before anything moves, to pass one over."""
        refusals = []
        for command in commands:
            try:
                return attempt(command)
            except UnreachableError as error:
                refusals.append(str(error))
        if len(refusals) == 1:
            raise UnreachableError(refusals[0])
        last = "".join(refusals[-1:])
        raise UnreachableError(f"The arm can make none of the pushes at this object, where it lies. {last}")

"""The built-in drives, and finding a drive by what the user calls it."""

import copy
import pkgutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import AffordlabError
from .curiosity import Curiosity
from .drive import Drive
from .progress import Progress
from .published import LargestCluster, RandomNetworkDistillation
from .simple import Interactive, Mastery, Novelty, Random, Surprise
from .versions import version_of_object

# The control chooses at random, after the loop, which knows the shape, has kept only the candidates that touch.
CONTROL = "touching"
BUILT_IN: dict[str, type[Drive]] = {
    "random": Random,
    "progress": Progress,
    "curiosity": Curiosity,
    "mastery": Mastery,
    "novelty": Novelty,
    "surprise": Surprise,
    "interactive": Interactive,
    "rnd": RandomNetworkDistillation,
    "lcmd": LargestCluster,
    CONTROL: Random,
}


class NamedDrive(NamedTuple):
    """A drive before its first push, with the name under which its trials are stored."""

    name: str
    original: Drive
    version: str | None  # of a user's drive: a fingerprint of its code and its settings

    @property
    def asks(self) -> bool:
        """Whether it needs a teacher."""
        return self.original.asks_for_rewards

    def fresh(self) -> Drive:
        """A copy for one trial, so that no state passes from seed to seed."""
        return copy.deepcopy(self.original)


def find_drive(wanted: "str | type[Drive] | Drive") -> NamedDrive:
    """Find a drive by its built-in name, as 'module:Class', or from a class or an instance.

    A user's drive is named after its class, unless it has a `name` attribute.
    """
    if isinstance(wanted, str) and ":" not in wanted:
        return _built_in_drive(wanted)
    return _user_drive(wanted)


def _built_in_drive(wanted: str) -> NamedDrive:
    name = wanted.lower()
    if name not in BUILT_IN:
        raise AffordlabError(
            f"There is no drive '{wanted}'. Choose from {', '.join(BUILT_IN)}, or give your own as module:Class."
        )
    return NamedDrive(name, BUILT_IN[name](), version=None)


def _user_drive(wanted: "str | type[Drive] | Drive") -> NamedDrive:
    try:
        found = _import(wanted) if isinstance(wanted, str) else wanted
        drive: Any = found() if isinstance(found, type) else found
    except Exception as error:
        raise AffordlabError(f"The drive {wanted} cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(drive, Drive):
        raise AffordlabError(f"The drive {wanted} must be a subclass of affordlab.Drive.")

    name = getattr(drive, "name", type(drive).__name__)
    is_identifier = isinstance(name, str) and name.isidentifier()
    if not is_identifier or name.lower() in BUILT_IN:
        raise AffordlabError(f"A drive of your own needs a name of its own, in letters, digits and '_', not {name!r}.")
    try:
        return NamedDrive(name, copy.deepcopy(drive), version_of_object(drive))
    except Exception as error:
        raise AffordlabError(
            f"The drive {name} cannot be copied for each seed ({error}). Open files and the like in choose()."
        ) from error


def _import(reference: str) -> Any:
    # The working folder comes last, so that it shadows no installed package. Workers inherit the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return pkgutil.resolve_name(reference)

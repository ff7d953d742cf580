"""From a drive as the user names it to a fresh one."""

import copy
import pkgutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import AffordlabError
from .curiosity import Curiosity
from .drive import Drive
from .progress import Progress
from .simple import Interactive, Mastery, Novelty, Random, Surprise
from .versions import version_of_object

# Not a drive: a random one whose candidates the loop, which knows the shape, has narrowed to those that touch.
CONTROL = "touching"
_DRIVES = (Random, Progress, Curiosity, Mastery, Novelty, Surprise, Interactive)
BUILT_IN: dict[str, type[Drive]] = {**{drive.__name__.lower(): drive for drive in _DRIVES}, CONTROL: Random}


class NamedDrive(NamedTuple):
    name: str
    original: Drive
    version: str | None  # of a user's drive: a fingerprint of its code and its settings

    @property
    def asks(self) -> bool:
        return self.original.asks_for_rewards

    def fresh(self) -> Drive:
        return copy.deepcopy(self.original)


def find_drive(wanted: "str | type[Drive] | Drive") -> NamedDrive:
    """By a built-in name, as 'module:Class', or from a class or an instance. A user's is named after its class."""
    if isinstance(wanted, str) and ":" not in wanted:
        if wanted.lower() not in BUILT_IN:
            raise AffordlabError(
                f"There is no drive '{wanted}'. Choose from {', '.join(BUILT_IN)}, or give your own as module:Class."
            )
        return NamedDrive(wanted.lower(), BUILT_IN[wanted.lower()](), None)
    try:
        found = _imported(wanted) if isinstance(wanted, str) else wanted
        drive: Any = found() if isinstance(found, type) else found
    except Exception as error:
        raise AffordlabError(f"The drive {wanted} cannot be loaded: {type(error).__name__}: {error}") from error
    name = getattr(drive, "name", type(drive).__name__)
    if not isinstance(drive, Drive):
        raise AffordlabError(f"The drive {wanted} must be a subclass of affordlab.Drive.")
    if not (isinstance(name, str) and name.isidentifier()) or name.lower() in BUILT_IN:
        raise AffordlabError(f"A drive of your own needs a name of its own, in letters, digits and '_', not {name!r}.")
    try:
        return NamedDrive(name, copy.deepcopy(drive), version_of_object(drive))
    except Exception as error:
        raise AffordlabError(
            f"The drive {name} cannot be copied for each seed ({error}). Open files and the like in choose()."
        ) from error


def _imported(reference: str) -> Any:
    # Last, so that the working folder shadows no installed package. Workers inherit the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return pkgutil.resolve_name(reference)

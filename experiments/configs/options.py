"""How a job's config declares its fields. Its flags, its function's arguments and its identity all follow."""

from dataclasses import Field, dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, get_args, get_origin

from ...core.errors import require_range
from ...learners.config import Device

if TYPE_CHECKING:
    from .python_types import Data, PushDataset


@dataclass(frozen=True)
class Option:
    """What there is to say of a field, besides its type and its default.

    Attributes:
        help: for --help.
        metavar: what stands for its value in --help.
        flag: its name on the command line, where that is not the field's.
        typed: its type on the command line, where Python accepts more. A dataclass gives a flag for each of its fields.
        takes_changes: for a dataclass, whether the job gets a dict of the flags that were given, and not an instance.
        is_positional: whether it is given without a flag.
        is_python_only: whether it has no flag at all.
        within: the lowest and the highest value.
        identifies: whether a folder's results hold only for this value, so that another is refused there.
        repeats: whether --config takes it from an earlier run. Where a run lies and what computes it do not repeat.
    """

    help: str = ""
    metavar: str | None = None
    flag: str | None = None
    typed: Any = None
    takes_changes: bool = False
    is_positional: bool = False
    is_python_only: bool = False
    within: tuple[float, float] | None = None
    identifies: bool = True
    repeats: bool = True


class Setting(NamedTuple):
    """One field of a job's config."""

    field: Field[Any]
    option: Option
    typed: Any  # its type on the command line

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def flag(self) -> str:
        """Its name on the command line and in a file for --config, with underscores."""
        return self.option.flag or self.field.name

    @property
    def is_group(self) -> bool:
        """Whether it is itself a config, such as the scene."""
        return is_dataclass(self.typed)

    @property
    def takes_paths(self) -> bool:
        return Path in (self.typed, *get_args(self.typed))


@dataclass(frozen=True)
class Job:
    """A job's config. A field may be `Annotated` with an Option, and the docstring is the command's help."""

    command: ClassVar[str]

    def __post_init__(self) -> None:
        for setting in self.settings():
            value = getattr(self, setting.name)
            if setting.option.within is not None and value is not None:
                require_range(f"--{setting.flag.replace('_', '-')}", value, *setting.option.within)

    @classmethod
    def settings(cls) -> list[Setting]:
        settings = []
        for field in fields(cls):
            is_described = get_origin(field.type) is Annotated
            python_type, option = get_args(field.type) if is_described else (field.type, Option())
            settings.append(Setting(field, option, option.typed or python_type))
        return settings


def local(help: str, metavar: str | None = None, **rest: Any) -> Option:
    """An option that says where a job runs or writes, and changes none of its results."""
    return Option(help, metavar, identifies=False, repeats=False, **rest)


Seed = Annotated[int, Option("Decides everything random.", within=(0, 2**32 - 1))]
Workers = Annotated[int | None, local("Processes to use; one for each core unless given.", "INT", within=(1, 1024))]
DeviceChoice = Annotated[
    Device, local("Where to compute; auto takes a working GPU for tool models, and the CPU for pushes.")
]
Scheduler = Annotated[str | None, local("Run on this Dask scheduler's workers, such as tcp://host:8786.", "ADDRESS")]

NewDataset = Annotated[str | Path, local("The dataset's folder.", "OUT", typed=Path, is_positional=True)]
NewModel = Annotated[str | Path, local("The model's folder.", "MODEL", typed=Path)]
NewRun = Annotated[str | Path, local("The folder for the results and the report.", "RUN", typed=Path)]

_DATASET = Option("A push dataset.", "DATA", typed=Path, is_positional=True)
PushData = Annotated["Data", _DATASET]
StoredPushData = Annotated["str | Path | PushDataset", _DATASET]
PushModel = Annotated[
    str | Path, Option("A model's folder, general or adaptive.", "MODEL", typed=Path, is_positional=True)
]

"""The folder that a job writes: claimed, described, resumed and finished in one way."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...core.errors import AffordlabError
from ...datasets.folder import (
    METRICS,
    RUN,
    Format,
    Identity,
    Metrics,
    claim,
    describe,
    identify,
    read_description,
    write_json,
)
from ..configs.options import Job
from ..configs.stored import ARGUMENTS, recorded_arguments

if TYPE_CHECKING:
    from ...analysis.report import Section


class RunFolder:
    """A dataset's, a model's or a run's folder. Entering locks it, provided that it is empty or holds the same work.

    Attributes:
        identity: every setting that changes the results, with fingerprints in place of paths. A job resumes whatever
            it finds in a folder of its own identity.
        arguments: what --config needs to repeat the job.
    """

    def __init__(self, path: Path, kind: Format, identity: Identity, arguments: dict[str, Any] | None) -> None:
        self.path = path
        self.kind = kind
        self.identity = identity
        self.arguments = arguments
        self._claim = ExitStack()

    @classmethod
    def of(cls, job: Job, kind: Format, **resolved: Any) -> Self:
        """The folder `job.out`.

        Args:
            job: its identity is those fields whose Option identifies.
            kind: what the folder is to hold.
            resolved: what stands for a field in the identity, such as the data's fingerprint, or is added to it.
        """
        identity = {"command": job.command}
        for setting in job.settings():
            if not setting.option.identifies:
                continue
            value = resolved.pop(setting.name, getattr(job, setting.name))
            identity |= _settings_in(value) if setting.is_group else {setting.name: value}
        path = Path(vars(job)["out"])
        identity |= resolved
        if (path / kind.file).is_file():
            stored = identify(path)[1]["config"]
            identity = _with_former_places(_without_newer_defaults(identity, job, stored), stored)
        return cls(path, kind, identity, recorded_arguments(job, path))

    @classmethod
    def written_by(cls, command: str, path: Path) -> Self:
        """An existing run, for another job to add to."""
        description = read_description(path, RUN)
        identity = description["config"]
        if identity.get("command") != command:
            raise AffordlabError(f"{path} is a run of {identity.get('command')}, but one of {command} is needed here.")
        return cls(path, RUN, identity, description.get(ARGUMENTS))

    def keep_stored(self, name: str) -> None:
        """Let a setting be what the folder already has, as where the job leaves it open or may extend it."""
        if self.is_begun:
            self.identity[name] = identify(self.path)[1]["config"].get(name, self.identity[name])

    def __enter__(self) -> Self:
        self._claim.enter_context(claim(self.path, self.kind, self.identity))
        return self

    def __exit__(self, *_: object) -> None:
        self._claim.close()

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def is_begun(self) -> bool:
        return (self.path / self.kind.file).exists()

    def describe(self, **facts: Any) -> None:
        """Write its config.json or manifest.json, with these facts after the identity."""
        describe(self.path, self.kind, self.identity, arguments=self.arguments, **facts)

    def finish(self, title: str, metrics: Metrics, sections: Sequence["Section"]) -> Metrics:
        """Write the report and then the metrics, which mark the run as done. They are returned, with their kind."""
        from ...analysis.report import write_report  # only a run needs matplotlib

        metrics = {"command": self.identity["command"], **metrics}
        write_report(self.path, title, metrics["summary"], sections)
        write_json(self.path / METRICS, metrics)
        return metrics


def _without_newer_defaults(identity: Identity, job: Job, stored: Identity) -> Identity:
    """A flag that is newer than a folder does not keep it from resuming, as long as it has its default."""
    defaults = {}
    for setting in job.settings():
        declared = fields(setting.typed) if setting.is_group else [setting.field]
        defaults |= {field.name: field.default for field in declared}
    return {name: value for name, value in identity.items() if name in stored or value != defaults.get(name, MISSING)}


def _with_former_places(identity: Identity, stored: Identity) -> Identity:
    """An arm or a folder of objects that has only moved is the same, and keeps the path that it had."""
    for place, content in (("arm", "arm_fingerprint"), ("object", "object_content")):
        if content in identity and identity[content] == stored.get(content):
            identity = identity | {place: stored[place]}
    return identity


def _settings_in(group: Any) -> Identity:
    """Of a config within a job's, such as the learner's, or of what was resolved for it."""
    if isinstance(group, dict):
        return group
    return group.identity if hasattr(group, "identity") else asdict(group)

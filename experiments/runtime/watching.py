"""Training as it goes: a progress bar with the losses, `history.csv`, and TensorBoard's events."""

import json
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from ...core.errors import AffordlabError
from ...core.progress import progress_bar
from ...learners.dynamics.checkpoints import Label, Status
from ...learners.dynamics.history import HISTORY, history_lines
from ...learners.dynamics.training import LossRecord

CHECKPOINTS = "checkpoints"  # the folder, within a model's or a run's, in which trainings report
_SECONDS_BETWEEN_LOOKS = 1


def tensorboard_writer() -> Any:
    """The class."""
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise AffordlabError(
            "--tensorboard needs the extra 'tensorboard'. Install it: pip install tensorboard"
        ) from error
    return SummaryWriter


class Watcher:
    """Reads the statuses that the workers write, and so is the only one to write the history.

    It counts *units*: the folds of a run, or the networks of a model. Whoever finishes the folder sorts the history.
    """

    def __init__(self, folder: Path, title: str, units: int, tensorboard: bool) -> None:
        self._folder = folder
        self._title = title
        self._units = units
        self._wants_events = tensorboard
        self._events: Any = None
        self._finished: set[Label] = set()
        self._points_written: dict[Label, int] = {}
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        if self._wants_events:
            self._events = self._open.enter_context(tensorboard_writer()(self._folder / "tensorboard"))
        self._bar = self._open.enter_context(progress_bar(self._units))
        self._task = self._bar.add_task(self._title, total=self._units)
        # What an earlier attempt wrote stays, and is not written twice.
        history = self._folder / HISTORY
        self._earlier_lines = set(history.read_text("utf-8").splitlines(keepends=True)) if history.is_file() else set()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._open.close()

    def finish(self, unit: Label, curves: Mapping[str, Sequence[LossRecord]]) -> None:
        """Note that a unit is done, with the whole learning curves of its networks."""
        with self._lock:
            self._finished.add(unit)
            for network, curve in curves.items():
                self._record(unit._replace(network=network), curve)

    def _watch(self) -> None:
        while not self._stop.wait(_SECONDS_BETWEEN_LOOKS):
            self.look()

    def look(self) -> None:
        # A status goes when its task ends. A full disk is for the job itself to report.
        with self._lock, suppress(OSError):
            self._show([json.loads(path.read_bytes()) for path in (self._folder / CHECKPOINTS).rglob("[!.]*.json")])

    def _show(self, statuses: list[Status]) -> None:
        steps: dict[Label, list[int]] = defaultdict(lambda: [0, 0])
        latest: dict[str, list[LossRecord]] = defaultdict(list)
        for status in statuses:
            for fields, points in zip(status["labels"], status["curves"], strict=True):
                label = Label(*fields)
                curve = [LossRecord(*point) for point in points]
                self._record(label, curve)
                unit = label if label.fold is None else label._replace(network="")
                steps[unit][0] += status["steps_taken"]
                steps[unit][1] += status["steps"]
                if curve and status["steps_taken"] < status["steps"]:
                    latest[label.network.split("_")[0]].append(curve[-1])
        shares = [taken / total for unit, (taken, total) in steps.items() if unit not in self._finished]
        losses = [_in_words(kind, points) for kind, points in sorted(latest.items())]
        description = "; ".join(losses) or self._title
        self._bar.update(self._task, completed=len(self._finished) + sum(shares), description=description)

    def _record(self, label: Label, curve: Sequence[LossRecord]) -> None:
        new_points = curve[self._points_written.get(label, 0) :]
        if not new_points:
            return
        self._points_written[label] = len(curve)
        header, *lines = history_lines({label: new_points})
        with (self._folder / HISTORY).open("a", encoding="utf-8", newline="") as file:
            file.writelines([header] * (file.tell() == 0) + [line for line in lines if line not in self._earlier_lines])
        if self._events is not None:
            places = [f"{field} {value}" for field, value in label._asdict().items() if value is not None]
            for point in new_points:
                self._events.add_scalar("/".join(["training loss", *places]), point.training_loss, point.epoch)
                self._events.add_scalar("/".join(["validation loss", *places]), point.validation_loss, point.epoch)
            self._events.flush()


def _in_words(kind: str, points: list[LossRecord]) -> str:
    training = fmean(point.training_loss for point in points)
    return f"{kind} loss {training:.3g}, validation {fmean(point.validation_loss for point in points):.3g}"

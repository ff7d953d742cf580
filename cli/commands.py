"""The commands: for each, its job's config, and what is printed of its result.

Each job is imported only when it runs, so that --help answers at once.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ..experiments.configs import data, pushing, tools
from ..experiments.configs.options import Job, Option
from . import output

affordlab: Any = import_module("affordlab")  # the documented names

Runner = Callable[..., None]  # of the job's fields, by name


class Command(NamedTuple):
    job: type[Job]
    run: Runner


def _showing_run(function: str, folder: str = "out") -> Runner:
    """Call one of affordlab's functions, and print the tables of the metrics that it returns."""

    def run(**arguments: Any) -> None:
        output.show_run(getattr(affordlab, function)(**arguments), arguments[folder])

    return run


def _inspecting(function: str) -> Runner:
    """Call one of affordlab's functions, and summarise the dataset or model that it writes."""

    def run(**arguments: Any) -> None:
        getattr(affordlab, function)(**arguments)
        _inspect(path=arguments["out"])

    return run


def _inspect(**arguments: Any) -> None:
    output.show(affordlab.inspect(**arguments))


def _demo(out: Path, **arguments: Any) -> None:
    from ..datasets.folder import read_metrics

    output.say(f"Pushing, training, imagining and filming into {out}. This takes about a minute.")
    output.show_run(affordlab.demo(out, **arguments), out / "crossval")
    output.say(f"Film: {out / 'push.gif'}\n")
    output.say("The shipped model general, on a duck:")
    output.show_run(read_metrics(out / "duck/evaluation"), out / "duck/evaluation")
    output.say(f"Film: {out / 'duck/push.gif'}\n")
    output.show_run(read_metrics(out / "tools"), out / "tools")


def _export(**arguments: Any) -> None:
    output.say(f"Wrote {affordlab.export(**arguments)}")


def _replay(**arguments: Any) -> None:
    affordlab.replay(**arguments)
    output.say(f"Film: {arguments['out']}")


def _explore(out: Path, drives: tuple[str, ...], **arguments: Any) -> None:
    from ..learners.drives.catalogue import find_drive
    from .terminal_teacher import terminal_teacher

    asking = [drive.name for drive in map(find_drive, drives) if drive.asks]
    teacher = terminal_teacher(asking[0], out / "last-push.gif") if asking else None
    output.show_run(affordlab.explore(out, drives, teacher=teacher, **arguments), out)


def _imagine(**arguments: Any) -> None:
    from ..experiments.tools.imagining import RefusedTasksError

    try:
        output.show_run(affordlab.imagine_tools(**arguments), arguments["out"])
    except RefusedTasksError as error:
        output.show_run(error.metrics, arguments["out"])
        raise


@dataclass(frozen=True)
class _CheckWithFormat(tools.CheckToolJob):
    __doc__ = tools.CheckToolJob.__doc__

    as_json: Annotated[
        bool,
        Option(
            "Print one JSON object: works, and the pose's mirrored, angle (radians), x and y (metres).", flag="json"
        ),
    ] = False


def _check(as_json: bool, **arguments: Any) -> None:
    pose = affordlab.check_tool(**arguments)
    if as_json:
        output.say(json.dumps({"works": pose is not None, "pose": None if pose is None else pose._asdict()}))
    elif pose is None:
        output.say("The tool does not reach.")
    else:
        output.say(
            f"The tool reaches: {'mirror its x, ' * pose.mirrored}turn it {math.degrees(pose.angle):.1f}° "
            f"anticlockwise about its origin, and move it by ({pose.x:.4f}, {pose.y:.4f}) m."
        )


COMMANDS = {
    command.job.command: command
    for command in (
        Command(data.DemoJob, _demo),
        Command(data.CollectJob, _inspecting("collect")),
        Command(data.ImportJob, _inspecting("import_logs")),
        Command(data.MergeJob, _inspecting("merge")),
        Command(data.ExportJob, _export),
        Command(data.InspectJob, _inspect),
        Command(data.ReplayJob, _replay),
        Command(pushing.CrossvalJob, _showing_run("crossval")),
        Command(pushing.SweepJob, _showing_run("sweep")),
        Command(pushing.TrainJob, _inspecting("train")),
        Command(pushing.EvaluateJob, _showing_run("evaluate")),
        Command(pushing.ExploreJob, _explore),
        Command(pushing.CategoriseJob, _showing_run("categorise")),
        Command(pushing.MapJob, _showing_run("map_outcomes")),
        Command(pushing.PlanJob, _showing_run("plan")),
        Command(pushing.ProbeJob, _showing_run("probe")),
        Command(data.ReportJob, _showing_run("report")),
        Command(tools.GenerateToolsJob, _inspecting("generate_tools")),
        Command(tools.TrainToolsJob, _inspecting("train_tools")),
        Command(tools.EvaluateToolsJob, _showing_run("evaluate_tools")),
        Command(tools.ImagineToolsJob, _imagine),
        Command(tools.ReachWithToolsJob, _showing_run("reach_with_tools", folder="run")),
        Command(tools.PractiseToolsJob, _showing_run("practise_tools")),
        Command(_CheckWithFormat, _check),
    )
}
